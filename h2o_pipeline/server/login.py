"""`/login` and `/logout`: plain forms, with no script. Their links are relative, so they work below a sub-path."""

from functools import cache
from urllib.parse import parse_qsl

from jinja2 import Environment, Template
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response

from h2o_pipeline.accounts import AccessError
from h2o_pipeline.accounts.logins import LOGIN_LIFE
from h2o_pipeline.resources import ASSETS
from h2o_pipeline.server.auth import Gate
from h2o_pipeline.server.errors import headers_of, refusal, status_of
from h2o_pipeline.server.origins import ENTRANCE, Entrance

PAGES = ("/login", "/logout")


async def respond(gate: Gate, request: Request) -> Response:
    if request.method not in ("GET", "HEAD", "POST"):
        return refusal(405, "Open this address in a browser.", {"Allow": "GET, HEAD, POST"})
    body = (await request.body()).decode(errors="replace") if request.method == "POST" else None
    form = None if body is None else dict(parse_qsl(body, keep_blank_values=True))
    return await run_in_threadpool(_login if request.scope["path"] == "/login" else _logout, gate, request, form)


async def welcome(gate: Gate, request: Request) -> Response:
    """A public page makes a visitor of whoever opens it, by way of a page that sees whether the cookie was kept."""
    return await run_in_threadpool(_login, gate, request, {"passphrase": ""}, "login?arrived")


def cookie_of(gate: Gate, request: Request) -> str | None:
    return request.cookies.get(_cookie_name(gate, request.scope[ENTRANCE]))


def _login(gate: Gate, request: Request, form: dict[str, str] | None, then: str = "./") -> Response:
    if not gate.needs_login():
        return RedirectResponse("./", 303)
    if form is None and "arrived" in request.query_params:
        if gate.session_of(cookie_of(gate, request), None):
            return RedirectResponse("./", 303)
        return _page(gate, AccessError("This page needs one cookie, to keep your documents apart. Allow it."))
    if form is None:
        return _page(gate)
    try:
        if "passphrase" in form:
            token = gate.enter(form["passphrase"])
        else:
            token = gate.accounts.sign_in(form.get("username", ""), form.get("password", ""))
    except AccessError as error:
        return _page(gate, error, username=form.get("username"))
    if earlier := cookie_of(gate, request):
        gate.accounts.logins.end(earlier)
    return _with_cookie(RedirectResponse(then, 303), gate, request, token)


def _logout(gate: Gate, request: Request, form: dict[str, str] | None) -> Response:
    token = cookie_of(gate, request)
    user = gate.session_of(token, None)
    if not (token and user and user.signed_in):
        return RedirectResponse("login", 303)
    if form is None:  # a link alone must not end a login: any site could offer it
        return _page(gate, leaving=user.person)
    gate.accounts.logins.end(token)
    return _with_cookie(RedirectResponse("login", 303), gate, request, "")


def _page(gate: Gate, error: AccessError | None = None, **values: object) -> Response:
    has_accounts = bool(gate.accounts.people())
    html = _template().render(
        values,
        error=error,
        has_accounts=has_accounts,
        public=gate.public,
        for_visitors=gate.passphrase is not None,
        for_owner=gate.owner_passphrase is not None and not has_accounts,
    )
    return HTMLResponse(html, status_of(error), headers_of(error)) if error else HTMLResponse(html)


def _with_cookie(response: Response, gate: Gate, request: Request, token: str) -> Response:
    entrance: Entrance = request.scope[ENTRANCE]
    response.set_cookie(
        _cookie_name(gate, entrance),
        token,
        max_age=int(LOGIN_LIFE.total_seconds()) if token else 0,
        path=entrance.path + "/",
        secure=entrance.scheme == "https",
        httponly=True,
        samesite="lax",
    )
    return response


def _cookie_name(gate: Gate, entrance: Entrance) -> str:
    """Browsers share cookies between ports, so each library has its own name.

    With `__Host-`, a neighbour on the relay's domain cannot plant one.
    """
    return f"{'__Host-' if entrance.scheme == 'https' and not entrance.path else ''}h2o-{gate.accounts.library_id}"


@cache
def _template() -> Template:
    return Environment(autoescape=True).from_string((ASSETS / "login.html").read_text(encoding="utf-8"))
