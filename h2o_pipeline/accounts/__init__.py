"""Who is who, and what each may do. The page and the API reach the library only through a `UserSession`."""

from h2o_pipeline.accounts.chats import Chats
from h2o_pipeline.accounts.session import UserSession
from h2o_pipeline.accounts.types import ApiKey, Chat, Cited, CollectionView, Mention, Person, Space, Turn
from h2o_pipeline.accounts.users import Accounts
from h2o_pipeline.errors import AccessError, RateLimitError

Desk = UserSession  # its released name

__all__ = [
    "AccessError",
    "Accounts",
    "ApiKey",
    "Chat",
    "Chats",
    "Cited",
    "CollectionView",
    "Desk",
    "Mention",
    "Person",
    "RateLimitError",
    "Space",
    "Turn",
    "UserSession",
]
