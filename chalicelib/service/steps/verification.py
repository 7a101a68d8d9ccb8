"""Steps that verify what a rollout has loaded."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import NamedTuple

from chalicelib.aws import alarms, components, sagemaker
from chalicelib.aws.copies import FEW, Copies
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.core.changes.outcome import Blame, Displaced, Done, Failed, Later, Outcome, Retry
from chalicelib.core.changes.steps import Bake, Invoke, Watch
from chalicelib.core.patterns import MATCH_SECONDS, is_found
from chalicelib.core.resources.component import Component
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.endpoint import UNHEALTHY, Endpoint, EndpointStatus
from chalicelib.domain.state.running import THE_ENDPOINT
from chalicelib.service.steps.judging import judge_bake
from chalicelib.service.steps.progress import Progress, perform

_POLL = 30
_MOST_READ = 256 * 1024
_UNANSWERED_TRIES = 3
_NO_CAPACITY = "it has no capacity"


class Loaded(NamedTuple):
    """What a rollout has loaded, as it is now."""

    endpoint: Endpoint
    counts: dict[str, int | None]
    """Of instances or copies, by variant or component. None on serverless."""


def still_loaded(progress: Progress, subjects: Sequence[str] = ()) -> Loaded | Outcome:
    """Or else how the rollout ends, since somebody else has moved what it loaded, or that has broken down."""
    client, running = progress.aws.sagemaker, progress.running
    endpoint = sagemaker.endpoint(client, progress.state.name)
    if endpoint is None or endpoint.status == EndpointStatus.DELETING:
        return Displaced("Somebody else deleted the endpoint.", THE_ENDPOINT)
    if endpoint.status in UNHEALTHY:
        return Failed(
            f"The endpoint is {endpoint.status}: {endpoint.failure or 'AWS gave no reason.'}",
            Blame.of(endpoint.failure),
        )
    counts = {variant.name: variant.current_count for variant in endpoint.variants}
    on = {THE_ENDPOINT: (endpoint.pending_config if endpoint.busy else None) or endpoint.config}
    if not named_models(running.target.config):
        names = sorted({*subjects, *running.arrived_as} - {THE_ENDPOINT})
        many = _changed_only(progress, names) if len(names) > FEW else {}
        for name in names:
            component = many.get(name) or components.component(client, name)
            if component is None:
                return Displaced(f"Somebody else deleted the component {name}.", name)
            if component.failed:
                return Failed(
                    f"The component {name} has failed: {component.failure}", Blame.of(component.failure)
                )
            on[name], counts[name] = component.loaded_id, component.current_copies
    for part, now in on.items():
        if running.arrived_as.get(part, now) != now:
            what = f"changed the component {part}" if part else f"moved the endpoint to config {now}"
            return Displaced(f"Somebody else {what} before this rollout had ended.", part)
        progress.running = progress.running.watching(part, now)
    return Loaded(endpoint, counts)


def _changed_only(progress: Progress, names: list[str]) -> dict[str, Component]:
    client, endpoint = progress.aws.sagemaker, progress.state.name
    copies = Copies(progress.aws.clock, lambda: progress.copies.load(endpoint))
    copies.open()
    listed = components.marks(client, endpoint)
    return components.described(client, copies, {name: listed[name] for name in names if name in listed})


@perform.register
def _(step: Invoke, progress: Progress) -> Outcome:
    request, loaded = (
        dict(step.request),
        still_loaded(progress, step.subjects if step.if_it_has_capacity else ()),
    )
    if not isinstance(loaded, Loaded):
        return loaded
    if step.if_it_has_capacity:
        count = loaded.counts.get(step.subjects[0])
        if count == 0:
            progress.running = progress.running.skipping(step.subjects, _NO_CAPACITY)
            return Done(note="Not invoked, since it has no capacity. Nothing was verified on it.")
        if count is None:
            # A serverless endpoint has one variant, which cannot be named.
            request.pop("TargetVariant", None)
    try:
        reply = progress.aws.runtime.write("InvokeEndpoint", EndpointName=progress.state.name, **request)
    except AwsError as error:
        return _unanswered(step, progress, error)
    answer = reply["Body"].read(_MOST_READ).decode(errors="replace")
    try:
        matches = not step.expect or is_found(step.expect, answer)
    except (TimeoutError, ValueError) as error:
        why = f"it took over {MATCH_SECONDS} seconds" if isinstance(error, TimeoutError) else error
        return Failed(f"ExpectMatch could not be tried on the answer: {why}.", Blame.OURSELVES)
    if not matches:
        # The answer and the pattern may both hold secrets.
        return Failed(f"The {step.whom} answered, but ExpectMatch is not found in the answer.", Blame.MODEL)
    # An answer may take most of an invocation's time, so the next step gets a new one.
    return Done(1)


def _unanswered(step: Invoke, progress: Progress, error: AwsError) -> Outcome:
    """Only the container's own error tells against the model. Silence may be the model's, or the network's."""
    silent = error.code in ("ReadTimeoutError", "ModelNotReadyException")
    ours = error.passing or error.meaning is Meaning.DENIED
    if ours and not (silent and progress.faults >= _UNANSWERED_TRIES):
        return Retry(str(error))
    blame = Blame.MODEL if error.code == "ModelError" else Blame.UNKNOWN
    return Failed(f"The {step.whom} did not answer. {error}", blame)


def alarm_failure(step: Watch, progress: Progress, during: str) -> Failed | None:
    states = alarms.states(progress.aws.cloudwatch, step.alarms)
    progress.running = progress.running.without_faults().hearing_from(
        n for n, state in states.items() if state == "OK"
    )
    return firing(step, states, during)


def firing(step: Watch, states: Mapping[str, str], during: str) -> Failed | None:
    for name in step.alarms:
        if name not in states:
            return Failed(f"The alarm {name} was deleted during the {during}.")
        if states[name] == "ALARM":
            return Failed(f"The alarm {name} fired during the {during}.", Blame.MODEL)
    return None


@perform.register
def _(step: Bake, progress: Progress) -> Outcome:
    loaded, now = still_loaded(progress, step.subjects), progress.aws.clock.now()
    if not isinstance(loaded, Loaded):
        return loaded
    if failure := alarm_failure(step, progress, "bake"):
        return failure
    idle = [name for name in step.subjects if loaded.counts.get(name) == 0]
    drained = [name for name in step.subjects if step.metrics and loaded.endpoint.weights.get(name) == 0]
    judged = [name for name in step.subjects if step.metrics and name not in (*idle, *drained)]
    if step.metrics and judged:
        outcome = judge_bake(step, step.metrics, progress, loaded.endpoint, judged)
        if not isinstance(outcome, Done):
            return outcome
    end = (progress.running.executing.waiting_since or now) + timedelta(seconds=step.seconds)
    if now < end:
        return Later(min((end - now).total_seconds(), _POLL), f"Baking until {end:%H:%M:%S} UTC")
    running = progress.running.skipping(idle, _NO_CAPACITY).skipping(drained, "it takes no traffic")
    if starved := [name for name in step.alarms if name not in running.alarms_with_data]:
        invoked = {
            name for one in running.executing.plan.steps if isinstance(one, Invoke) for name in one.subjects
        }
        running = running.skipping(
            set(step.subjects) - invoked - set(judged),
            f"the alarm {starved[0]} had no data throughout the bake",
        )
    progress.running = running
    missed = [
        f"Nothing was verified on {name}: {running.skipped[name]}."
        for name in step.subjects
        if name in running.skipped
    ]
    return Done(note=" ".join(missed) or None)
