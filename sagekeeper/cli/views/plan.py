"""A plan: what changes, the steps in order, what they cost, and the drift that they end."""

from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum

from chalicelib.core.words import counted
from sagekeeper.cli.outcome import Json
from sagekeeper.cli.terminal import Terminal
from sagekeeper.cli.views.changes import Line, change_lines
from sagekeeper.cli.views.status import blocked_words


class Effect(StrEnum):
    """What a plan comes to. The most pressing is first."""

    REFUSED = "refused"
    UPDATE = "to update"
    CREATE = "to create"
    DECLARE = "to declare only"
    WAITING = "waiting"
    DRIFTED = "drifted"
    NONE = "unchanged"


def effect(plan: Json) -> Effect:
    if plan["refusal"]:
        return Effect.REFUSED
    if plan["steps"]:
        return Effect.CREATE if _creates(plan) else Effect.UPDATE
    if plan["declaration_changes"]:
        return Effect.DECLARE
    return (
        Effect.WAITING
        if plan["waiting"] or plan["pinned"]
        else Effect.DRIFTED
        if plan["findings"]
        else Effect.NONE
    )


def headline(plan: Json) -> str:
    if plan["refusal"]:
        return "cannot be done"
    if plan["steps"]:
        return f"{plan['revision'] or 'nothing'} → revision {plan['target_revision']}"
    if plan["declaration_changes"]:
        return "the declaration changes, and nothing is deployed now"
    if plan["pinned"]:
        return "a pin overrides the declaration, so nothing is deployed now"
    return "no changes to what serves now" if plan["waiting_reason"] else "no changes"


def summary(plans: Sequence[Json]) -> str:
    effects = Counter(map(effect, plans))
    (first, number), *rest = [(one, effects[one]) for one in Effect if effects[one]]
    endpoints = [f"{counted(number, 'endpoint')} {first}", *(f"{n} {one}" for one, n in rest)]
    signs = Counter(sign for plan in plans for sign in _resources(plan))
    resources = f"; {signs['+']} to add, {signs['~']} to change, {signs['-']} to remove" if signs else ""
    return f"Plan: {', '.join(endpoints)}{resources}."


def _resources(plan: Json) -> list[str]:
    """A sign for each resource in AWS that is added, changed or removed. An endpoint counts once."""
    signs = ["-" for removed in plan["removes"] if removed.startswith(("variant ", "the undeclared "))]
    actions = {step["action"] for step in plan["steps"]}
    for step in plan["steps"]:
        verb = step["action"].partition("_")[0]
        if verb == "create" or (verb == "put" and step["description"].startswith("Create")):
            signs.append("+")
        elif verb in ("delete", "remove"):
            signs.append("-")
        elif verb == "put" or step["action"] in ("set_scaling", "set_copies", "start_monitor"):
            signs.append("~")
    return signs + (["~"] if actions & {"update_endpoint", "set_in_place", "retag"} else [])


def paragraphs(plan: Json, *, with_changes: bool = True) -> list[list[Line]]:
    every = [*plan["changes"], *plan["declares"]]
    changes = [line for change in every for line in change_lines(change)]
    if changes and not with_changes:
        changes = [Line(f"({counted(len(every), 'change')} not shown)")]
    return [
        lines
        for lines in (changes, [*_steps(plan)], [*_pins(plan)], [*_drift(plan)], [*_obstacles(plan)])
        if lines
    ]


def show_plan(out: Terminal, plan: Json) -> None:
    show_plans(out, [plan])


def show_plans(out: Terminal, plans: Sequence[Json]) -> None:
    for plan in plans:
        out.say((plan["endpoint"], "bold"), ": ", headline(plan))
        for paragraph in paragraphs(plan):
            for words, sign, style in paragraph:
                out.say("  ", ((f"{sign} " if sign else "") + words.replace("\n", "\\n"), style))
            out.say()
    out.say((summary(plans), "bold"))


def _steps(plan: Json) -> Iterator[Line]:
    for number, step in enumerate(plan["steps"], 1):
        yield Line(f"{number}. {step['description']}")
    if plan["steps"] and (cost := _cost(plan)):
        yield Line(cost)
    yield from map(Line, plan["notes"])


def _cost(plan: Json) -> str | None:
    """What components need is in the notes."""
    actions = Counter(step["action"] for step in plan["steps"])
    fleet = (
        " and ".join(f"{count} x {kind}" for kind, count in plan["new_fleet"].items())
        or "serverless capacity"
    )
    if _creates(plan):
        return f"Starts {fleet}."
    if not actions["update_endpoint"]:
        return None if actions["put_component"] else "Needs no second fleet."
    return f"Needs a second fleet of {fleet} beside the running one{', twice' if actions['update_endpoint'] > 1 else ''}."


def _creates(plan: Json) -> bool:
    return any(step["action"] == "create_endpoint" for step in plan["steps"])


def _pins(plan: Json) -> Iterator[Line]:
    if plan["pinned"]:
        yield Line(
            f"A pin holds these back. To drop it: sagekeeper resume {plan['endpoint']}", style="yellow"
        )
        yield from (
            Line(f"  {line.sign} {line.words}") for one in plan["pinned"] for line in change_lines(one)
        )


def _drift(plan: Json) -> Iterator[Line]:
    for heading, ended in (("Drift that this overwrites:", True), ("Drift that stays:", False)):
        if findings := [one for one in plan["findings"] if (one["path"] in plan["overwrites"]) is ended]:
            yield Line(heading, style="yellow")
            yield from (Line(f"  {one['kind']}: {one['message']}") for one in findings)


def _obstacles(plan: Json) -> Iterator[Line]:
    for warning in plan["warnings"]:
        yield Line(f"Warning: {warning['path']} {warning['message']}", style="yellow")
    if plan["refusal"]:
        yield Line(plan["refusal"]["message"], style="red")
    for removed in plan["removes"]:
        yield Line(f"Takes down {removed}, which needs --allow-removal.", style="red")
    if plan["waiting"] or plan["waiting_reason"]:
        what = f"Waiting ({plan['waiting']})" if plan["waiting"] else "Waiting"
        yield Line(f"{what}: {plan['waiting_reason'] or 'see the history'}", style="yellow")
    if plan["blocked"]:
        yield Line(blocked_words(plan))
    if plan["waiting"] == "held":
        yield Line(f"To release it: sagekeeper promote {plan['endpoint']}", style="dim")
