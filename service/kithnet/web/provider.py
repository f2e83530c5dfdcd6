"""The storage and the decisions behind the SDK's OAuth endpoints."""

import base64
import hmac
import re
import secrets
import sqlite3
import time
from urllib.parse import unquote

from mcp.server.auth.middleware.client_auth import AuthenticationError, ClientAuthenticator
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    RegistrationError,
    TokenError,
    construct_redirect_uri,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyUrl
from starlette.requests import Request

from kithnet.core import Core
from kithnet.text import one_line
from kithnet.web.address import Address
from kithnet.web.consents import Asking, Consents
from kithnet.web.shapes import LOOPBACK_HOSTS
from kithnet.web.tokens import ACCESS_SECONDS, Tokens, digest

CONSENT_PATH = "/consent"
CODE_SECONDS = 120
MAX_REDIRECTS = 10
MAX_UNAPPROVED_CLIENTS = 500
USE_NOTED_EVERY_SECONDS = 60
_NOT_AN_APP = ("javascript", "vbscript", "data", "blob", "file", "about", "ftp", "ws", "wss")
_KEPT = {"client_id", "client_name", "redirect_uris", "grant_types", "token_endpoint_auth_method"}


class Client(OAuthClientInformationFull):
    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """The owner's grants say what a connector may do. A scope adds nothing, so none is an error."""
        return requested_scope.split() if requested_scope else None

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        # RFC 8252, 7.3: an app on the user's machine listens on whichever port is free.
        if redirect_uri and _on_loopback(redirect_uri):
            registered = [each for each in self.redirect_uris or [] if _on_loopback(each)]
            if _without_port(redirect_uri) in map(_without_port, registered):
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)


class Code(AuthorizationCode):
    subject: str
    resource: str
    spent: bool = False


class Refresh(RefreshToken):
    subject: str
    resource: str


class Access(AccessToken):
    subject: str


