"""What people, the sweep and clean-up are told about an endpoint."""

import shlex
from datetime import datetime
from enum import StrEnum
from typing import Any

from chalicelib.core.changes.finding import Finding
from chalicelib.core.changes.rollout import Rollout
from chalicelib.core.documents.normal_form import containers, rounded, specifications, variants
from chalicelib.core.resources.component import ComponentRecord, bases_first, body_of
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.endpoint import EndpointStatus, Stage
from chalicelib.core.resources.packages import artifact_of, package_of
from chalicelib.core.resources.strategy import alarms_of
from chalicelib.core.resources.traffic import hardware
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
    rollouts = filter(None, [state.rollouts.finished, *state.rollouts.unfinished])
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
    config = record.content.config if record.content else {}
    configured = {variant["VariantName"]: (path, variant) for path, variant in variants(config)}
    total = sum(variant.current_weight for variant in endpoint.variants if not variant.shadow) or 1
    bodies = {name: body_of(one.content) for name, one in situation.state.serving.components.items()}
    summary = [
        _component(situation, name, situation.state.serving.components[name]) for name in bases_first(bodies)
    ]
    for live in endpoint.variants:
        path, variant = configured.get(live.name, ("", {}))
        model = record.models.get(named_models(config).get(f"{path}.ModelName", ""))
        summary.append(
            _model(situation, live.name, model, live.images).but(
                instance_type="serverless"
                if "ServerlessConfig" in variant
                else " or ".join(filter(None, hardware(config).get(live.name, ()))) or None,
                weight=round(rounded(live.current_weight / total), 6),
                count=live.current_count,
                shadow=live.shadow,
            )
        )
    return tuple(summary)


def _component(situation: Situation, name: str, record: ComponentRecord) -> Serving:
    container: Json = next(
        (spec.get("Container", {}) for _, spec in specifications(body_of(record.content))), {}
    )
    inline = {
        "PrimaryContainer": {"Image": container.get("Image"), "ModelDataUrl": container.get("ArtifactUrl")}
    }
    serving = _model(situation, name, next(iter(record.models.values()), inline), ())
    return serving.but(component=True, count=situation.seen.components[name].current_copies)


def _model(situation: Situation, name: str, model: Json | None, images: tuple[str, ...]) -> Serving:
    first, arn = next(iter(containers(model or {})), {}), package_of(model)
    package = situation.loaded_packages.get(arn or "")
    return Serving(
        name=name,
        model_package=arn,
        image=first.get("Image") or (package.image if package else None) or next(iter(images), None),
        model_data=artifact_of(first) or (package.model_data if package else None),
    )


def _not_judged(state: State) -> str | None:
    if state.last_look.checked_at is None:
        return "It has not been looked at yet."
    if state.drift.absent_since:
        return "Something that it needs was not found. A second look will tell whether it is gone."
    if not state.last_look.serving:
        return "Nothing is serving yet."
    return None


def _why_queued(state: State) -> str | None:
    if not state.rollouts.queue:
        return None
    return IN_LINE if state.rollouts.in_line else _behind_an_update(state)


def _behind_an_update(state: State) -> str | None:
    """Somebody who is going back needs to know that the bad revision still gains traffic meanwhile."""
    running = state.running
    if not (state.rollouts.queue[0].scope.going_back and running and running.plan) or running.goes_back:
        return None
    step = running.executing.step
    if not (step and step.swaps and running.executing.intent):
        return None
    words = (
        f"Going back waits for AWS, which cannot stop the update of rollout {running.rollout.id} "
        "and moves traffic to it meanwhile."
    )
    if alarms := alarms_of(getattr(step, "strategy", None) or {}):
        words += (
            " To make AWS turn round now: aws cloudwatch set-alarm-state "
            f"--alarm-name {shlex.quote(alarms[0])} --state-value ALARM --state-reason rollback"
        )
    return words
