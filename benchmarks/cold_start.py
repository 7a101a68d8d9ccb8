"""The worker's cold start from the shipped zip, against bare boto3 packaged Chalice's ordinary way.

Each run is a new interpreter with only its unzipped package on the path, and may not cache compiled modules, as on
Lambda's read-only disk. It is timed from before the first import until the clients exist. No call is made.
"""

import os
import statistics
import subprocess
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

from sagekeeper.packaging.build import ZIP, build
from sagekeeper.packaging.tools import chalice_package
from sagekeeper.project import project_root
from sagekeeper.sandbox.hosting.source import Source
from sagekeeper.sandbox.hosting.stack import Stack

RUNS, TARGET = 41, 0.8
CLIENTS = ("dynamodb", "sqs", "sagemaker", "application-autoscaling", "cloudwatch", "ssm")

# The service makes four of its clients on first use, so they are asked for here.
WORKER = """
import app
service = app.wiring.service()
service.aws.sagemaker._client, service.aws.autoscaling._client, service.aws.cloudwatch._client
service.slack._ssm()
"""
BARE = f"""
import boto3
clients = [boto3.client(name) for name in {CLIENTS}]
"""


def bare_package(work: Path) -> Path:
    project = work / "project"
    (project / ".chalice").mkdir(parents=True)
    (project / ".chalice" / "config.json").write_text('{"version": "2.0", "app_name": "bare"}')
    (project / "app.py").write_text(
        "from chalice import Chalice\napp = Chalice('bare')\napp.lambda_function('f')(lambda event, context: None)\n"
    )
    pins = (project_root() / "requirements.txt").read_text().splitlines()
    (project / "requirements.txt").write_text("\n".join(pin for pin in pins if pin.startswith("boto")))
    chalice_package(project, work / "bare")
    return work / "bare"


def unzipped(package: Path) -> Path:
    with zipfile.ZipFile(package / ZIP) as archive:
        archive.extractall(package / "task")
    return package / "task"


def milliseconds(task: Path, code: str) -> float:
    environ = Stack(Source(project_root()).template, {}).environment() | {
        "_HANDLER": "app.urgent_worker",
        "AWS_ACCESS_KEY_ID": "unused",
        "AWS_SECRET_ACCESS_KEY": "unused",
        "AWS_CONFIG_FILE": os.devnull,
        "AWS_EC2_METADATA_DISABLED": "true",
    }
    timed = f"import sys, time; sys.path.insert(0, '.'); began = time.perf_counter()\n{code}"
    command = [sys.executable, "-I", "-S", "-B", "-c", f"{timed}print(time.perf_counter() - began)"]
    return float(subprocess.check_output(command, cwd=task, env=environ)) * 1000


def main() -> int:
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        build(work / "shipped")
        packages = {"worker": (work / "shipped", WORKER), "bare boto3": (bare_package(work), BARE)}
        tasks = {name: (unzipped(package), code) for name, (package, code) in packages.items()}
        rounds = [{name: milliseconds(*task) for name, task in tasks.items()} for _ in range(RUNS)]
        medians = {}
        for name, (package, _) in packages.items():
            times = [one[name] for one in rounds]
            medians[name], size = statistics.median(times), (package / ZIP).stat().st_size / 1e6
            print(
                f"{name:11} {medians[name]:5.0f} ms ({min(times):.0f} to {max(times):.0f}), zip {size:.1f} MB"
            )
    ratio = medians["worker"] / medians["bare boto3"]
    print(
        f"ratio of the medians of {RUNS}: {ratio:.2f}; target {TARGET} {'met' if ratio <= TARGET else 'MISSED'}"
    )
    return ratio > TARGET


if __name__ == "__main__":
    sys.exit(main())