class Provider(OAuthAuthorizationServerProvider[Code, Refresh, Access]):
    def __init__(self, core: Core, address: Address, consents: Consents, tokens: Tokens) -> None:
        self._core = core
        self._address = address
        self._consents = consents
        self._tokens = tokens
        self._codes: dict[str, Code] = {}

    async def get_client(self, client_id: str) -> Client | None:
        if not client_id.isascii():
            return None
        rows = await self._core.store.execute("SELECT registration FROM web_clients WHERE id = ?", client_id)
        return Client.model_validate_json(rows[0][0]) if rows else None

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        uris = client_info.redirect_uris or []
        if len(uris) > MAX_REDIRECTS or not all(map(_is_safe, uris)):
            raise RegistrationError(
                "invalid_redirect_uri",
                f"Give up to {MAX_REDIRECTS}: https, http on loopback or an app's scheme, with no fragment or user.",
            )
        secret = client_info.client_secret
        kept = Client(**client_info.model_dump(include=_KEPT), client_secret=secret and digest(secret))

        def store(connection: sqlite3.Connection) -> None:
            row = kept.client_id, kept.model_dump_json(), time.time()
            connection.execute("INSERT INTO web_clients VALUES (?, ?, ?)", row)
            connection.execute(
                "DELETE FROM web_clients WHERE id IN (SELECT id FROM web_clients WHERE id NOT IN "
                "(SELECT client FROM connectors WHERE client NOT NULL) ORDER BY at DESC LIMIT -1 OFFSET ?)",
                (MAX_UNAPPROVED_CLIENTS,),
            )

        await self._core.store.transact(store)

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        if not re.fullmatch(r"[A-Za-z0-9_-]{43}", params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge is not an S256 challenge.")
        if not self._address.is_resource(params.resource):
            raise AuthorizeError("invalid_target", f"The resource here is {self._address.resource}")
        asking = Asking(client.client_id, one_line(client.client_name or "", 60) or "web client", params)
        if not self._consents.open(asking):
            raise AuthorizeError("temporarily_unavailable", "Too many requests are waiting. Try again later.")
        return f"{self._address.origin}{CONSENT_PATH}?ticket={asking.ticket}"

    def way_back(self, asking: Asking) -> str:
        """Where the browser goes once the owner has answered."""
        self._consents.collect(asking)
        asked, answer = asking.parameters, {"error": "access_denied"}
        if asking.connector:
            now, answer = time.time(), {"code": secrets.token_urlsafe(32)}
            self._codes = {key: each for key, each in self._codes.items() if each.expires_at > now}
            self._codes[digest(answer["code"])] = Code(
                **asked.model_dump(include={"code_challenge", "redirect_uri", "redirect_uri_provided_explicitly"}),
                code="",
                scopes=asked.scopes or [],
                expires_at=now + CODE_SECONDS,
                client_id=asking.client_id,
                resource=self._address.resource,
                subject=asking.connector.key,
            )
        return construct_redirect_uri(str(asked.redirect_uri), **answer, state=asked.state, iss=self._address.origin)

    async def load_authorization_code(self, client: OAuthClientInformationFull, authorization_code: str) -> Code | None:
        return self._codes.get(digest(authorization_code))

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: Code
    ) -> OAuthToken:
        # Only here, behind the PKCE check: someone who has merely seen a code cannot sign its client out.
        if authorization_code.spent:
            raise await self._replayed(authorization_code.subject, "authorization code")
        authorization_code.spent = True
        if tokens := await self._issue(authorization_code, None):
            return tokens
        raise TokenError("invalid_grant", "The connector was revoked.")

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> Refresh | None:
        held = await self._tokens.find(refresh_token)
        if held is None or held.kind == "access" or held.client is None or held.resource != self._address.resource:
            return None
        return Refresh(
            token=refresh_token,
            client_id=held.client,
            scopes=[],
            resource=self._address.resource,
            subject=held.connector,
        )

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: Refresh, scopes: list[str]
    ) -> OAuthToken:
        if tokens := await self._issue(refresh_token, refresh_token.token):
            return tokens
        raise await self._replayed(refresh_token.subject, "refresh token")

    async def load_access_token(self, token: str) -> Access | None:
        held = await self._tokens.find(token)
        if held is None or held.kind != "access" or held.resource not in (None, self._address.resource):
            return None
        if time.time() - (held.used_at or 0) > USE_NOTED_EVERY_SECONDS:
            await self._tokens.note_use(held.connector)
            return await self.load_access_token(token)  # It may have been replaced meanwhile.
        return Access(token=token, client_id=held.client or "", scopes=[], subject=held.connector)

    async def revoke_token(self, token: Access | Refresh) -> None:
        await self._tokens.end(token.subject)
        if connector := self._core.connectors.get(token.subject):
            self._core.activity.record("connection", "signed out", caller=connector.label)

    async def _issue(self, grant: Code | Refresh, spending: str | None) -> OAuthToken | None:
        pair = await self._tokens.issue(grant.subject, grant.client_id, grant.resource, spending=spending)
        return pair and OAuthToken(access_token=pair.access, refresh_token=pair.refresh, expires_in=ACCESS_SECONDS)

    async def _replayed(self, key: str, what: str) -> TokenError:
        """Two parties hold it, and there is no telling which is the thief: both are signed out."""
        held_any = key in await self._tokens.holders(None)
        await self._tokens.end(key)
        if held_any and (connector := self._core.connectors.get(key)):
            self._core.activity.record(
                "attention",
                f"was signed out, because its {what} was used twice",
                caller=connector.label,
                operation="reconnect",
                outcome=f"Connect it again, with: kithnet web approve CODE --name {connector.label}",
            )
        return TokenError("invalid_grant", f"That {what} has been used.")


class HashedSecrets(ClientAuthenticator):
    """The SDK's own would need each client's secret stored as it is."""

    async def authenticate_request(self, request: Request) -> OAuthClientInformationFull:
        form = await request.form()
        client_id, secret = str(form.get("client_id", "")), str(form.get("client_secret", ""))
        scheme, _, encoded = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "basic":
            try:
                client_id, secret = map(unquote, base64.b64decode(encoded).decode().split(":", 1))
            except ValueError:
                raise AuthenticationError("The Authorization header is malformed.") from None
        client = await self.provider.get_client(client_id)
        if client is None or (client.client_secret and not hmac.compare_digest(client.client_secret, digest(secret))):
            raise AuthenticationError("The client is not known, or its secret is wrong.")
        return client


def _on_loopback(uri: AnyUrl) -> bool:
    return uri.scheme == "http" and uri.host in LOOPBACK_HOSTS


def _without_port(uri: AnyUrl) -> tuple[str | None, ...]:
    return uri.username, uri.password, uri.host, uri.path or "/", uri.query, uri.fragment


def _is_safe(uri: AnyUrl) -> bool:
    if uri.fragment is not None or uri.username or uri.password or uri.scheme in _NOT_AN_APP:
        return False
    return uri.scheme != "http" or _on_loopback(uri)
