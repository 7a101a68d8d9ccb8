"""What people, the sweep and clean-up are told about an endpoint."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from chalicelib.core.changes.finding import Finding
from chalicelib.core.changes.rollout import Rollout
from chalicelib.core.documents.normal_form import containers, rounded, variants
from chalicelib.core.resources.component import bases_first, body_of
from chalicelib.core.resources.endpoint import EndpointStatus, Stage
from chalicelib.core.resources.packages import Specification, artifact_of
from chalicelib.core.resources.slots import Slot
from chalicelib.core.values import Json, Value, sentences
from chalicelib.domain.declaration.declaration import Mode
from chalicelib.domain.rollouts.soaking import awaits_verification
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.last_look import Serving
from chalicelib.domain.state.state import State
from chalicelib.gates.facts import Freeze
from chalicelib.gates.gate import Waiting
from chalicelib.gates.place import IN_LINE

_UNVERIFIED = (
    "What serves has not been verified. That starts once the endpoint is managed and its alarms are OK."
)


class Sync(StrEnum):
    IN_SYNC = "in_sync"
    DRIFTED = "drifted"
    UNKNOWN = "unknown"


class Certainty(StrEnum):
    RECORDED = "recorded"
    INFERRED = "inferred"


class Status(Value):
    endpoint: str
    declared: bool
    mode: Mode
    config_led: bool
    endpoint_status: str | None
    sync: Sync
    unknown_reason: str | None
    readable: bool
    """Whether the last look could read everything."""
    evidence: Certainty
    checked_at: datetime | None
    revision: str | None
    desired_revision: str | None
    waiting: Waiting | None
    waiting_reason: str | None
    blocked: tuple[str, ...] = ()
    freeze: Freeze | None = None
    muted_until: datetime | None = None
    pins: dict[str, Any]
    serving: tuple[Serving, ...]
    stages: tuple[Stage, ...] = ()
    findings: tuple[Finding, ...]
    unwatched: tuple[str, ...] = ()
    """Why artifacts or images could not be checked, each reason with one of the addresses that it concerns."""
    rollout: Rollout | None


def status_of(state: State) -> Status:
    unknown = state.last_look.unknown or (None if state.drift.findings else _not_judged(state))
    # One that was cancelled in the queue must not hide the one that runs.
    rollouts = filter(
        None, [None if state.rollouts.open else state.rollouts.finished, *state.rollouts.unfinished]
    )
    return Status(
        endpoint=state.name,
        declared=state.spec.declared is not None,
        mode=state.declaration.mode,
        config_led=state.declaration.config_led,
        endpoint_status=state.last_look.endpoint_status,
        sync=Sync.UNKNOWN if unknown else Sync.DRIFTED if state.drift.findings else Sync.IN_SYNC,
        unknown_reason=unknown,
        readable=state.last_look.unknown is None,
        evidence=Certainty.RECORDED
        if state.serving.record
        and state.serving.record.known
        and all(r.content.known for r in state.serving.components.values())
        else Certainty.INFERRED,
        checked_at=state.last_look.checked_at,
        revision=state.applied.id if state.applied and state.last_look.serving else None,
        desired_revision=state.last_look.desired,
        waiting=state.last_look.waiting,
        waiting_reason=sentences(
            state.last_look.waiting_reason,
            _why_queued(state),
            _UNVERIFIED if awaits_verification(state) else None,
        ),
        blocked=state.last_look.blocked,
        freeze=state.controls.freeze,
        muted_until=state.controls.muted_until,
        pins=state.spec.pins.summary,
        serving=state.last_look.serving,
        stages=state.last_look.stages,
        findings=state.drift.findings,
        unwatched=state.last_look.unwatched,
        rollout=max(rollouts, key=lambda rollout: int(rollout.id), default=None),
    )


def serving_summary(situation: Situation) -> tuple[Serving, ...]:
    endpoint, record = situation.seen.endpoint, situation.state.serving.record
    if not (endpoint and record) or endpoint.status in (EndpointStatus.CREATING, EndpointStatus.FAILED):
        return ()
    config, components = record.content.config if record.content else {}, situation.state.serving.components
    total = sum(variant.current_weight for variant in endpoint.variants if not variant.shadow) or 1
    summary = [
        _model(situation, name, next(iter(situation.state.loaded_on.get(name, ())), None), ()).but(
            component=True, count=situation.seen.components[name].current_copies
        )
        for name in bases_first({name: body_of(one.content) for name, one in components.items()})
    ]
    configured = {variant["VariantName"]: variant for _, variant in variants(config)}
    for live in endpoint.variants:
        weight = round(rounded(live.current_weight / total), 6)
        for number, (slot, kind) in enumerate(
            _pools(situation.state, live.name, configured.get(live.name, {}))
        ):
            # AWS gives the share and the count only for the whole variant.
            share = {"weight": weight and None} if number else {"weight": weight, "count": live.current_count}
            summary.append(
                _model(situation, live.name, slot, live.images).but(
                    instance_type=kind, shadow=live.shadow, **share
                )
            )
    return tuple(summary)


def _pools(state: State, name: str, variant: Json) -> list[tuple[Slot | None, str | None]]:
    """Each model that the variant's instances run, with their types."""
    slots = state.loaded_on.get(name, [])
    own = next((slot for slot in slots if slot.path.endswith(".ModelName")), None)
    if "ServerlessConfig" in variant:
        return [(own, "serverless")]
    found: dict[str | None, tuple[Slot | None, list[str]]] = {}
    for pool in variant.get("InstancePools", [variant]):
        slot = next(
            (slot for slot in slots if f"InstancePools[{pool.get('InstanceType')}]" in slot.path), own
        )
        found.setdefault(slot and slot.key, (slot, []))[1].extend(filter(None, [pool.get("InstanceType")]))
    return [(slot, " or ".join(kinds) or None) for slot, kinds in found.values()]


