"""rollout, rollback and resume."""

import math
import re
from typing import Annotated, Any

import typer

from sagekeeper.cli.api import at
from sagekeeper.cli.durations import seconds_in
from sagekeeper.cli.follow import follow
from sagekeeper.cli.outcome import FAILURES, Exit, Failure, Json, is_open
from sagekeeper.cli.pairs import pairs
from sagekeeper.cli.shell import Shell
from sagekeeper.cli.views.plan import show_plan
from sagekeeper.cli.views.status import show_status, show_waiting

_MOST_NAMED = 5

Name = Annotated[str, typer.Argument(metavar="NAME", help="The endpoint.")]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Return at once instead of following it.")]
Reason = Annotated[str | None, typer.Option(help="Why, for the history and Slack.")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Show the plan and change nothing.")]
Expected = Annotated[str | None, typer.Option(metavar="ID", help="Refuse unless this revision is serving.")]
Target = Annotated[
    str | None, typer.Option(metavar="ID", help="Refuse unless it leads to this revision, as in a dry run.")
]

ExpectedPlan = Annotated[
    str | None, typer.Option(metavar="ID", help="Refuse unless it still does just what this dry run showed.")
]
DespiteFreeze = Annotated[
    bool,
    typer.Option(
        "--despite-freeze", help="Let this through a freeze, and nothing that waits. Needs --reason."
    ),
]

Pairs = list[str] | None


def rollout(
    shell: Shell,
    name: Name,
    model: Annotated[
        Pairs, typer.Option(metavar="KEY=VERSION", help="A version number or a package ARN.")
    ] = None,
    image: Annotated[Pairs, typer.Option(metavar="KEY=URI", help="A container image.")] = None,
    artifact: Annotated[Pairs, typer.Option(metavar="KEY=URL", help="A model artifact in S3.")] = None,
    weight: Annotated[Pairs, typer.Option(metavar="VARIANT=N", help="A variant's weight.")] = None,
    ramp: Annotated[
        str | None, typer.Option(metavar="VARIANT=10,50,100", help="Move traffic in steps, and judge each.")
    ] = None,
    every: Annotated[
        str | None, typer.Option(metavar="TIME", help="How long each step of a ramp lasts; 10m by default.")
    ] = None,
    config: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Move a config-led endpoint to this config of its owner's."),
    ] = None,
    retry: Annotated[bool, typer.Option("--retry", help="Try what is blocked.")] = False,
    restart: Annotated[
        bool, typer.Option("--restart", help="Swap the fleet though nothing changed.")
    ] = False,
    reason: Reason = None,
    expected_revision: Expected = None,
    expected_target: Target = None,
    expected_plan: ExpectedPlan = None,
    despite_freeze: DespiteFreeze = False,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
) -> Exit:
    """Roll out a model or weights, and pin them. With no option, correct drift now."""
    models: dict[str, Any] = {key: _version(key, value) for key, value in pairs("--model", model).items()}
    for option, field, given in (("--image", "Image", image), ("--artifact", "ModelDataUrl", artifact)):
        for key, value in pairs(option, given).items():
            if not isinstance(models.setdefault(key, {}), dict):
                raise Failure(
                    f"{key} has both --model and {option}. A package brings its own image and artifact."
                )
            models[key][field] = value
    weights = {variant: _weight(variant, value) for variant, value in pairs("--weight", weight).items()}
    body = {"models": models, "weights": weights, "retry": retry, "restart": restart, "config": config}
    body |= (
        {"ramp": _ramp(ramp, every)}
        | _terms(reason, expected_revision, expected_target, expected_plan, dry_run)
        | {"despite_freeze": despite_freeze}
    )
    return _start(shell, name, "rollouts", body, no_wait)


def rollback(
    shell: Shell,
    name: Name,
    revision: Annotated[
        str | None, typer.Option(metavar="ID", help="From: history NAME --revisions.")
    ] = None,
    model: Annotated[
        Pairs, typer.Option(metavar="KEY", help="Only this model or adapter goes back, on today's config.")
    ] = None,
    weights: Annotated[
        bool, typer.Option("--weights", help="Undo only the last change of weights, in place.")
    ] = False,
    reason: Reason = None,
    expected_revision: Expected = None,
    expected_target: Target = None,
    expected_plan: ExpectedPlan = None,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
) -> Exit:
    """Go back to the last good revision, pin it, and mark what is left as bad."""
    terms = _terms(reason, expected_revision, expected_target, expected_plan, dry_run)
    way = {"revision": revision, "weights_only": weights, "models": model}
    return _start(shell, name, "rollback", way | terms, no_wait)


