"""status, check and history."""

from itertools import islice
from typing import Annotated

import typer

from sagekeeper.cli.api import at
from sagekeeper.cli.commands.across import status_of_targets
from sagekeeper.cli.follow import polls
from sagekeeper.cli.outcome import Exit, Failure, Json, exit_for, worst
from sagekeeper.cli.place import Place
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.targets import TargetsFile
from sagekeeper.cli.views.history import show_history, show_revisions, show_served
from sagekeeper.cli.views.status import show_fleet, show_status

_MOST_POLLS = 40


def status(
    shell: Shell,
    name: Annotated[str | None, typer.Argument(help="Leave out for all endpoints.")] = None,
    targets: TargetsFile = None,
) -> Exit:
    """Show what is serving, what has drifted and what waits, as of the last look."""
    if targets:
        return status_of_targets(shell, targets, name)
    return _report(
        shell, [shell.api.call("GET", at(name))] if name else list(shell.api.items("/endpoints")), bool(name)
    )


def check(
    shell: Shell,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help="Leave out for all endpoints.")
    ] = None,
) -> Exit:
    """Look at endpoints now, and show their status."""
    wanted = names or [one["endpoint"] for one in shell.api.items("/endpoints")]
    return _report(shell, [_checked(shell, name) for name in wanted], len(names or ()) == 1)


def history(
    shell: Shell,
    name: Annotated[str | None, typer.Argument(help="Leave out for all endpoints, with --since.")] = None,
    time: Annotated[
        str | None,
        typer.Option("--at", metavar="TIME", help="Show what served then: 2026-03-01T14:00Z, or 2h."),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="TIME", help="Show the entries since then, such as 2h.")
    ] = None,
    revisions: Annotated[
        bool, typer.Option("--revisions", help="Show what can be rolled back to instead.")
    ] = False,
    limit: Annotated[
        int | None, typer.Option(min=1, help="How many to show, newest first: 50, or all with --since.")
    ] = None,
) -> Exit:
    """Show who did what to an endpoint, why, when and with what outcome."""
    if (name is None and since is None) or (time is not None) + (since is not None) + revisions > 1:
        raise Failure("Give NAME, --since or both; or NAME with --at or --revisions.", code="usage")
    if name is not None and time is not None:
        served = shell.api.call("GET", at(name, "served"), at=time)
        shell.out.json(served)
        if not shell.as_json:
            show_served(shell.out, served)
        return Exit.FINE
    if name is None:
        path, query = "/history", {"since": str(since)}
    else:
        path, limit = at(name, "revisions" if revisions else "history"), limit or (None if since else 50)
        query = {} if since is None else {"since": since}
    items = list(islice(shell.api.items(path, min(limit or 500, 500), **query), limit))
    shell.out.json({"items": items})
    if not shell.as_json:
        (show_revisions if revisions else show_history)(shell.out, items)
    return Exit.FINE


def _checked(shell: Shell, name: str) -> Json:
    code, before = shell.api.exchange("POST", at(name, "check"))
    if code == 200:
        return before
    for latest in islice(polls(shell, at(name)), _MOST_POLLS):
        if latest["checked_at"] != before["checked_at"] or not latest["readable"]:
            return latest
    raise Failure(f"The look at {name} has not finished yet. See: sagekeeper status {name}")


def _report(shell: Shell, statuses: list[Json], single: bool) -> Exit:
    shell.out.json(statuses[0] if single else {"items": statuses})
    if not shell.as_json:
        show_status(shell.out, statuses[0]) if single else show_fleet(shell.out, statuses)
        shell.out.say((f"In {Place.of_service(shell.api)}", "dim"))
    return worst(map(exit_for, statuses))
