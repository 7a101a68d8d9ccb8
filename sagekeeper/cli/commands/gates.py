"""promote, cancel, freeze, unfreeze and mute."""

from contextlib import suppress
from typing import Annotated, cast

import typer

from sagekeeper.cli.api import at
from sagekeeper.cli.commands.rollouts import (
    DespiteFreeze,
    DryRun,
    ExpectedPlan,
    Name,
    NoWait,
    Reason,
    preview,
    watch,
)
from sagekeeper.cli.durations import seconds_in
from sagekeeper.cli.follow import follow
from sagekeeper.cli.outcome import Exit, Failure, Json, is_open
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.views.plan import show_plan
from sagekeeper.cli.views.status import show_freeze, show_waiting, when

Id = Annotated[
    str | None, typer.Argument(metavar="[ID]", help="The rollout; by default the newest that it can be.")
]
NameOrAll = Annotated[str | None, typer.Argument(metavar="[NAME]", help="Leave out for every endpoint.")]
Every = Annotated[bool, typer.Option("--all", help="Every endpoint, said in so many words.")]
For = Annotated[str | None, typer.Option("--for", metavar="TIME", help="Such as 90m, 2h or 1d12h.")]


def promote(
    shell: Shell,
    name: Name,
    rollout_id: Id = None,
    reason: Reason = None,
    dry_run: DryRun = False,
    expected_plan: ExpectedPlan = None,
    despite_freeze: DespiteFreeze = False,
    no_wait: NoWait = False,
) -> Exit:
    """Release a held rollout, or pass a step of a ramp or a bake that is inconclusive."""
    path = at(name, "rollouts", rollout_id or _newest(shell, name, ["held", "inconclusive"]), "promote")
    body = {
        "reason": reason,
        "expected_plan": expected_plan,
        "despite_freeze": despite_freeze,
        "dry_run": dry_run,
    }
    reply = shell.api.call("POST", path, body)
    return preview(shell, reply) if dry_run else watch(shell, name, reply, no_wait)


def cancel(
    shell: Shell,
    name: Name,
    rollout_id: Id = None,
    reason: Reason = None,
    dry_run: DryRun = False,
    expected_plan: ExpectedPlan = None,
    no_wait: NoWait = False,
) -> Exit:
    """Drop a held or queued rollout for good, or turn a canary or a ramp back."""
    path = at(name, "rollouts", rollout_id or _newest(shell, name, ["held", "queued", "running"]), "cancel")
    if dry_run:
        plan = shell.api.call("POST", path, {"dry_run": True})
        shell.out.json(plan)
        show_plan(shell.out, plan)
        _offer(shell, plan)
        return Exit.FINE
    rollout = shell.api.call("POST", path, {"reason": reason, "expected_plan": expected_plan})
    if rollout["status"] != "running":
        shell.out.say(f"Rollout {rollout['id']} of {name} is cancelled.")
    elif no_wait:
        shell.out.say(f"Rollout {rollout['id']} is turning back. See: sagekeeper status {name}")
    else:
        rollout = follow(shell, name, rollout)
    shell.out.json(rollout)
    status = shell.api.call("GET", at(name))
    if is_open(other := status["rollout"]) and other["id"] != rollout["id"]:
        shell.out.say(
            f"Rollout {other['id']} is still {other['status']}. To cancel that too: sagekeeper cancel {name}"
        )
    show_waiting(shell.out, status)
    return Exit.FINE


def freeze(
    shell: Shell,
    reason: Annotated[str, typer.Option(help="Why. Whoever is refused a rollout is told this.")],
    name: NameOrAll = None,
    every: Every = False,
    duration: For = None,
    until: Annotated[str | None, typer.Option(metavar="TIME", help="Such as 2030-01-02T08:00Z.")] = None,
) -> Exit:
    """Make approvals and heals wait, and refuse rollouts. Rollback still works."""
    path, body = _freeze_path(name, every), {"until": until, "seconds": seconds_in("--for", duration)}
    earlier = _own_freeze(shell, name)
    reply = shell.api.call("PUT", path, body | {"reason": reason})
    shell.out.json(reply)
    if earlier and reply["freeze"] == earlier:
        shell.out.say(f"The freeze by {earlier['actor']} lasts longer, so it stays: {earlier['reason']}")
    elif earlier:
        lasting = f"until {when(earlier['until'])} UTC" if earlier["until"] else "with no end"
        told = f"This replaces the freeze by {earlier['actor']}, {lasting}: {earlier['reason']}"
        shell.out.warn(("Warning: ", "yellow"), told)
    end = f" until {when(reply['freeze']['until'])} UTC" if reply["freeze"]["until"] else ""
    shell.out.say(
        f"{name or 'Every endpoint'} is frozen{end}. To lift it: sagekeeper unfreeze {name or '--all'}"
    )
    return Exit.FINE


