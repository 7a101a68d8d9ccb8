"""ui, which serves the fleet page."""

import signal
import threading
from contextlib import ExitStack, suppress
from typing import Annotated

import typer

from sagekeeper.cli.api import Transport, at
from sagekeeper.cli.outcome import Exit, Failure
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.targets import TargetsFile, read_targets

USUAL_PORT = 4570
"""The same from run to run, so that bookmarks and open tabs go on working."""


def ui(
    shell: Shell,
    name: Annotated[str | None, typer.Argument(metavar="[NAME]", help="The endpoint to open.")] = None,
    port: Annotated[
        int | None,
        typer.Option(
            min=0, max=65535, help=f"On 127.0.0.1. By default {USUAL_PORT}, or any if that is taken."
        ),
    ] = None,
    targets: TargetsFile = None,
) -> Exit:
    """Serve a page that shows the fleet and acts with your AWS credentials, until interrupted."""
    from sagekeeper.ui.server import serve

    if targets and name:
        raise Failure(
            "Give NAME or --targets, and not both: several stacks may have that name.", code="usage"
        )
    if not targets:
        # A wrong address or identity is better told here than in the browser.
        shell.api.call("GET", at(name)) if name else shell.api.call("GET", "/endpoints", limit=1)
    stacks = (
        {target: _on_first_use(one) for target, one in read_targets(shell, targets).items()}
        if targets
        else shell.api.transport
    )
    stopped = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        with ExitStack() as stack, suppress(KeyboardInterrupt):
            try:
                address = stack.enter_context(serve(stacks, USUAL_PORT if port is None else port))
            except OSError:
                if port is not None:
                    raise
                address = stack.enter_context(serve(stacks, 0))
            shell.out.say(f"Open {address.link}{at(name) if name else ''}")
            shell.out.say("The link acts with your AWS credentials, so keep it to yourself. Ctrl-C stops it.")
            stopped.wait()
    except OSError as error:
        raise Failure(f"Port {port} cannot be used: {error.strerror}. Choose another with --port.") from None
    return Exit.FINE


def _on_first_use(shell: Shell) -> Transport:
    """A stack that cannot be found now is marked on the page, and looked for again."""
    return lambda method, path, body, headers: shell.api.transport(method, path, body, headers)
