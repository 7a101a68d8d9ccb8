"""The oracle's second half: what must not last. Each rule gives its complaint for as long as it has one."""

from tests.reliability.fleet.estate import OWNED, PRODUCTION, tracks, version_of
from tests.world import MINUTE, artifact

PATIENCE = 22 * MINUTE
"""Longer than a dead worker's lease and the sweep that follows it."""


def something_good(witness, name):
    """A model that this endpoint can go back to beyond doubt."""
    place, estate = witness.places[name], witness.estate
    leaving = {place.answer, *place.proven[-1:], *map(witness.label_in, place.with_status("running"))}
    fit = [label for label in place.proven[-3:] if label not in leaving | place.doubted | estate.rejected]
    return fit[-1] if fit and name != OWNED and estate.wishes[name].managed else None


def _is_idle(witness, name):
    place = witness.places[name]
    return witness.estate.wishes[name].managed and not place.busy and not place.with_status("running")


def _lacked_capacity(place):
    return any("InsufficientInstanceCapacity" in str(rollout) for rollout in place.rollouts[:3])


def rejection(witness, name):
    place, wishes = witness.places[name], witness.estate.wishes[name]
    if not _is_idle(witness, name) or wishes.may_be_pinned or _lacked_capacity(place):
        return None
    if place.answer in wishes.kept:
        return None
    due = wishes.current.get("OnRejection") == "rollback" and place.answer in witness.estate.rejected
    if due and place.answer in place.proven[-1:] and (good := something_good(witness, name)):
        return f"the rejected {place.answer} still answers, though {good} served well"
    return None


def free_place(witness, name):
    place, estate = witness.places[name], witness.estate
    if not _is_idle(witness, name) or _lacked_capacity(place):
        return None
    running = sum(bool(other.with_status("running")) for other in witness.places.values())
    for queued in place.with_status("queued"):
        if queued["trigger"] == "rollback" or (
            running < estate.limit and not estate.frozen(name, estate.now)
        ):
            return (
                f"rollout {queued['id']} is queued with {running} running: {place.status['waiting_reason']}"
            )
    return None


def ending(witness, name):
    place, estate = witness.places[name], witness.estate
    if place.busy or estate.frozen(name, estate.now) or _lacked_capacity(place):
        return None
    return next((f"rollout {one['id']} runs while AWS is idle" for one in place.with_status("running")), None)


def truth(witness, name):
    place = witness.places[name]
    if place.busy or not place.answer or place.status["sync"] != "in_sync":
        return None
    shown = [one["model_data"] for one in place.status["serving"] if one["model_data"] and one["name"] != "b"]
    return None if shown == [artifact(place.answer)] else f"in sync on {shown}, but {place.answer} answers"


def reason(witness, name):
    place, estate = witness.places[name], witness.estate
    wishes, status = estate.wishes[name], place.status
    if not _is_idle(witness, name) or not tracks(name, wishes.current) or not version_of(place.answer):
        return None
    unwanted = estate.rejected | wishes.dropped | wishes.cancelled
    newer = [label for label in estate.versions[version_of(place.answer) :] if label not in unwanted]
    explained = status["waiting"] or status["waiting_reason"] or status["findings"]
    if newer and not explained and not place.with_status("queued"):
        return f"{place.answer} answers, and the status does not say why {newer[-1]} waits"
    return None


def minimum(witness, name):
    estate, place = witness.estate, witness.places[name]
    if name != PRODUCTION or not estate.ramps or place.busy or place.with_status("running"):
        return None
    targets = estate.scaling.describe_scalable_targets(ServiceNamespace="sagemaker")["ScalableTargets"]
    raised = any(target["MinCapacity"] > 1 for target in targets)
    return "a ramp has left the autoscaling minimum raised" if raised else None


RULES = (minimum, rejection, free_place, ending, truth, reason)
