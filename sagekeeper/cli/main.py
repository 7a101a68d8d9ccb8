"""The `sagekeeper` command."""

import io
import os
import signal
import sys
from collections.abc import Callable, Sequence
from typing import Annotated

import typer

from chalicelib.version import VERSION
from sagekeeper.cli.commands import (
    account,
    across,
    cleanup,
    declarations,
    gates,
    local,
    logs,
    looking,
    retire,
    rollouts,
    schema,
    ui,
)
from sagekeeper.cli.commands import stack as installing
from sagekeeper.cli.commands.slack import slack_manifest
from sagekeeper.cli.outcome import Exit, Failure
from sagekeeper.cli.shell import (
    AWS,
    LOCAL,
    SERVICE,
    AsJson,
    Profile,
    Region,
    Shell,
    Stack,
    Url,
    command,
    report,
)

app = typer.Typer(
    help="Keeps SageMaker endpoints serving what was declared for them.",
    epilog="Exit status: 0 fine; 2 drift, pending changes or a blocked revision; 1 a failure, or unknown.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)

_COMMANDS: list[tuple[str, tuple[str, ...], list[Callable[..., Exit]]]] = [
    ("Try it", (), [local.demo, local.sandbox]),
    ("Try it", AWS, [account.scan, account.adopt]),
    ("Declare", LOCAL, [declarations.validate, schema.schema]),
    ("Declare", SERVICE, [declarations.plan, declarations.apply, declarations.forget]),
    ("Look", SERVICE, [looking.status, looking.check, looking.history, across.versions]),
    ("Look", AWS, [logs.logs]),
    ("Look", ("url", "stack", "profile", "region"), [ui.ui]),
    ("Act", SERVICE, [rollouts.rollout, rollouts.rollback, rollouts.resume, cleanup.cleanup, retire.retire]),
    ("Hold back", SERVICE, [gates.promote, gates.cancel, gates.freeze, gates.unfreeze, gates.mute]),
    ("Install", (), [installing.policy]),
    ("Install", LOCAL, [installing.package]),
    ("Install", SERVICE, [installing.doctor]),
    ("Install", ("url", "stack", "profile", "region"), [slack_manifest]),
]
for panel, options, functions in _COMMANDS:
    for function in functions:
        app.command(rich_help_panel=panel)(command(function, options))


@app.callback(invoke_without_command=True)
def _before_any(
    context: typer.Context,
    url: Url = None,
    stack: Stack = None,
    profile: Profile = None,
    region: Region = None,
    as_json: AsJson = False,
    show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    if show_version:
        print(f"sagekeeper {VERSION}", flush=True)
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help(), flush=True)
        raise typer.Exit(Exit.ERROR)
    context.obj = context.obj.given(url=url, stack=stack, profile=profile, region=region, as_json=as_json)


def run(arguments: Sequence[str], shell: Shell) -> int:
    try:
        return int(app(list(arguments), prog_name="sagekeeper", standalone_mode=False, obj=shell) or 0)
    except typer.TyperException as error:
        # Typer's own status for a usage error is 2, which here means drift.
        shell = shell.given(as_json="--json" in arguments)
        report(shell.out, Failure(f"{error.format_message().rstrip('.')} (see --help)", code="usage"))
    except typer.Abort:
        shell.out.warn("Stopped.")
    return Exit.ERROR


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="replace")
    if not sys.stdout.isatty():
        # Typer would draw boxes into a pipe, and in GitHub Actions colour them.
        app.rich_markup_mode = None
    # So that temporary folders and child processes are cleaned up, as they are after Ctrl-C.
    for name in signal.Signals.__members__.keys() & {"SIGTERM", "SIGHUP"}:
        if signal.getsignal(signal.Signals[name]) is signal.SIG_DFL:
            signal.signal(signal.Signals[name], lambda number, _: sys.exit(128 + number))
    shell = Shell().given(url=os.environ.get("SAGEKEEPER_URL"), stack=os.environ.get("SAGEKEEPER_STACK"))
    sys.exit(run(sys.argv[1:], shell))
