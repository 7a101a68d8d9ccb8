"""The command line over real sockets: private authorities, and replies that are late, cut or lost."""

import json
import re
import ssl
import threading
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from werkzeug.test import EnvironBuilder

from chalicelib.version import VERSION
from sagekeeper.cli import connection
from sagekeeper.cli.api import Api
from sagekeeper.cli.outcome import Failure
from sagekeeper.cli.shell import Shell
from sagekeeper.schemas.openapi import openapi
from sagekeeper.ui.forwarding import forward
from tests.cli.sigv4 import is_signed
from tests.world import ROLLOUT, declaration

NO_ENDPOINTS = b'{"items": [], "cursor": null}'
UNKNOWN = "The outcome is unknown"


def answer(status, body, missing=0):
    def respond(request):
        request.send_response(status)
        request.send_header("Content-Length", str(len(body) + missing))
        request.end_headers()
        request.wfile.write(body)

    return respond


def hang_up(request):
    pass


def say_nothing(request):
    """Until the client gives up."""
    request.rfile.read(1)


@pytest.fixture
def server():
    """Gives the URL of a server that treats each request as told."""

    def start(respond, tls=None):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                respond(self)

            do_POST = do_PUT = do_DELETE = do_GET

            def log_message(self, *_):
                pass

        http = stack.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        if tls:
            http.socket = tls.wrap_socket(http.socket, server_side=True)
        threading.Thread(target=http.serve_forever, args=[0.01]).start()
        stack.callback(http.shutdown)
        return f"{'https' if tls else 'http'}://127.0.0.1:{http.server_port}"

    with ExitStack() as stack:
        yield start


@pytest.fixture
def private(server, tmp_path, monkeypatch):
    """An API whose certificate no public authority signed, and the file that vouches for it."""
    monkeypatch.delenv("REQUESTS_CA_BUNDLE", raising=False)
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name, day = x509.Name.from_rfc4514_string("CN=private"), timedelta(days=1)
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), False)
        .sign(key, hashes.SHA256())
    )
    bundle, secret, pem = tmp_path / "ca.pem", tmp_path / "key.pem", serialization.Encoding.PEM
    bundle.write_bytes(certificate.public_bytes(pem))
    secret.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(bundle, secret)
    return server(answer(200, NO_ENDPOINTS), tls), bundle


