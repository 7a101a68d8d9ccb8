"""demo and sandbox, which need no AWS account."""

import signal
import threading
from collections.abc import Mapping
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sagekeeper.cli.outcome import Exit, Failure
from sagekeeper.cli.pairs import pairs
from sagekeeper.cli.shell import Shell

if TYPE_CHECKING:
    from sagekeeper.sandbox.core import Sandbox


class ClockKind(StrEnum):
    RUNNING = "running"
    MANUAL = "manual"


Built = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Run the functions from what `package DIR` built, under its roles."),
]


def demo(shell: Shell, package: Built = None) -> Exit:
    """See the whole story on a simulated AWS. Needs no account, Docker or network."""
    from sagekeeper.cli.demo.story import PARAMETERS, tell
    from sagekeeper.cli.main import run

    with _started(PARAMETERS, package) as box:
        tell(box, shell.out, run)
    return Exit.FINE


def sandbox(
    shell: Shell,
    port: Annotated[int, typer.Option(min=0, max=65535, help="On 127.0.0.1. 0 takes any free port.")] = 4566,
    clock: Annotated[
        ClockKind, typer.Option(help="A manual clock moves only when told to.")
    ] = ClockKind.RUNNING,
    package: Built = None,
    parameter: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE", help="One of the stack's parameters. By default it may do everything."
        ),
    ] = None,
    account: Annotated[str, typer.Option(metavar="ID", help="The simulated account.")] = "123456789012",
    region: Annotated[str, typer.Option(metavar="NAME", help="The simulated region.")] = "us-east-1",
) -> Exit:
    """Serve a simulated AWS with sagekeeper running in it, until interrupted."""
    from sagekeeper.sandbox.server import serve

    box = _started(
        pairs("--parameter", parameter, may_be_empty=True), package, account=account, region=region
    )
    stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        with box, serve(box, port, running=clock is ClockKind.RUNNING) as url:
            shell.out.say(f"The sandbox is ready at {url}, with a {clock} clock. In another terminal:\n")
            shell.out.say(f"  export SAGEKEEPER_URL={url}/api AWS_ENDPOINT_URL={url}")
            shell.out.say(
                f"  export AWS_ACCESS_KEY_ID=sandbox AWS_SECRET_ACCESS_KEY=sandbox AWS_DEFAULT_REGION={region}"
            )
            shell.out.say("  export AWS_EC2_METADATA_DISABLED=true\n")
            shell.out.say(f"Slack messages: {url}/_sandbox/slack. Ctrl-C stops it, and its state is gone.")
            with suppress(KeyboardInterrupt):
                while not stopped.wait(0.2):
                    while box.errors:
                        shell.out.warn(("A function failed: ", "red"), str(box.errors.pop(0)))
                    while box.logs:
                        if "Traceback" in (line := box.logs.pop(0)):
                            shell.out.warn(("A function logged an error: ", "red"), line)
    except OSError as error:
        raise Failure(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None
    return Exit.FINE


def _started(parameters: Mapping[str, str], package: Path | None, **place: str) -> "Sandbox":
    from sagekeeper.sandbox.core import Sandbox

    try:
        return Sandbox(parameters, True, None, package, **place)
    except ValueError as error:
        raise Failure(f"The sandbox cannot start: {error}") from None
