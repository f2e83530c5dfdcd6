"""Getting in, and each way of being kept out."""

from pathlib import Path

import pytest

from kithnet.errors import Invalid, NotFound, Refused
from tests.web.visitors import CALLBACK, code_on, query_of, sql

PUBLIC = "https://desk.example"  # A name only: every request goes to loopback.


@pytest.fixture(scope="module")
def hub(module_machine):
    hub = module_machine("desk").start()
    hub.project("api")
    return hub


@pytest.fixture
def desk(hub):
    """With its limits afresh."""
    hub.call("web_on", port=0, url=PUBLIC)
    yield hub
    hub.call("web_off")


@pytest.fixture
def client(desk, visitor):
    client = visitor(desk)
    client.register()
    return client


def error_of(response):
    assert response.status_code in (400, 401), response.text
    return response.json()["error"]


def test_a_missing_token_is_told_where_to_sign_in(desk, visitor):
    stranger = visitor(desk)
    refused, path = stranger.post("tools/list"), "/.well-known/oauth-protected-resource/mcp"
    assert refused.status_code == 401
    assert refused.headers["www-authenticate"] == f'Bearer resource_metadata="{PUBLIC}{path}"'
    resource = stranger.http.get(path).json()
    assert (resource["resource"], resource["authorization_servers"]) == (f"{PUBLIC}/mcp", [PUBLIC])
    server = stranger.http.get("/.well-known/oauth-authorization-server").json()
    assert (server["issuer"], server["code_challenge_methods_supported"]) == (PUBLIC, ["S256"])
    assert server["registration_endpoint"] == f"{PUBLIC}/register"
    token = desk.call("web_token", name="in-the-url")["token"]
    assert stranger.http.post("/mcp", params={"access_token": token}).status_code == 401


