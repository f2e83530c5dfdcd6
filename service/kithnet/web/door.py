"""Every request passes here: Host, Origin, token, pace and size, each before anything costlier."""

import asyncio
from collections.abc import Awaitable, Callable

from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from kithnet.activity import Activity
from kithnet.errors import KithnetError
from kithnet.text import one_line
from kithnet.web.address import MCP_PATH, RESOURCE_METADATA_PATH, Address
from kithnet.web.bodies import replaying
from kithnet.web.guests import Guest, Guests
from kithnet.web.oauth import OAuth, refusal, too_many
from kithnet.web.pace import Pace
from kithnet.web.provider import Provider
from kithnet.web.tools import WebTools

MAX_CALL_BYTES = 8 << 20  # A prompt of 1 MB, however it is escaped.
MAX_OAUTH_BYTES = 16 << 10
MAX_IN_FLIGHT = 32
BODY_SECONDS = 30
LOGGED_PER_HOUR = 30
_HEADERS = [
    (b"cache-control", b"no-store"),
    (b"referrer-policy", b"no-referrer"),  # The consent page's address holds its ticket.
    (b"x-content-type-options", b"nosniff"),
]


class Turned(Exception):
    """The request is turned away with this response."""

    def __init__(self, response: Response) -> None:
        self.response = response


class Door:
    def __init__(
        self, address: Address, provider: Provider, oauth: OAuth, guests: Guests, tools: WebTools, activity: Activity
    ) -> None:
        self._address = address
        self._provider = provider
        self._oauth = oauth
        self._guests = guests
        self._tools = tools
        self._activity = activity
        self._logged = Pace(LOGGED_PER_HOUR, 3600)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = [each for each in message.get("headers", []) if each[0].lower() != b"cache-control"]
                message = {**message, "headers": [*headers, *_HEADERS]}
            await send(message)

        request = Request(scope, receive)
        serve: Callable[[Request, Send], Awaitable[None]]
        serve = self._serve_tools if scope["path"].removesuffix("/") == MCP_PATH else self._serve_oauth
        try:
            self._check_place(request)
            await serve(request, send_guarded)
        except Turned as turned:
            await turned.response(scope, receive, send_guarded)
        except MultiPartException:  # Any form that cannot be parsed.
            await refusal(400, "invalid_request", "The body is malformed.")(scope, receive, send_guarded)
        except KithnetError:  # The store. Its message names a path, which is not for strangers.
            await refusal(503, "temporarily_unavailable", "Try again later.")(scope, receive, send_guarded)
        except ClientDisconnect:
            pass

    def _check_place(self, request: Request) -> None:
        host, origin = request.headers.get("host", ""), request.headers.get("origin")
        if not self._address.answers_host(host):
            self._log(f'a web request for the host "{one_line(host, 80)}" was refused')
            raise Turned(refusal(421, "invalid_request", "This host is not served. See: kithnet web on --url"))
        if origin is not None and not self._address.answers_origin(origin):
            self._log(f'a web request from a page at "{one_line(origin, 80)}" was refused')
            raise Turned(refusal(403, "access_denied", "Pages of that origin may not call here."))

    async def _serve_oauth(self, request: Request, send: Send) -> None:
        endpoint = self._oauth.endpoints.get(request.scope["path"])
        if endpoint is None:
            raise Turned(refusal(404, "not_found", f"The MCP endpoint is {self._address.resource}"))
        _require(request, endpoint.method)
        if "multipart" in request.headers.get("content-type", "").lower():  # OAuth has no uploads.
            raise Turned(refusal(400, "invalid_request", "Send application/x-www-form-urlencoded."))
        if len(request.scope["query_string"]) > MAX_OAUTH_BYTES:
            raise Turned(refusal(414, "invalid_request", "The query is too long."))
        if endpoint.pace and not endpoint.pace.take(source := _source(request)):
            self._log(f"too many web requests for {request.scope['path']}")
            raise Turned(too_many(endpoint.pace.wait(source)))
        receive = replaying(request, await _read_body(request, MAX_OAUTH_BYTES))
        response = await endpoint.handle(Request(request.scope, receive))
        await response(request.scope, receive, send)

    async def _serve_tools(self, request: Request, send: Send) -> None:
        guest = await self._guest(request)
        _require(request, "POST")  # A GET would open a stream, which a tunnel may hold back for good.
        if guest.in_flight >= MAX_IN_FLIGHT:
            raise Turned(too_many(1))
        if "accept" not in request.headers:  # In HTTP that means any type, but the SDK takes it for none.
            request.scope["headers"] = [*request.scope["headers"], (b"accept", b"*/*")]
        guest.in_flight += 1
        try:
            await self._tools.handle(guest, request, await _read_body(request, MAX_CALL_BYTES), send)
        finally:
            guest.in_flight -= 1

    async def _guest(self, request: Request) -> Guest:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        shown = scheme.lower() == "bearer"
        access = await self._provider.load_access_token(token.strip()) if shown else None
        if access and (guest := self._guests.get(access.subject)):
            return guest
        if shown:
            self._log("a web request with an unknown, expired or revoked token was refused")
        metadata = f'resource_metadata="{self._address.origin}{RESOURCE_METADATA_PATH}{MCP_PATH}"'
        challenge = f'Bearer error="invalid_token", {metadata}' if shown else f"Bearer {metadata}"
        raise Turned(refusal(401, "invalid_token", "A valid token is needed.", {"WWW-Authenticate": challenge}))

    def _log(self, what: str) -> None:
        if self._logged.take():
            self._activity.record("refusal", what)


def _require(request: Request, method: str) -> None:
    if request.method != method:
        raise Turned(refusal(405, "invalid_request", f"Use {method}.", {"Allow": method}))


def _source(request: Request) -> str:
    """The last entry is the proxy's own word. Where it can be forged, the limit on all sources still holds."""
    return ",".join(request.headers.getlist("x-forwarded-for")).rpartition(",")[2].strip()[:64]


def _check_size(size: int, limit: int) -> None:
    if size > limit:
        raise Turned(refusal(413, "invalid_request", f"The body is over the limit of {limit:,} bytes."))


async def _read_body(request: Request, limit: int) -> bytes:
    _check_size(int(request.headers.get("content-length", 0)), limit)
    body = bytearray()
    try:
        async with asyncio.timeout(BODY_SECONDS):
            async for chunk in request.stream():
                body += chunk
                _check_size(len(body), limit)
    except TimeoutError:
        raise Turned(refusal(408, "invalid_request", "The body did not arrive in time.")) from None
    return bytes(body)
