"""validate, plan, apply and forget."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from sagekeeper.cli.api import Forbidden, at
from sagekeeper.cli.commands.rollouts import DespiteFreeze, Name, NoWait
from sagekeeper.cli.commit import commit_in
from sagekeeper.cli.follow import follow
from sagekeeper.cli.outcome import FAILURES, Exit, Failure, Json, is_open, worst
from sagekeeper.cli.place import Place
from sagekeeper.cli.shell import Shell, located
from sagekeeper.cli.views.plan import show_plans
from sagekeeper.cli.views.plan_markdown import as_markdown, failure_as_markdown
from sagekeeper.cli.views.status import show_status

if TYPE_CHECKING:
    from sagekeeper.cli.files.reader import Declared, Reading

Files = Annotated[
    list[Path], typer.Argument(metavar="FILE...", help="YAML or JSON files, folders of them, or -.")
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask for confirmation.")]
Here = Annotated[
    bool, typer.Option("--here", help="Take only the files for this account and region, and list the rest.")
]


def validate(shell: Shell, files: Files) -> Exit:
    """Check declaration files. Needs no AWS account."""
    from chalicelib.core.documents.shape import WILL_BE_REFUSED

    reading = _read(files)
    refused = [one for one in reading.warnings if one["message"].startswith(WILL_BE_REFUSED)]
    _warn(shell, [one for one in reading.warnings if one not in refused])
    if refused:
        raise Failure("AWS will refuse the declarations.", refused, "invalid")
    declared = reading.declared
    shell.out.json({"items": [one.document for one in declared]})
    for one in () if shell.as_json else declared:
        shell.out.say(("✓ ", "green"), f"{one.file}: {one.name}")
    return Exit.FINE


def plan(
    shell: Shell,
    files: Files,
    markdown: Annotated[bool, typer.Option("--markdown", help="Print it as a pull request comment.")] = False,
    here: Here = False,
) -> Exit:
    """Show what applying these files would do. Changes nothing."""
    if markdown and shell.as_json:
        raise Failure("Give --markdown or --json, not both.", code="usage")
    try:
        reading, plans = _read_and_plan(shell, files, here)
        place = Place.of_service(shell.api)
    except Failure as failure:
        if markdown:
            # With no comment, the pull request would go on showing an earlier commit's plan.
            shell.out.document(failure_as_markdown([failure.message, *map(located, failure.details)]))
        raise
    shell.out.json({"items": plans, **place._asdict(), "elsewhere": _elsewhere(reading)})
    if markdown:
        comment = as_markdown(plans) if plans else "### Plan: nothing is declared for here."
        left = f" {len(reading.elsewhere)} for elsewhere left out." if reading.elsewhere else ""
        left += "".join(f" `{one.name}` is retired, and left out." for one in reading.retired)
        shell.out.document(f"{comment}\n\nIn {place}.{left}")
    elif not shell.as_json:
        _show(shell, place, reading, plans)
    return worst(map(_plan_exit, plans))


def apply(
    shell: Shell,
    files: Files,
    yes: Yes = False,
    allow_removal: Annotated[
        bool, typer.Option("--allow-removal", help="Allow taking down what is serving.")
    ] = False,
    no_wait: NoWait = False,
    here: Here = False,
    reason: Annotated[
        str | None, typer.Option(help="Why, for the history. In CI, the commit by default.")
    ] = None,
    despite_freeze: DespiteFreeze = False,
) -> Exit:
    """Declare endpoints, and follow the rollouts that this starts."""
    if despite_freeze and not (reason or "").strip():
        raise Failure("--despite-freeze needs a --reason.", code="usage")
    reading, plans = _read_and_plan(shell, files, here, despite_freeze=despite_freeze)
    _show(shell, Place.of_service(shell.api), reading, plans)
    _check_allowed(plans, allow_removal)
    changing = [bool(one["declaration_changes"] or (despite_freeze and one["steps"])) for one in plans]
    asked = any(changing) and not yes
    if asked:
        confirm("Apply?", "applied", "apply")
    if asked and len(plans) > 1:
        _check_still_so(shell, reading, plans, despite_freeze)
    terms = _flags(allow_removal=allow_removal) | {"reason": reason or commit_in(os.environ)}
    statuses = [
        shell.api.call(
            "PUT",
            at(one.name, "declaration"),
            one.document,
            expected_plan=its["plan_id"] if asked and changes else None,
            **terms | _flags(despite_freeze=despite_freeze and changes, bring_back=one.brings_back),
        )
        for one, its, changes in zip(reading.declared, plans, changing, strict=True)
    ]
    exits = []
    for index, status in enumerate(statuses):
        # It answers for what it has changed, so that one endpoint's trouble fails nobody else's pipeline.
        name, ended, own = status["endpoint"], None, changing[index] or not any(changing)
        if own and is_open(status["rollout"]) and not no_wait:
            ended = follow(shell, name, status["rollout"])
            statuses[index] = status = shell.api.call("GET", at(name))
        if not shell.as_json:
            show_status(shell.out, status)
        result = _apply_exit(status, ended, plans[index])
        if own:
            exits.append(result)
        elif result is not Exit.FINE:
            shell.out.warn(
                f"{name} needs attention, though not because of this change: sagekeeper status {name}"
            )
    shell.out.json({"items": statuses, "elsewhere": _elsewhere(reading)})
    return worst([*exits, Exit.PENDING if reading.retired and not any(changing) else Exit.FINE])


def forget(
    shell: Shell, name: Name, yes: Annotated[bool, typer.Option("--yes", "-y", hidden=True)] = False
) -> Exit:
    """Stop managing an endpoint. It goes on serving, and is still watched."""
    shell.out.json(shell.api.call("DELETE", at(name, "declaration")))
    shell.out.say(f"{name} is no longer declared. Nothing in SageMaker was changed.")
    return Exit.FINE


def _read(files: list[Path], here: Place | None = None) -> "Reading":
    from sagekeeper.cli.files.reader import read

    return read(files, here)


def _read_and_plan(
    shell: Shell, files: list[Path], here: bool, *, despite_freeze: bool = False
) -> tuple["Reading", list[Json]]:
    """Gives the files' warnings, except those that the plans will show."""
    reading = _read(files, Place.of_service(shell.api) if here else None)
    try:
        plans = _plans(shell, reading, despite_freeze)
    except Failure:
        _warn(shell, reading.warnings)
        raise
    shown = {
        located(one.locate(warning))
        for one, its in zip(reading.declared, plans, strict=True)
        for warning in its["warnings"]
    }
    _warn(shell, [warning for warning in reading.warnings if located(warning) not in shown])
    return reading, plans