@pytest.mark.parametrize("revision", ["2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25"])
def test_each_revision_with_a_handshake_is_answered_in_plain_json(desk, visitor, revision):
    guest = visitor(desk, "old")
    hello = {"protocolVersion": revision, "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    assert guest.request("initialize", hello)["result"]["protocolVersion"] == revision
    listed = guest.post("tools/list", **{"MCP-Protocol-Version": revision})
    assert listed.headers["content-type"] == "application/json"
    assert listed.json()["result"]["tools"] == desk.session().request("tools/list")["result"]["tools"]
    assert guest.http.get("/mcp", headers={"Authorization": f"Bearer {guest.token}"}).status_code == 405


def test_only_the_code_typed_on_the_desktop_grants_anything(desk, client):
    client.register(client_name="<script>alert(1)</script>\x1b[2J")
    page = client.authorize()
    code = code_on(page)
    assert "<script>" not in page.text
    assert "<form" not in page.text
    assert "frame-ancestors 'none'" in page.headers["content-security-policy"]
    assert client.http.post(client.page, data={"code": code}).status_code == 405
    assert code_on(client.reload()) == code
    assert error_of(client.exchange(code)) == "invalid_grant"

    shown = desk.cli("web", "status") + str(desk.call("web_status")) + str(desk.activity())
    assert "client.example" in shown
    assert "\x1b" not in shown
    assert code[:4] not in shown
    before = desk.call("web_status")["connectors"]
    with pytest.raises(NotFound, match="nowhere"):
        desk.call("web_consent", code=code, projects=[{"project": "nowhere", "allow": "read"}])
    assert desk.call("web_status")["connectors"] == before

    assert "api (ask,read)" in desk.cli("web", "approve", *code.lower().split("-"), "--share", "api")
    answer = query_of(client.reload())
    assert (answer["state"], answer["iss"]) == ("a b&c", PUBLIC)
    assert client.reload().status_code == 404
    client.exchange(answer["code"])
    assert client.call("list_projects") == "api: ask read"


def test_a_denied_browser_goes_back_empty_handed(desk, client):
    code = code_on(client.authorize())
    desk.call("web_deny", id=desk.call("web_look_up", code=code)["id"])
    assert query_of(client.reload()) == {"error": "access_denied", "state": "a b&c", "iss": PUBLIC}
    with pytest.raises(NotFound):
        desk.call("web_consent", code=code)


@pytest.mark.parametrize(
    "wrong",
    [
        {"redirect_uri": "https://elsewhere.example/callback"},
        {"redirect_uri": f"{CALLBACK}/more"},
        {"code_challenge": None},
        {"code_challenge": "short"},
        {"code_challenge_method": "plain"},
        {"response_type": "token"},
        {"resource": "https://elsewhere.example/mcp"},
        {"client_id": "<b>é"},
    ],
)
def test_a_wrong_authorization_ends_here_and_redirects_nowhere(desk, client, wrong):
    page = client.authorize(**wrong)
    assert page.status_code == 400
    assert "<b>" not in page.text
    assert desk.call("web_waiting")["waiting"] == []


def test_a_code_needs_its_verifier_redirect_resource_and_client_and_works_once(desk, client, visitor):
    code, other = client.get_code(), visitor(desk).register().json()["client_id"]
    assert error_of(client.exchange(code, code_verifier="x" * 64)) == "invalid_grant"
    assert error_of(client.exchange(code, code_verifier=None)) == "invalid_request"
    assert error_of(client.exchange(code, redirect_uri=f"{CALLBACK}2")) == "invalid_request"
    assert error_of(client.exchange(code, resource="https://elsewhere.example/mcp")) == "invalid_target"
    assert error_of(client.exchange(code, client_id=other)) == "invalid_grant"
    assert client.exchange(code).json()["expires_in"] == 3600
    assert error_of(client.exchange(code, code_verifier="x" * 64)) == "invalid_grant"
    assert client.is_let_in()
    assert error_of(client.exchange(code)) == "invalid_grant"
    assert not client.is_let_in()


def test_a_refresh_token_used_twice_signs_everyone_out(desk, visitor):
    client, other = visitor(desk).sign_in(), visitor(desk).sign_in()
    first = client.refresh_token
    assert error_of(other.refresh(refresh_token=first)) == "invalid_grant"
    assert error_of(client.refresh(refresh_token=client.token)) == "invalid_grant"
    assert client.refresh(scope="anything").status_code == 200
    assert client.refresh_token != first
    assert client.is_let_in()
    assert error_of(client.refresh(refresh_token=first)) == "invalid_grant"
    assert not client.is_let_in()
    assert error_of(client.refresh()) == "invalid_grant"
    assert "used twice" in desk.activity(kind="attention", caller=client.name)[0]["detail"]
    assert other.is_let_in()


def test_expired_revoked_and_misplaced_tokens_are_refused(desk, visitor):
    client = visitor(desk).sign_in()
    sql(desk, "UPDATE web_tokens SET expires_at = 1 WHERE kind = 'access' AND expires_at")
    assert 'error="invalid_token"' in client.post().headers["www-authenticate"]
    client.token = client.refresh_token
    assert not client.is_let_in()
    client.refresh()
    assert client.is_let_in()
    sql(desk, "UPDATE web_tokens SET expires_at = 1 WHERE kind = 'refresh'")
    assert error_of(client.refresh()) == "invalid_grant"

    client.sign_in()
    client.http.post("/revoke", data={"client_id": client.client["client_id"], "token": client.refresh_token})
    assert not client.is_let_in()

    client.sign_in()
    desk.cli("web", "revoke", client.name)
    assert not client.is_let_in()
    assert error_of(client.refresh()) == "invalid_grant"

    code = client.get_code()
    desk.call("web_revoke", name=client.name)
    assert error_of(client.exchange(code)) == "invalid_grant"


def test_a_token_is_good_only_at_its_address_and_a_name_carries_grants_over(desk, visitor):
    client = visitor(desk).sign_in(name="moved", projects=[{"project": "api", "allow": "read"}])
    printed = visitor(desk, "printed")
    desk.call("web_on", port=desk.call("web_status")["port"], url="https://other.example")
    assert not client.is_let_in()
    assert error_of(client.refresh(resource=None)) == "invalid_grant"
    assert printed.is_let_in()
    assert visitor(desk).sign_in(name="moved").call("list_projects") == "api: read"


def test_a_printed_token_replaces_the_last_and_cannot_take_a_reserved_name(desk, visitor):
    first, second = visitor(desk, "script"), visitor(desk)
    (second.token,) = desk.cli("web", "token", "script").splitlines()
    assert (first.is_let_in(), second.is_let_in()) == (False, True)
    for name in ("mine", "LOCAL", "desk", "a@b", ""):
        with pytest.raises(Invalid):
            desk.call("web_token", name=name)


def test_secrets_are_checked_but_only_digests_are_stored(desk, client, visitor):
    client.register(token_endpoint_auth_method="client_secret_post")
    code, secret = client.get_code(), client.client["client_secret"]
    for wrong in (None, "wrong"):
        assert error_of(client.exchange(code, client_secret=wrong)) == "invalid_client"
    assert client.exchange(code).status_code == 200
    assert client.refresh(client_secret=None, auth=(client.client["client_id"], secret)).status_code == 200
    secrets = [code, secret, client.token, client.refresh_token, visitor(desk, "hashed").token]
    desk.activity()  # Writes the log out.
    stored = b"".join(file.read_bytes() for file in Path(desk.home.folder).rglob("*") if file.is_file())
    assert client.client["client_id"].encode() in stored
    assert not [each for each in secrets if each.encode() in stored]


@pytest.mark.parametrize(("claimed", "name"), [("通义千问", "web-client"), ("Éditeur 通义", "editeur")])
def test_a_client_is_named_in_latin_letters(desk, client, claimed, name):
    client.register(client_name=claimed)
    waiting = desk.call("web_look_up", code=code_on(client.authorize()))
    assert (waiting["client"], waiting["name"]) == (claimed, name)


def test_only_safe_redirects_are_registered(client):
    for uri in ("http://client.example/", "javascript:alert(1)", f"{CALLBACK}#part", "https://claude.ai@evil.example/"):
        assert error_of(client.register(redirect_uris=[uri])) == "invalid_redirect_uri"
    client.register(redirect_uris=["http://127.0.0.1:1/back", "editor://app/back"])
    assert client.authorize(redirect_uri="http://127.0.0.1:2/back").status_code == 200
    assert client.authorize(redirect_uri="http://127.0.0.1:2/other").status_code == 400
    assert "the app for editor:" in client.authorize(redirect_uri="editor://app/back").text


def test_host_and_origin_are_checked_also_with_a_token(desk, visitor):
    guest = visitor(desk, "placed")
    assert guest.post(Host="desk.example", Origin=PUBLIC).status_code == 200
    assert guest.post(Origin="https://claude.ai").status_code == 200
    for host in ("evil.example", "desk.example.evil.example", "127.0.0.1:1"):
        assert guest.post(Host=host).status_code == 421
    for origin in ("https://evil.example", "http://localhost:3000", "null"):
        assert guest.post(Origin=origin).status_code == 403
        assert guest.http.post("/register", headers={"Origin": origin}).status_code == 403


def test_large_and_malformed_bodies_are_refused(desk, client, visitor):
    assert client.register(client_name="x" * 20_000).status_code == 413
    assert client.http.post("/token", content=iter([b"x" * 10_000] * 2)).status_code == 413
    for kind in ("application/json", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"):
        for path in ("/register", "/token", "/revoke"):
            assert error_of(client.http.post(path, content=b"\xff{%", headers={"Content-Type": kind}))
    assert error_of(client.http.post("/token", data={str(number): "" for number in range(2000)}))
    guest = visitor(desk, "large")
    assert guest.post("ping", {"padding": "x" * (8 << 20)}).status_code == 413
    headers = {"Authorization": f"Bearer {guest.token}", "Content-Type": "application/json"}
    for body in (b"\xff", b"[]", b"[" * 100_000):
        assert guest.http.post("/mcp", content=body, headers=headers).status_code == 400
    assert "not shared" in guest.refusal("ask_cross_project", project="api", question="\x01" * (1 << 20))


def test_strangers_are_paced_and_raise_one_notice(desk, client, visitor):
    notices = len(desk.activity(kind="attention", operation="web"))
    assert [client.authorize().status_code for _ in range(11)] == [200] * 10 + [429]
    assert [client.register().status_code for _ in range(20)] == [201] * 19 + [429]
    assert len(desk.activity(kind="attention", operation="web")) == notices + 1
    assert visitor(desk).sign_in().is_let_in()
    many = [client.http.post("/register", headers={"X-Forwarded-For": f"10.9.0.{each}"}) for each in range(200)]
    assert int(many[-1].headers["retry-after"]) > 0


def test_codes_cannot_be_guessed_at_length(desk, client):
    code = code_on(client.authorize())
    for _ in range(5):
        with pytest.raises(NotFound):
            desk.call("web_consent", code="AAAA-AAAA")
    with pytest.raises(Refused, match="Too many"):
        desk.call("web_consent", code=code)


def test_a_watcher_hears_of_a_request(desk, client):
    reports = []

    def follow(report):
        if "topics" in report:
            reports.append(report["topics"])
            if len(reports) == 1:
                client.authorize()
            elif "web" in report["topics"]:
                raise StopIteration

    with pytest.raises(StopIteration):
        desk.call("watch", on_progress=follow)
    assert len(desk.call("web_waiting")["waiting"]) == 1


def test_a_script_need_not_say_what_it_accepts(desk, visitor):
    script = visitor(desk, "script")
    del script.http.headers["accept"]
    ping = {"jsonrpc": "2.0", "id": 1, "method": "ping"}
    assert script.http.post("/mcp", json=ping, headers={"Authorization": f"Bearer {script.token}"}).status_code == 200


def test_a_failed_handover_gives_the_last_holder_nothing(desk, client, visitor):
    holder, api = visitor(desk, "handed"), {"project": "api", "allow": "read"}
    client.register()
    consent = {"code": code_on(client.authorize()), "name": "handed"}
    with pytest.raises(NotFound):
        desk.call("web_consent", **consent, projects=[api, {"project": "typo", "allow": "read"}])
    assert "No projects" in holder.call("list_projects")
    with pytest.raises(NotFound) as failure:
        desk.call("web_consent", **consent, projects=[api], servers=[{"server": "typo"}])
    assert "handed is signed out" in failure.value.advice
    assert not holder.is_let_in()


@pytest.mark.parametrize(
    ("options", "reason"),
    [(["--server", "db="], "lists nothing"), (["--share", "api", "--server", "db", "--for", "1h"], "--for limits")],
)
def test_approving_never_shares_more_than_was_typed(hub, options, reason):
    assert reason in hub.cli("web", "approve", "BBBB-BBBB", *options, ok=False)


@pytest.mark.parametrize(("allow", "warned"), [("read,ask", False), ("run", True), ("in_place", True)])
def test_approving_warns_of_any_permission_that_runs_code(desk, client, allow, warned):
    said = desk.cli("web", "approve", code_on(client.authorize()), "--share", f"api={allow}")
    assert ("run code as you" in said) == warned


def test_a_call_in_a_type_that_any_page_may_post_is_refused_also_with_a_token(desk, visitor):
    guest, call = visitor(desk, "plain"), {"name": "list_projects", "arguments": {}}
    assert guest.post("tools/call", call).status_code == 200
    for kind in ("text/plain", "application/x-www-form-urlencoded", "multipart/form-data; boundary=x"):
        assert guest.post("tools/call", call, **{"Content-Type": kind}).status_code in (400, 415)
