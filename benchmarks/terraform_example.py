"""Runs examples/terraform against the sandbox, with the real provider.

    python -m benchmarks.terraform_example PROGRAM PLUGINS

PROGRAM is terraform or tofu, and PLUGINS a filesystem mirror that holds the AWS provider.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

from sagekeeper.project import project_root
from sagekeeper.sandbox.core import Sandbox
from sagekeeper.sandbox.server import serve
from tests.world import IMAGE, ROLE, World, artifact

PROVIDER = """provider "aws" {
  region                      = "us-east-1"
  skip_credentials_validation = true
  skip_metadata_api_check     = true
  skip_requesting_account_id  = true
}
"""

# The model and the instance type that are applied, the apply's exit status, and the model that then serves.
STEPS = [
    ("v1", "ml.m5.large", 0, "v1"),
    ("v2", "ml.c5.large", 0, "v2"),
    ("v3-broken", "ml.c5.large", 1, "v2"),
    ("v4", "ml.c5.large", 0, "v4"),
]


def main(program: str, plugins: str) -> None:
    with Sandbox() as box, serve(box, 0, running=False) as url, tempfile.TemporaryDirectory() as folder:
        shutil.copytree(project_root() / "examples" / "terraform", folder, dirs_exist_ok=True)
        (Path(folder) / "provider.tf").write_text(PROVIDER)
        world = World(box)
        environ = {
            "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
            "PYTHONPATH": str(project_root()),
            "HOME": folder,
            "AWS_ENDPOINT_URL": url,
            "SAGEKEEPER_URL": f"{url}/api",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": "terraform",
            "AWS_SECRET_ACCESS_KEY": "terraform",
            "AWS_EC2_METADATA_DISABLED": "true",
            "CHECKPOINT_DISABLE": "1",
            "TF_VAR_execution_role_arn": ROLE,
            "TF_VAR_image": IMAGE,
        }

        def run(expected: int, *arguments: str) -> None:
            with tempfile.TemporaryFile("w+") as said:
                command = [program, *arguments, "-no-color"]
                process = subprocess.Popen(command, cwd=folder, env=environ, stdout=said, stderr=said)
                while process.poll() is None:
                    box.advance(20)
                    threading.Event().wait(0.5)
                said.seek(0)
                if process.returncode != expected:
                    raise SystemExit(f"{said.read()[-4000:]}\n{arguments[0]} exited {process.returncode}.")

        run(0, "init", f"-plugin-dir={plugins}")
        for label, kind, code, serves in STEPS:
            environ |= {"TF_VAR_model_data_url": artifact(label), "TF_VAR_instance_type": kind}
            box.calls.clear()
            run(code, "apply", "-auto-approve")
            if (world.serves(name="pricing"), world.limits()) != (serves, (1, 8)):
                raise SystemExit(f"After {label}, the endpoint does not serve {serves} with its scaling.")
            if code == 0:
                run(0, "plan", "-detailed-exitcode")
            swaps = world.writes().count("UpdateEndpoint")
            ending = "the next plan is empty" if code == 0 else "the old model stays"
            print(
                f"{label} on {kind}: exits {code} after {swaps} updates, serves {serves}, and {ending}",
                flush=True,
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
