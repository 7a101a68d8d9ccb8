"""The local server's guards, with a transport that records what got through."""

import json
import socket
from http.client import HTTPConnection
from types import SimpleNamespace

import pytest

from sagekeeper.cli.outcome import Failure
from sagekeeper.ui.server import serve


def client(address):
    """Sends what the page would, but for the headers that are given. None leaves one out."""
    ours = f"127.0.0.1:{address.port}"

    def send(method, path, body=b"", **changed):
        headers = {"Host": ours, "Origin": f"http://{ours}", "Authorization": f"Bearer {address.token}"}
        headers |= {"Content-Length": len(body)} | {k.replace("_", "-"): v for k, v in changed.items()}
        connection = HTTPConnection("127.0.0.1", address.port)
        connection.putrequest(method, path, skip_host=True)
        for name, value in headers.items():
            if value is not None:
                connection.putheader(name, str(value).replace("PORT", str(address.port)))
        connection.endheaders(body)
        with connection.getresponse() as reply:
            return SimpleNamespace(status=reply.status, headers=reply.headers, body=reply.read())

    return send


@pytest.fixture
def server():
    forwarded = []

    def transport(*request):
        forwarded.append(request)
        return 409, b'{"from": "the API"}'

    with serve(transport, 0) as address:
        yield SimpleNamespace(address=address, send=client(address), forwarded=forwarded)


def code(reply):
    return json.loads(reply.body)["error"]["code"]


def test_a_call_goes_on_with_its_body_and_key_but_not_the_token(server):
    reply = server.send("POST", "/api/endpoints/churn/rollback", b"{}", Idempotency_Key="k", Cookie="a=b")
    assert (reply.status, reply.body) == (409, b'{"from": "the API"}')
    headers = {"Content-Type": "application/json", "Idempotency-Key": "k"}
    assert server.forwarded == [("POST", "/endpoints/churn/rollback", b"{}", headers)]


def test_a_read_needs_no_origin_and_keeps_its_query(server):
    server.send("GET", "/api/endpoints?limit=5&cursor=a%23b", Origin=None, Host="localhost:PORT")
    assert [request[:3] for request in server.forwarded] == [("GET", "/endpoints?limit=5&cursor=a%23b", None)]


@pytest.mark.parametrize(
    ("header", "values", "refusal"),
    [
        ("Authorization", [None, "", "Bearer ", "Bearer wrong", "Bearer é"], "wrong_token"),
        ("Host", [None, "other.test:PORT", "127.0.0.1.other.test:PORT", "127.0.0.1"], "wrong_host"),
        ("Origin", [None, "null", "http://other.test", "http://127.0.0.1:1"], "wrong_origin"),
    ],
)
def test_a_wrong_header_is_refused(server, header, values, refusal):
    replies = [server.send("PUT", "/api/freeze", b"{}", **{header: value}) for value in values]
    assert ({code(reply) for reply in replies}, server.forwarded) == ({refusal}, [])


def test_reads_and_files_are_guarded_too(server):
    assert code(server.send("GET", "/api/endpoints", Authorization=None)) == "wrong_token"
    assert code(server.send("GET", "/api/endpoints", Origin="http://other.test")) == "wrong_origin"
    assert code(server.send("GET", "/", Host="other.test:PORT", Origin=None)) == "wrong_host"
    preflight = server.send("OPTIONS", "/api/freeze", Origin="http://other.test")
    assert (preflight.status, preflight.headers["Access-Control-Allow-Origin"]) == (403, None)


def test_the_token_of_another_run_is_refused(server):
    with serve(lambda *_: (200, b"{}"), 0) as other:
        assert code(server.send("GET", "/api/freeze", Authorization=f"Bearer {other.token}")) == "wrong_token"


def test_only_the_routes_of_the_page_are_forwarded(server):
    for request in [
        "GET /endpoints/churn/declaration",
        "PUT /endpoints/churn/declaration",
        "DELETE /endpoints/churn/declaration",
        "GET /endpoints/churn%2Fdeclaration",
        "GET /endpoints/churn%252Fdeclaration",
        "GET /endpoints/churn/history/../declaration",
        "GET /endpoints/churn%0A",
        "POST /endpoints/churn/rollouts",
        "POST /endpoints/churn/plan",
        "POST /cleanup",
        "PATCH /freeze",
    ]:
        method, path = request.split()
        assert code(server.send(method, f"/api{path}")) == "not_forwarded", request
    assert server.forwarded == []


def test_a_sync_or_a_retry_is_forwarded_but_no_other_rollout(server):
    for body in (b'{"models": {"main": {"Image": "other"}}}', b'{"weights": {"a": 1}}', b"[]"):
        assert code(server.send("POST", "/api/endpoints/churn/rollouts?", body)) == "not_forwarded"
    server.send("POST", "/api/endpoints/churn/rollouts", b'{"retry": true}')
    assert [request[2] for request in server.forwarded] == [b'{"retry": true}']


def test_a_large_body_is_refused(server):
    assert (code(server.send("PUT", "/api/freeze", b" " * 20_000)), server.forwarded) == ("too_large", [])


def test_the_page_needs_no_token_holds_none_and_has_a_strict_policy(server):
    page = server.send("GET", "/", Authorization=None, Origin=None)
    assert (page.status, page.headers.get_content_type()) == (200, "text/html")
    assert server.address.token.encode() not in page.body
    policy = page.headers["Content-Security-Policy"]
    assert all(part in policy for part in ("default-src 'none'", "frame-ancestors 'none'"))
    assert "unsafe" not in policy


def test_no_other_file_is_served(server):
    paths = ["/../server.py", "/%2e%2e/server.py", "/../static/main.js", "/absent.js", "/%00.js"]
    assert {server.send("GET", path).status for path in paths} == {404}


def test_it_listens_on_one_loopback_address_only(monkeypatch):
    bound, bind = [], socket.socket.bind
    monkeypatch.setattr(socket.socket, "bind", lambda sock, where: bound.append(where) or bind(sock, where))
    with serve(lambda *_: (200, b"{}"), 0):
        assert bound == [("127.0.0.1", 0)]


def test_a_failure_to_reach_the_api_is_passed_to_the_page():
    def transport(*_):
        raise Failure("The API could not be reached.", code="unreachable")

    with serve(transport, 0) as address:
        reply = client(address)("GET", "/api/endpoints")
    assert (reply.status, code(reply)) == (502, "unreachable")