def unfreeze(
    shell: Shell,
    name: NameOrAll = None,
    every: Every = False,
    dry_run: DryRun = False,
    expected_plan: ExpectedPlan = None,
) -> Exit:
    """Lift a freeze, and show what will now deploy."""
    path = _freeze_path(name, every)
    if dry_run:
        reply = shell.api.call("DELETE", path, dry_run="true")
        shell.out.json(reply)
        shell.out.say("Lifting it would " + ("deploy this:" if reply["items"] else "release nothing."))
        _show_released(shell, reply)
        _offer(shell, reply)
        return Exit.PENDING if reply["items"] else Exit.FINE
    before = shell.api.call("GET", at(name) if name else path)["freeze"]
    reply = shell.api.call("DELETE", path, expected_plan=expected_plan)
    shell.out.json(reply)
    statuses = [shell.api.call("GET", at(name))] if name else shell.api.items("/endpoints")
    still = [status for status in statuses if status["freeze"]]
    if not before:
        shell.out.say(f"{name} was not frozen." if name else "There was no freeze on every endpoint.")
    elif not (name and still):
        released = "This will now deploy:" if reply["items"] else "That releases nothing."
        shell.out.say(f"The freeze is lifted. {released}")
    _show_released(shell, reply)
    for status in still:
        shell.out.say((status["endpoint"], "bold"), " stays frozen.")
        show_freeze(shell.out, status)
    return Exit.FINE


def mute(
    shell: Shell,
    name: Name,
    duration: For = None,
    off: Annotated[bool, typer.Option("--off", help="End the mute now.")] = False,
    reason: Reason = None,
) -> Exit:
    """Keep an endpoint's drift out of Slack for a while. What is still open at the end is announced."""
    if off == (duration is not None):
        raise Failure("Give --for TIME, or --off.", code="usage")
    body = None if off else {"seconds": seconds_in("--for", duration), "reason": reason}
    status = shell.api.call("DELETE" if off else "PUT", at(name, "mute"), body)
    shell.out.json(status)
    shell.out.say(
        f"{name} is no longer muted." if off else f"{name} is muted until {when(status['muted_until'])} UTC."
    )
    return Exit.FINE


def _show_released(shell: Shell, reply: Json) -> None:
    for item in reply["items"]:
        shell.out.say((item["endpoint"], "bold"))
        for change in item["changes"]:
            shell.out.say("  ", change)
    if unchecked := reply["unchecked"]:
        which = unchecked[0] if len(unchecked) == 1 else f"{len(unchecked)} endpoints"
        shell.out.say(f"What was approved since the last look at {which} is not listed.")


def _offer(shell: Shell, plan: Json) -> None:
    exactly = f"--expected-plan {plan['plan_id']}"
    shell.out.say((f"To do this and nothing else, write {exactly} in place of --dry-run.", "dim"))


def _newest(shell: Shell, name: str, statuses: list[str]) -> str:
    for rollout in shell.api.call("GET", at(name, "rollouts"))["items"]:
        verdicts = [one["verdict"] for one in rollout["evidence"] if rollout["status"] == "running"]
        if {rollout["status"], *verdicts}.intersection(statuses):
            return str(rollout["id"])
    waiting = shell.api.call("GET", at(name))["waiting_reason"]
    message = f"{name} has no rollout that is {' or '.join(statuses)}."
    raise Failure(message + (f" It is waiting: {waiting}" if waiting else ""), code="not_found")


def _own_freeze(shell: Shell, name: str | None) -> Json | None:
    """The endpoint's own, or with no name the one on all. Failing to read it must not stop a freeze."""
    with suppress(Failure):
        reply = shell.api.call("GET", at(name) if name else "/freeze")
        own = (
            reply["freeze"] if not name else next((f for f in reply["freezes"] if not f["everything"]), None)
        )
        return cast(Json | None, own)
    return None


def _freeze_path(name: str | None, every: bool) -> str:
    if name == "" or (name and every):
        raise Failure("Give an endpoint's name, or --all.", code="usage")
    return at(name, "freeze") if name else "/freeze"
