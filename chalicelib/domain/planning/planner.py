"""Chooses the cheapest safe way to a revision."""

from chalicelib.domain.drifts.endpoint import stale
from chalicelib.domain.observation import Endpoint, EndpointStatus
from chalicelib.domain.plan import Plan, Refused
from chalicelib.domain.planning import (
    components,
    config_led,
    detaching,
    fleet,
    in_place,
    monitors,
    scaling,
    verification,
)
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Ask
from chalicelib.domain.situation import Situation


def plan(now: Situation, target: Revision, ask: Ask) -> Plan:
    try:
        itself = components.in_the_way(now, target) + _endpoint(now, target, ask)
        loading = detaching.around(now, target, itself) + detaching.around(
            now, target, components.plan(now, target, ask)
        )
        verified = (
            loading + scaling.plan(now, target, ask, loading) + verification.plan(now, target, ask, loading)
        )
        return verified + monitors.plan(now, target, ask)
    except Refused as refused:
        return Plan(refusal=refused.refusal)


def _endpoint(now: Situation, target: Revision, ask: Ask) -> Plan:
    state, endpoint = now.state, now.seen.endpoint
    if endpoint is None:
        if state.declaration.config_led:
            raise Refused(
                "config_led", f"{state.name} does not exist, and only its owner's tool can create it."
            )
        if state.deleted and not ask.recreate:
            message = (
                f"{state.name} was deleted, and only a sync brings it back: sagekeeper rollout {state.name}"
            )
            raise Refused("deleted", message)
        return fleet.create(now, target)
    if endpoint.status == EndpointStatus.FAILED:
        if now.own_failed_creation and not state.declaration.config_led:
            return fleet.create(now, target)
        message = (
            f"{state.name} has failed, and AWS allows nothing but deleting it. Delete it yourself, then sync."
        )
        raise Refused("endpoint_failed", message)
    if state.declaration.config_led:
        return config_led.plan(now, endpoint, target, ask)
    if _needs_new_fleet(now, endpoint, target, ask):
        first, shifted = in_place.weights_first(now, endpoint, target, ask)
        return first + fleet.replace(now, shifted, target, ask) + in_place.retag(now, endpoint, target)
    return in_place.turn_dials(now, endpoint, target, ask) + in_place.retag(now, endpoint, target)


def _needs_new_fleet(now: Situation, endpoint: Endpoint, target: Revision, ask: Ask) -> bool:
    applied, served = now.state.applied, now.served
    # On an endpoint with components it is they that restart, since its own fleet loads no model.
    if (ask.restart and not target.components) or (ask.everything and stale(now, target)):
        return True
    if not ask.content and applied and applied.fleet_id == target.fleet_id:
        return False
    if served is None or not served.known or endpoint.status == EndpointStatus.ROLLBACK_FAILED:
        return True
    expected = now.expected(target)
    return not expected.known or bool(now.unlike_served(expected))
