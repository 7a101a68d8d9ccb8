"""versions, and what status and doctor do with --targets."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from sagekeeper.cli import joint
from sagekeeper.cli.outcome import Exit, Failure, Json, exit_for, worst
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.targets import Answer, TargetsFile, ask_each, read_targets
from sagekeeper.cli.views.joint import show_joint_fleet, show_targets, show_versions


def versions(
    shell: Shell,
    group: Annotated[str, typer.Argument(help="A model package group's name or ARN.")],
    targets: TargetsFile = None,
) -> Exit:
    """Show where each recent version of a group serves, and why it waits or is bad elsewhere."""
    answers = (
        ask_each(read_targets(shell, targets), lambda one: joint.versions(one.api, group))
        if targets
        else [Answer("", joint.versions(shell.api, group))]
    )
    table = joint.version_table(group, answers)
    if not (table["items"] or _unanswered(table)):
        raise Failure(
            f"No endpoint serves or waits for a version of {group}. Check its name.", code="not_found"
        )
    shell.out.json(table)
    if not shell.as_json:
        show_versions(shell.out, table)
    if _unanswered(table) or any(one["unknown_reason"] for one in table["endpoints"]):
        return Exit.ERROR
    return Exit.PENDING if any(_unsettled(row["cells"]) for row in table["items"]) else Exit.FINE


def _unsettled(cells: list[Json | None]) -> bool:
    """Whether a version waits or rolls out, or is bad in one place and serves in any."""
    known = [cell for cell in cells if cell]
    states = {cell["state"] for cell in known}
    return bool(states & {"waiting", "rolling_out"}) or (
        "bad" in states and any(cell["serving"] for cell in known)
    )


def status_of_targets(shell: Shell, file: Path, name: str | None) -> Exit:
    fleet = joint.fleet(ask_each(read_targets(shell, file), lambda one: joint.statuses(one.api, name)))
    if name and not (fleet["items"] or _unanswered(fleet)):
        raise Failure(f"None of the stacks in {file} knows an endpoint named {name}.", code="not_found")
    shell.out.json(fleet)
    if not shell.as_json:
        show_joint_fleet(shell.out, fleet, in_full=bool(name))
    return Exit.ERROR if _unanswered(fleet) else worst(map(exit_for, fleet["items"]))


def doctor_of_targets(shell: Shell, file: Path, *, test_slack: bool) -> Exit:
    from sagekeeper.cli.doctor.checks import Check, Verdict
    from sagekeeper.cli.doctor.examination import examine
    from sagekeeper.cli.views.doctor import show_checks

    def checks(one: Shell) -> Json:
        return {"items": [asdict(check) for check in examine(one, test_slack=test_slack)]}

    with shell.out.errors.status("Checking"):
        answers = ask_each(read_targets(shell, file), checks)
    found = joint.fleet(answers)
    shell.out.json(found)
    if not shell.as_json:
        for answer in answers:
            if answer.value:
                shell.out.say((f"In {answer.target}:", "bold"))
                show_checks(shell.out, [Check(**one) for one in answer.value["items"]])
        show_targets(shell.out, found["targets"])
    failed = _unanswered(found) or any(one["status"] is Verdict.FAILED for one in found["items"])
    return Exit.ERROR if failed else Exit.FINE


def _unanswered(document: Json) -> bool:
    return any(one["error"] for one in document["targets"])