def _model(situation: Situation, name: str, slot: Slot | None, images: tuple[str, ...]) -> Serving:
    first, arn = next(iter(containers((slot and slot.build) or {})), {}), slot and slot.package
    package = None if slot and slot.has_own_container else situation.loaded_packages.get(arn or "")
    inside = package.specification_for(first) if package else Specification()
    return Serving(
        name=name,
        model_package=arn,
        image=first.get("Image") or inside.image or next(iter(images), None),
        model_data=artifact_of(first) or inside.model_data,
    )


def _not_judged(state: State) -> str | None:
    if state.last_look.checked_at is None:
        return "It has not been looked at yet."
    if state.drift.absent_since:
        return "Something that it needs was not found. A second look will tell whether it is gone."
    if not state.last_look.serving:
        return "Nothing is serving yet."
    if unsure := [address for record in state.serving.loaded for address in record.loads.unsure]:
        return (
            f"Cannot tell whether it loaded what {unsure[0]} holds now: that was written after its config, and "
            "scaling hides when an endpoint last loaded its models. A restart, or the next rollout, settles it."
        )
    return None


def _why_queued(state: State) -> str | None:
    if not state.rollouts.queue:
        return None
    if state.rollouts.in_line:
        return IN_LINE
    first, running = state.rollouts.queue[0], state.running
    if running and not first.scope.going_back:
        what = f"the ramp of variant {running.ramp.variant}" if running.ramp else running.rollout.trigger
        return f"Rollout {first.id} waits for the end of rollout {running.rollout.id} ({what})."
    return _behind_an_update(state)


def _behind_an_update(state: State) -> str | None:
    """Somebody who is going back needs to know whether the bad revision still gains traffic meanwhile."""
    running = state.running
    if not (state.rollouts.queue[0].scope.going_back and running and running.update_under_way):
        return None
    if running.goes_back:
        return None
    if running.can_brake and not running.called_for_help:
        return f"The update of rollout {running.rollout.id} is being stopped, and its traffic returns to the old fleet."
    return (
        f"Going back waits for AWS, which cannot stop the update of rollout {running.rollout.id} "
        "and moves traffic to it meanwhile."
    )
