import json
import os
import socket
import subprocess
import sys
import zipfile
from urllib.request import Request, urlopen

from sagekeeper.cli.main import run
from sagekeeper.cli.shell import Shell
from sagekeeper.project import project_root
from sagekeeper.sandbox.server import serve


def test_from_a_wheel_it_serves_every_file_and_signs_as_the_user(sandbox, tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path]
    subprocess.run(build, cwd=project_root(), check=True, capture_output=True)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall(tmp_path)
    environ = os.environ | {"AWS_ACCESS_KEY_ID": "on-call", "PYTHONPATH": str(tmp_path)}
    with serve(sandbox, 0, running=False) as url:
        command = [sys.executable, "-m", "sagekeeper", "ui", "--port", "0", "--url", f"{url}/api"]
        with subprocess.Popen(command, cwd=tmp_path, env=environ, stdout=subprocess.PIPE, text=True) as ui:
            try:
                origin, token = ui.stdout.readline().split()[1].split("/#token=")
                for file in (project_root() / "sagekeeper/ui/static").iterdir():
                    assert urlopen(f"{origin}/{file.name}").read() == file.read_bytes()
                headers = {"Origin": origin, "Authorization": f"Bearer {token}"}
                request = Request(f"{origin}/api/freeze", b'{"reason": "sale"}', headers, method="PUT")
                assert json.load(urlopen(request))["freeze"]["actor"].endswith("user/on-call")
            finally:
                ui.terminate()
    assert ui.returncode == 0


def test_an_identity_that_is_refused_gets_a_sentence_and_no_link(capsys):
    assert run(["ui"], Shell(transport=lambda *_: (403, b'{"message": "Forbidden"}'))) == 1
    out, err = capsys.readouterr()
    assert (out, err.startswith("Error: The API answered 403: Forbidden.")) == ("", True)


def test_a_name_is_in_the_link_and_the_usual_port_is_left_to_whoever_has_it(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda number, stop: stop())
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        monkeypatch.setattr("sagekeeper.cli.commands.ui.USUAL_PORT", port)
        assert run(["ui", "churn"], Shell(transport=lambda *_: (200, b"{}"))) == 0
    link = capsys.readouterr().out.split()[1]
    assert (link.endswith("/endpoints/churn"), f":{port}/" in link) == (True, False)


def test_a_port_in_use_gets_a_sentence(capsys, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert run(["ui", "--port", str(port)], Shell(transport=lambda *_: (200, b"{}"))) == 1
    assert capsys.readouterr().err.startswith(f"Error: Port {port} cannot be used")
