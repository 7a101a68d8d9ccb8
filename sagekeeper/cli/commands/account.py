"""scan and adopt, which need read-only AWS credentials and no service."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from sagekeeper.cli.outcome import Exit, Failure, worst
from sagekeeper.cli.ranking import severity
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.views.scan import show_scan

Names = Annotated[list[str] | None, typer.Argument(metavar="[NAME]...", help="Endpoints.")]

_LINES_OF_PROGRESS = 10


def scan(
    shell: Shell,
    names: Names = None,
    usage: Annotated[
        bool, typer.Option("--usage", help="Add capacity and 14 days' requests, idle ones first.")
    ] = False,
) -> Exit:
    """Show what every endpoint serves, what is wrong, and what dangles. Changes nothing, and needs no service."""
    from chalicelib.aws import sagemaker
    from chalicelib.aws.errors import AwsError
    from sagekeeper.cli.account.reading import clients_of, endpoint_names, place_of, platform_of
    from sagekeeper.cli.account.scanning import scan_dangling, scan_endpoint, with_usage

    platform = platform_of(shell)
    aws, dangling, exits = clients_of(platform), None, []
    with _plainly():
        statuses = [scan_endpoint(aws, name) for name in _counted(shell, names or endpoint_names(aws))]
    if not names:
        try:
            with shell.out.errors.status("Looking for dangling configs and models"):
                dangling = scan_dangling(aws)
        except AwsError as error:
            shell.out.warn(("Warning: ", "yellow"), f"What dangles could not be found out. {error}")
            exits.append(Exit.ERROR)
    statuses = with_usage(aws, statuses) if usage else sorted(statuses, key=severity)
    read = (sagemaker.endpoint(aws.sagemaker, one["endpoint"]) for one in statuses if one["readable"])
    place = place_of(platform, next(read, None))
    shell.out.json({"items": statuses, "dangling": dangling or [], **place._asdict()})
    if not shell.as_json:
        show_scan(shell.out, statuses, dangling)
        shell.out.say((f"In {place}", "dim"))
    exits += [
        Exit.ERROR if not s["readable"] else Exit.PENDING if s["findings"] else Exit.FINE for s in statuses
    ]
    return worst(exits)


def adopt(
    shell: Shell,
    names: Names = None,
    every: Annotated[bool, typer.Option("--all", help="Every endpoint in the region.")] = False,
    config_led: Annotated[
        bool, typer.Option("--config-led", help="Leave the config to the tool that owns it.")
    ] = False,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Write NAME.yaml files here.")] = None,
) -> Exit:
    """Write live endpoints down as declarations in observe mode. Changes nothing, and needs no service."""
    from chalicelib.aws.errors import AwsError
    from chalicelib.domain import adoption
    from chalicelib.domain.provenance.owner import owner_of
    from sagekeeper.cli.account.reading import account, endpoint_names, look
    from sagekeeper.cli.account.writing import as_yaml

    if bool(names) == every:
        raise Failure("Give the names of endpoints, or --all.", code="usage")
    aws, adopted, result = account(shell), {}, Exit.FINE
    with _plainly():
        wanted = names or endpoint_names(aws)
    for name in _counted(shell, wanted):
        try:
            situation = look(aws, name, everything=not config_led)
            owner = owner_of(situation.seen) if every and not config_led else None
            adopted[name] = adoption.adopt(situation, config_led or owner is not None)
            if owner:
                shell.out.warn(
                    f"{name}: {owner} It is adopted as config-led. To take it over, adopt it by name."
                )
        except (AwsError, adoption.Unadoptable) as why:
            shell.out.warn(("Error: ", "bold red"), f"{name} was not adopted: {str(why).rstrip('.')}.")
            result = Exit.ERROR
    for name, one in adopted.items():
        for warning in one.warnings:
            shell.out.warn(("Warning: ", "yellow"), f"{name}: {warning}")
    shell.out.json({"items": [one.document for one in adopted.values()]})
    if out:
        _write(
            shell, {out / f"{one.document['EndpointName']}.yaml": as_yaml(one) for one in adopted.values()}
        )
    elif not shell.as_json:
        print("---\n".join(map(as_yaml, adopted.values())), end="")
    return result


def _write(shell: Shell, files: dict[Path, str]) -> None:
    try:
        if edited := [str(f) for f, text in files.items() if f.exists() and f.read_bytes() != text.encode()]:
            raise Failure(
                f"Nothing was written, because it would overwrite {', '.join(edited)}. Move that away first."
            )
        for file, text in files.items():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(text.encode())
            shell.out.say(f"Wrote {file}")
    except OSError as error:
        raise Failure(f"{error.filename} cannot be written: {error.strerror}.") from None


@contextmanager
def _plainly() -> Iterator[None]:
    from chalicelib.aws.errors import AwsError

    try:
        yield
    except AwsError as error:
        raise Failure(f"The endpoints could not be listed. {error}") from None


def _counted(shell: Shell, names: Sequence[str]) -> Iterator[str]:
    """Shows progress on standard error: a bar in a terminal, and a few lines elsewhere."""
    console = shell.out.errors
    columns = TextColumn("Reading endpoints"), BarColumn(), MofNCompleteColumn()
    every = max(len(names) // _LINES_OF_PROGRESS, _LINES_OF_PROGRESS)
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress:
        for number, name in enumerate(progress.track(names), 1):
            yield name
            if not console.is_terminal and number % every == 0:
                shell.out.warn(f"Read {number} of {len(names)} endpoints")