def _warn(shell: Shell, warnings: list[Json]) -> None:
    for warning in warnings:
        shell.out.warn(("Warning: ", "yellow"), located(warning))


def _show(shell: Shell, place: Place, reading: "Reading", plans: list[Json]) -> None:
    shell.out.say((f"In {place}", "dim"))
    for one in reading.elsewhere:
        shell.out.say((f"Left out: {one.file}: {one.name} is for {one.place}", "dim"))
    show_plans(shell.out, plans) if plans else shell.out.say("Nothing is declared for here.")


def _elsewhere(reading: "Reading") -> list[Json]:
    return [{"file": one.file, "endpoint": one.name, **one.place._asdict()} for one in reading.elsewhere]


def _flags(**flags: bool) -> Json:
    return {name: "true" for name, given in flags.items() if given}


def _plan(shell: Shell, one: "Declared", despite_freeze: bool) -> Json:
    """Only who may declare may have secrets compared. Anybody else gets a plan that says that they were not."""
    from chalicelib.core.documents.secrets import secrets_in

    flags = _flags(despite_freeze=despite_freeze, bring_back=one.brings_back)
    if flags or secrets_in(one.document):
        with suppress(*([] if flags else [Forbidden])):
            return shell.api.call("PUT", at(one.name, "declaration"), one.document, dry_run="true", **flags)
    return shell.api.call("POST", at(one.name, "plan"), one.document)


def _check_still_so(shell: Shell, reading: "Reading", plans: list[Json], despite_freeze: bool) -> None:
    """The service checks each plan too, but by then the ones before it have been applied."""
    for one, shown in zip(reading.declared, plans, strict=True):
        if (
            shown["declaration_changes"]
            and (now := _plan(shell, one, despite_freeze))["plan_id"] != shown["plan_id"]
        ):
            message = f"Nothing was applied, because the plan for {one.name} has changed."
            raise Failure(message, code="unexpected_plan", beside={"plan": now})


def _plans(shell: Shell, reading: "Reading", despite_freeze: bool) -> list[Json]:
    """Sets aside the files of retired endpoints."""
    plans = []
    faults: list[Json] = []
    for one in list(reading.declared):
        try:
            plans.append(_plan(shell, one, despite_freeze))
        except Failure as failure:
            if failure.code == "retired":
                shell.out.warn(("Left out: ", "yellow"), f"{one.file}: {failure.message}")
                reading.declared.remove(one)
                reading.retired.append(one)
                continue
            if failure.code != "invalid":
                raise
            faults += map(one.locate, failure.details)
    if faults:
        misplaced = any(fault["path"] in ("Account", "Region") for fault in faults)
        hint = " To leave out those for other accounts and regions, add --here." if misplaced else ""
        raise Failure(f"The service refused the declarations.{hint}", faults, "invalid")
    return plans


def _check_allowed(plans: list[Json], allow_removal: bool) -> None:
    for one in plans:
        if one["refusal"] and not one["refusal"]["passing"] and one["declaration_changes"]:
            raise Failure(f"Nothing was applied. {one['refusal']['message']}", code=one["refusal"]["code"])
        if one["removes"] and not allow_removal:
            taken_down = f"{' and '.join(one['removes'])} of {one['endpoint']}"
            message = f"Nothing was applied: it would take down {taken_down}. If that is meant, add --allow-removal."
            raise Failure(message, code="removal_not_allowed")


def confirm(question: str, done: str, do: str) -> None:
    try:
        agreed = typer.confirm(question, err=True)
    except typer.Abort:
        agreed = False
    if not agreed:
        raise Failure(
            f"Nothing was {done}."
            + ("" if sys.stdin.isatty() else f" Add --yes to {do} without being asked.")
        )


def _plan_exit(one: Json) -> Exit:
    if one["refusal"]:
        return Exit.ERROR
    pending = any(one[field] for field in ("steps", "declaration_changes", "findings", "waiting"))
    return Exit.PENDING if pending else Exit.FINE


def _apply_exit(status: Json, ended: Json | None, plan: Json) -> Exit:
    """Waiting for an approval, a promotion or a soak is what was declared, so it does not fail a pipeline."""
    if not status["readable"] or (ended and ended["status"] in FAILURES):
        return Exit.ERROR
    rollout = status["rollout"]
    # What goes on waiting for a freeze is not what was let through it.
    excused = rollout and rollout["despite_freeze"] and plan["steps"] and (ended or is_open(rollout))
    stopped = status["waiting"] in ("blocked", "grant", "pinned") or (
        status["waiting"] == "frozen" and not excused
    )
    left_over = stopped or plan["pinned"] or (status["findings"] and not is_open(rollout))
    return Exit.PENDING if left_over else Exit.FINE
