"""What a handler is given."""

from dataclasses import dataclass, field
from typing import Annotated

from fastapi import Depends, Request

from h2o_pipeline.accounts import AccessError, UserSession
from h2o_pipeline.library import Library
from h2o_pipeline.server.api.metrics import Metrics
from h2o_pipeline.server.auth import user_of
from h2o_pipeline.server.models import Models
from h2o_pipeline.settings import Settings


@dataclass(frozen=True)
class Services:
    """What all requests share. Documents are reached through a `UserSession`, and not through `library`."""

    library: Library
    settings: Settings
    models: Models
    metrics: Metrics = field(default_factory=Metrics)


def require_own_prompts(user: UserSession) -> None:
    """As on the page, a visitor chooses neither the model's prompt nor its sampling."""
    if not user.may_change_settings:
        raise AccessError("Visitors cannot set the model's prompt or sampling. Ask a question of a collection.")


async def services_of(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


async def _user(request: Request) -> UserSession:
    return user_of(request)


Server = Annotated[Services, Depends(services_of)]
Caller = Annotated[UserSession, Depends(_user)]
