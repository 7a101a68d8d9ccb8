"""An update by the endpoint's owner that AWS refused or rolled back. The owner's tool may not have noticed."""

from collections.abc import Iterator

from chalicelib.core.changes.authors import TrailCall
from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.resources.brake import BRAKES
from chalicelib.core.resources.endpoint import UNHEALTHY
from chalicelib.core.values import digest
from chalicelib.domain.provenance.leads import SUSPECTED_FAILURE, on_endpoint
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.provenance import FailedUpdate
from chalicelib.domain.state.state import State


def with_refusal(state: State, call: TrailCall) -> State:
    """A refused call leaves no trace on the endpoint, so its event is all there is to go by."""
    record, config = state.serving.record, call.facts.get("endpointConfigName")
    provenance = state.provenance
    if record is None or config in (None, record.config_name):
        return state
    update = FailedUpdate(
        left_on=record.config_name, config=str(config), reason=str(call.refusal), refused=True, by=call.by
    )
    return state.having(provenance.with_failed_update(update, provenance.last_failure))


def with_failure_noted(situation: Situation) -> State:
    """Must come before the serving record follows the endpoint, which forgets where it was moving to."""
    state, endpoint = situation.state, situation.seen.endpoint
    provenance, record, incoming = state.provenance, state.serving.record, state.serving.incoming
    if endpoint and endpoint.moving:
        return state
    failure = digest(endpoint.failure) if endpoint and endpoint.failure else ""
    moved = (
        endpoint
        and record
        and (record.config_name != endpoint.config or state.serving.endpoint_created != endpoint.created)
    )
    update = provenance.failed_update
    if update and endpoint and update.left_on != endpoint.config:
        # A rollout of ours brings the serving record up to date by itself.
        update = None
    if endpoint is None or moved or not state.declaration.config_led:
        update = None
    elif (
        endpoint.failure
        and endpoint.status not in UNHEALTHY
        and not (BRAKES in endpoint.failure or _ours(state, endpoint.failure))
    ):
        tried = incoming.config_name if incoming and incoming.config_name != endpoint.config else None
        if tried:
            update = FailedUpdate(left_on=endpoint.config, config=tried, reason=endpoint.failure)
        elif failure != provenance.last_failure and (
            lead := on_endpoint(situation, {"UpdateEndpoint": None})
        ):
            # Failed scaling and patching leave a reason too, so it takes a call to show that it was an update.
            lead = lead.but(finding=SUSPECTED_FAILURE, message=endpoint.failure, facts={})
            provenance = provenance.with_leads([*provenance.leads, lead])
    return state.having(provenance.with_failed_update(update, failure))


def findings(situation: Situation) -> Iterator[Finding]:
    state, update = situation.state, situation.state.provenance.failed_update
    if update is None or not situation.steady:
        return
    what = f"the update to config {update.config}"
    command = f"sagekeeper rollout {state.name} --config {update.config}"
    way_out = (
        f"This detaches the scaling, makes the update and restores the scaling: {command}"
        if update.refused
        else f"Its owner's tool may take it as done. Mend the cause and update it again, or run: {command}"
    )
    if not state.declaration.manages:
        way_out += " (which needs a config-led declaration with Policy.Mode: manage)"
    yield Finding(
        kind=Kind.FAILED_UPDATE,
        path="Endpoint",
        expected=update.config,
        actual=update.left_on,
        message=f"AWS {'refused' if update.refused else 'rolled back'} {what}, so {update.left_on} still serves: "
        f"{update.reason.rstrip('.')}. {way_out}",
        by=update.by,
    )


def _ours(state: State, failure: str) -> bool:
    """A rollout of ours has said why it failed. A state that never noted the reason cannot tell whose it was."""
    last = state.rollouts.finished
    just_ended = (
        last and last.finished_at and last.finished_at >= (state.provenance.judged_at or last.finished_at)
    )
    return bool(
        state.running
        or (just_ended and last and (failure in (last.error or "") or state.provenance.last_failure is None))
    )