def resume(
    shell: Shell,
    name: Name,
    model: Annotated[
        Pairs, typer.Option(metavar="KEY", help="Drop only this model's or adapter's pin.")
    ] = None,
    weights: Annotated[bool, typer.Option("--weights", help="Drop only the pin on the weights.")] = False,
    reason: Reason = None,
    expected_revision: Expected = None,
    expected_target: Target = None,
    expected_plan: ExpectedPlan = None,
    despite_freeze: DespiteFreeze = False,
    dry_run: DryRun = False,
    no_wait: NoWait = False,
) -> Exit:
    """Drop the pins and follow the declaration again. What is bad stays bad."""
    terms = _terms(reason, expected_revision, expected_target, expected_plan, dry_run) | {
        "despite_freeze": despite_freeze
    }
    status = _send(shell, name, "resume", {"models": model, "weights": weights} | terms)
    if dry_run:
        return preview(shell, status)
    ended = follow(shell, name, status["rollout"]) if is_open(status["rollout"]) and not no_wait else None
    status = shell.api.call("GET", at(name)) if ended else status
    shell.out.json(status)
    if not shell.as_json:
        show_status(shell.out, status)
    if ended and ended["status"] in FAILURES:
        return Exit.ERROR
    return Exit.PENDING if status["waiting"] == "frozen" and not despite_freeze else Exit.FINE


def watch(shell: Shell, name: str, accepted: Json, no_wait: bool, keys: Pairs = None) -> Exit:
    """Reports a rollout that the service has accepted. `keys` are the models that the request named."""
    if accepted["trigger"] == "rollback":
        named = [model for key, model in accepted["models"].items() if not keys or key in keys]
        models = ", ".join(named) if 0 < len(named) <= _MOST_NAMED else f"revision {accepted['revision']}"
        shell.out.say("Going back to ", "the earlier weights" if accepted["weights_only"] else models)
        show_waiting(shell.out, shell.api.call("GET", at(name)))
    if no_wait:
        shell.out.json(accepted)
        shell.out.say(f"Rollout {accepted['id']} is {accepted['status']}. See: sagekeeper status {name}")
        return Exit.FINE
    ended = follow(shell, name, accepted)
    shell.out.json(ended)
    return Exit.FINE if ended["status"] == "succeeded" else Exit.ERROR


def _start(shell: Shell, name: str, route: str, body: Json, no_wait: bool) -> Exit:
    reply = _send(shell, name, route, body)
    return preview(shell, reply) if body["dry_run"] else watch(shell, name, reply, no_wait, body["models"])


def _send(shell: Shell, name: str, route: str, body: Json) -> Json:
    try:
        return shell.api.call("POST", at(name, route), _given(body))
    except Failure as failure:
        if failure.code != "unexpected_target":
            raise
        advice = "To see what it would do now, run it with --dry-run in place of --expected-target."
        raise Failure(f"{failure.message} {advice}", failure.details, failure.code) from None


def preview(shell: Shell, plan: Json) -> Exit:
    shell.out.json(plan)
    if not shell.as_json:
        show_plan(shell.out, plan)
        if plan["steps"]:
            exactly = f"--expected-plan {plan['plan_id']}"
            shell.out.say((f"To do this and nothing else, write {exactly} in place of --dry-run.", "dim"))
    return Exit.PENDING if plan["steps"] else Exit.FINE


def _terms(
    reason: str | None, revision: str | None, target: str | None, plan: str | None, dry_run: bool
) -> Json:
    return {
        "reason": reason,
        "expected_revision": revision,
        "expected_target": target,
        "expected_plan": plan,
        "dry_run": dry_run,
    }


def _given(body: Json) -> Json:
    """Empty text is sent, and refused: an unset shell variable must not pass for "no condition"."""
    return {field: value for field, value in body.items() if value or value == ""}


def _ramp(ramp: str | None, every: str | None) -> Json | None:
    if ramp is None:
        if every is not None:
            raise Failure("--every goes with --ramp.", code="usage")
        return None
    variant, _, steps = ramp.partition("=")
    if not (variant and re.fullmatch(r"([0-9]{1,3}(\.[0-9]+)?%?(,|$))+", steps)):
        raise Failure(f"--ramp takes a variant and percentages, as in b=10,50,100, but was given {ramp!r}.")
    body = {"variant": variant, "steps": [float(step) for step in re.findall(r"[0-9.]+", steps)]}
    return body if every is None else body | {"seconds": seconds_in("--every", every)}


def _version(key: str, value: str) -> int | str:
    if value.isascii() and value.isdecimal() and len(value) < 10:
        return int(value)
    if not value.startswith("arn:"):
        raise Failure(f"--model {key} takes a version number or a package ARN, but was given {value!r}.")
    return value


def _weight(variant: str, value: str) -> float:
    try:
        if math.isfinite(weight := float(value)):
            return weight
    except ValueError:
        pass
    raise Failure(f"--weight {variant} takes a number, but was given {value!r}.")