class TestCertificates:
    @pytest.mark.parametrize("variable", ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE"])
    def test_a_bundle_in_the_environment_is_trusted(self, offline, private, monkeypatch, variable):
        url, bundle = private
        monkeypatch.setenv(variable, str(bundle))
        assert offline(f"status --json --url {url}").json == {"items": []}

    def test_only_the_chosen_profiles_bundle_is_trusted(self, offline, private, monkeypatch, tmp_path):
        url, bundle = private
        (tmp_path / "config").write_text(f"[profile work]\nca_bundle = {bundle}\n[profile home]\n")
        monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
        assert [offline(f"status --json --url {url} --profile {name}").code for name in ("work", "home")] == [
            0,
            1,
        ]

    @pytest.mark.parametrize("line", ["forget churn --url {}", "forget churn"])
    def test_an_unknown_authority_names_the_setting(self, offline, private, monkeypatch, line):
        monkeypatch.setenv("AWS_ENDPOINT_URL", private[0])
        monkeypatch.setattr("botocore.endpoint.time.sleep", lambda _: None)
        said = offline(line.format(private[0])).err
        assert ("is not trusted" in said, "AWS_CA_BUNDLE" in said, UNKNOWN in said) == (True, True, False)

    @pytest.mark.parametrize(("name", "why"), [("absent.pem", "No such file"), ("key.pem", "no PEM certif")])
    def test_a_bundle_that_is_none_is_named(self, offline, private, monkeypatch, tmp_path, name, why):
        monkeypatch.setenv("AWS_CA_BUNDLE", str(tmp_path / name))
        said = offline(f"forget churn --url {private[0]}").err
        assert (name in said, why in said, UNKNOWN in said) == (True, True, False)


class TestIdempotencyKeys:
    def test_each_request_that_takes_one_has_a_new_one(self):
        keys, described = {}, set()

        def transport(method, path, body, headers):
            if "Idempotency-Key" in headers:
                keys[headers["Idempotency-Key"]] = (method, path)
            return 200, b"{}"

        for form, operations in openapi()["paths"].items():
            for method, operation in operations.items():
                request = (method.upper(), re.sub("{.*?}", "rollback", form))
                Api(transport).call(*request)
                Api(transport).call(*request)
                if any(one["name"] == "Idempotency-Key" for one in operation["parameters"]):
                    described.add(request)
        assert described
        assert sorted(keys.values()) == sorted([*described, *described])

    def test_a_request_that_arrives_twice_is_carried_out_once(self, world, offline):
        def late_repeat(*request):
            first = world.box.api(*request)
            world.advance(ROLLOUT)
            second = world.box.api(*request)
            assert first.status == second.status
            return second.status, second.body

        world.deploy(declaration())
        before = len(world.call("GET", "/endpoints/churn/rollouts")["items"])
        offline("rollout churn --restart --no-wait", transport=late_repeat)
        assert len(world.call("GET", "/endpoints/churn/rollouts")["items"]) == before + 1


class TestUnknownOutcomes:
    @pytest.mark.parametrize(
        "respond",
        [
            say_nothing,
            hang_up,
            answer(202, b'{"id": "7"', missing=50),
            answer(504, b'{"message": "Endpoint request timed out"}'),
            answer(502, b"<html>Bad gateway</html>"),
            answer(500, b'{"error": {"code": "internal", "message": "Oops.", "details": []}}'),
        ],
    )
    def test_a_change_without_a_verdict_is_in_doubt_and_a_read_is_not(
        self, offline, server, monkeypatch, respond
    ):
        monkeypatch.setattr(connection, "TIMEOUT_SECONDS", 0.2)
        url = server(respond)
        result = offline(f"rollout churn --restart --url {url}")
        assert (result.code, UNKNOWN in result.err) == (1, True)
        assert "`sagekeeper history churn`" in result.err
        for line in ("status", "check churn", "rollout churn --restart --dry-run"):
            result = offline(f"{line} --url {url}")
            assert (result.code, result.err[:6], UNKNOWN in result.err) == (1, "Error:", False)

    @pytest.mark.parametrize(
        ("status", "reply"),
        [
            (429, {"message": "Too Many Requests"}),
            (503, {"error": {"code": "aws_unavailable", "message": "Nothing was changed.", "details": []}}),
        ],
    )
    def test_a_refusal_is_a_verdict(self, offline, server, status, reply):
        result = offline(f"forget churn --url {server(answer(status, json.dumps(reply).encode()))}")
        assert (result.code, UNKNOWN in result.err) == (1, False)

    @pytest.mark.parametrize(
        ("line", "shown"),
        [
            ("rollout churn --restart --reason fresh-image", "fresh-image"),
            ("freeze --all --reason launch", "frozen"),
            ("mute churn --for 1h", "Muted until"),
            ("cleanup", "left-over"),
        ],
    )
    def test_the_command_that_is_named_does_tell(self, world, cli, offline, line, shown):
        def lose_the_reply(method, *request):
            reply = world.box.api(method, *request)
            return (reply.status, reply.body) if method == "GET" else (504, b"{}")

        world.deploy(declaration())
        world.create_model("left-over")
        error = offline(f"{line} --json", transport=lose_the_reply).json["error"]
        world.advance(60)
        assert error["code"] == "outcome_unknown"
        assert shown in "".join(cli(one).out for one in re.findall("`sagekeeper (.*?)`", error["message"]))

    def test_so_is_an_interruption_while_a_change_is_on_its_way(self):
        def interrupted(*_):
            raise KeyboardInterrupt

        with pytest.raises(Failure, match=UNKNOWN):
            Api(interrupted).call("DELETE", "/freeze")
        with pytest.raises(KeyboardInterrupt):
            Api(interrupted).call("GET", "/freeze")


def test_credentials_that_expire_are_not_blamed_on_the_url(offline, server):
    url = server(answer(403, b'{"message": "The security token included in the request is expired"}'))
    said = offline(f"status --url {url}").err
    assert ("Sign in again" in said, "--url" in said) == (True, False)


def test_the_verifier_agrees_with_aws_own_example():
    """From AWS's test suite for Signature Version 4: get-vanilla-query-order-key-case."""
    signature = "b97d918cfa904a5beff61c982a1b6f458b799221646efd99d3219ec94cdf2500"
    credential = "AKIDEXAMPLE/20150830/us-east-1/service/aws4_request"
    headers = {
        "host": "example.amazonaws.com",
        **dict.fromkeys(["x-amz-date", "X-Amz-Date"], "20150830T123600Z"),
        "Authorization": f"AWS4-HMAC-SHA256 Credential={credential}, SignedHeaders=host;x-amz-date, "
        f"Signature={signature}",
    }
    secret = "wJalrXUtnFEMI/K7MDENG+bPxRfiCYEXAMPLEKEY"
    assert is_signed(secret, "GET", "/?Param2=value2&Param1=value1", headers, b"")
    assert not is_signed(secret, "GET", "/?Param2=value3&Param1=value1", headers, b"")


@pytest.fixture
def signatures(server):
    """Gives a server's URL, and for each request that it gets whether that was well signed."""
    checked = []

    def respond(request):
        checked.append(is_signed("testing", request.command, request.path, request.headers, request.body))
        answer(404, b'{"error": {"code": "not_found", "message": "No.", "details": []}}')(request)

    return f"{server(respond)}/api", checked


@pytest.mark.parametrize(
    "line",
    [
        "status",
        "history churn --at '2026-03-01 14:00'",
        "history churn --at 2026-03-01T14:00+02:00",
        "history churn --at 'é ~*/&='",
        "status 'a b'",
        "rollback churn --reason 'größer  als'",
        "unfreeze churn --dry-run",
    ],
)
def test_the_command_line_signs_as_aws_demands(offline, signatures, line):
    url, checked = signatures
    offline(f"{line} --url {url}")
    assert set(checked) == {True}


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("GET", "/api/endpoints/churn/served?at=2026-03-01+14%3A00", b""),
        ("GET", "/api/history?since=2026-03-01T14:00%2B02:00&limit=5", b""),
        ("POST", "/api/endpoints/churn/rollback", '{"reason": "größer"}'.encode()),
    ],
)
def test_the_page_signs_as_aws_demands(signatures, method, path, body):
    url, checked = signatures
    request = EnvironBuilder(path, method=method, data=body).get_request()
    forward(request, Shell(url=url).api.transport)
    assert checked == [True]


@pytest.mark.parametrize(("theirs", "said"), [(VERSION, 0), ("9.0.0", 1), (None, 1)])
def test_another_version_of_the_service_is_told_once(offline, server, theirs, said):
    def respond(request):
        last = "cursor" in request.path
        body = NO_ENDPOINTS if last else b'{"items": [], "cursor": "more"}'
        request.send_response(200)
        request.send_header("Content-Length", str(len(body)))
        if theirs:
            request.send_header("Sagekeeper-Version", theirs)
        request.end_headers()
        request.wfile.write(body)

    result = offline(f"status --json --url {server(respond)}")
    assert (result.code, result.json["items"]) == (0, [])
    assert result.err.count(f"this command is {VERSION}") == said


def test_a_reply_of_another_version_that_lacks_a_field_is_one_sentence(offline, server):
    result = offline(f"status churn --url {server(answer(200, b'{}'))}")
    assert result.code == 1
    assert "Error: The reply lacks" in result.err
