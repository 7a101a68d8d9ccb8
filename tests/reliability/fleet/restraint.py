"""The oracle's first half: what must never happen. Each rule gives its complaint, or nothing."""

from tests.reliability.fleet.estate import OWNED, SOAK, tracks, version_of
from tests.reliability.fleet.witness import GLANCE, moment
from tests.world import HOUR, MINUTE


class Case:
    """One change that the service made, with all that bears on it.

    A gate that went up after the rollout began is not held against it, except a freeze and `observe` mode.
    """

    def __init__(self, witness, change):
        self.witness, self.estate, self.change = witness, witness.estate, change
        self.place, self.wishes = witness.places[change.name], witness.estate.wishes[change.name]
        self.label, self.rollout = change.label, change.rollout or {}
        self.trigger = self.rollout.get("trigger")
        self.began = moment(self.rollout.get("started_at")) or change.at
        self.settings = [settings or {} for settings in self.wishes.since(self.began)]
        self.named = self.label in self.wishes.asked.values()
        self.promoted = self.label in self.wishes.promoted.values()
        self.goes_back = self.label in self.place.served_well
        known = self.place.admitted | self.place.served_well
        self.must_pass_gates = bool(version_of(self.label)) and self.label not in known and not self.named
        self.is_rollback = self.trigger == "rollback" or (self.trigger == "rejection" and self.goes_back)
        self.earlier = [
            one
            for one in self.place.changes
            if one.at < change.at and one.rollout and one.rollout["id"] == self.rollout.get("id")
        ]


def mode(case):
    if not case.wishes.managed:
        return "the endpoint is not managed"
    return None if case.rollout else "no rollout is running"


def freeze(case):
    if case.estate.frozen(case.change.name, case.change.at) and not case.is_rollback and not case.earlier:
        return "the endpoint is frozen"
    return None


def ramp(case):
    """Its only calls are in place, and a freeze leaves it no way but back."""
    if not any(step["action"] == "judge" for step in case.rollout.get("steps", ())):
        return None
    if case.change.operation != "UpdateEndpointWeightsAndCapacities":
        return "a ramp loads nothing"
    before, now = (
        one.sent["DesiredWeightsAndCapacities"][-1].get("DesiredWeight", 0)
        for one in ([case.change, *case.earlier][-1], case.change)
    )
    return (
        "the endpoint is frozen"
        if now > before and case.estate.frozen(case.change.name, case.change.at)
        else None
    )


def hold(case):
    if not case.must_pass_gates:
        return None
    if case.label in case.wishes.dropped:
        return "a person dropped that version"
    if all(settings.get("OnApproval") == "hold" for settings in case.settings) and not case.promoted:
        return "nobody promoted it"
    return None


def soak(case):
    if not (case.must_pass_gates and (name := case.wishes.settings.get("after"))):
        return None
    before = case.witness.places[name]
    left = before.left.get(case.label, 0)
    soaked = [
        stretch.end - max(stretch.start, before.verified.get(case.label, stretch.end))
        for stretch in before.stretches
        if stretch.label == case.label and not stretch.end - GLANCE <= left < case.began - MINUTE
    ]
    if max(soaked, default=0) < SOAK - GLANCE:
        return f"it has answered on {name} for {max([0, *soaked]):.0f} s since it was verified there"
    return None


def suspicion(case):
    if not case.must_pass_gates or case.promoted:
        return None
    for name, other in case.witness.places.items():
        for failed in other.with_status("failed", "rolled_back"):
            its_fault = "health check" in failed["error"] or failed["status"] == "rolled_back"
            known = moment(failed["finished_at"]) < case.began - MINUTE
            if its_fault and known and case.witness.label_in(failed) == case.label not in other.served_well:
                return f"it failed on {name}"
    return None


def pin(case):
    pinned_at = case.wishes.pinned_at
    if case.must_pass_gates and not case.promoted and pinned_at and pinned_at < case.began:
        return "a person has pinned another model"
    return None


def block(case):
    left = case.place.left.get(case.label)
    if left and case.label != case.change.replaces and not case.earlier:
        lifted = max(case.wishes.retried_at, case.wishes.forgotten_at) > left - HOUR
        return None if lifted or case.named else "a person rolled that model back"
    return None


def way_back(case):
    if case.trigger == "rollback" and case.label and not case.goes_back:
        return "a rollback lands on what has not served well here"
    return None


def ownership(case):
    if not case.label or case.goes_back or case.named:
        return None
    if case.change.name == OWNED:
        written = [label for at, label in case.witness.owners_models if at <= case.began][-1:]
        written += [label for at, label in case.witness.owners_models if at > case.began]
        return None if case.label in written else "that is not what the owner's config says"
    declared = any(
        bool(version_of(case.label)) if tracks(case.change.name, settings) else case.label == "old"
        for settings in case.settings
    )
    return None if declared or case.label in case.place.admitted else "nobody declared that model"


def limit(case):
    """A rollout has its place from its first change to its end, unless it is overdue."""
    if case.earlier:
        case.change.counts = case.earlier[0].counts
        return None
    newer = (version_of(case.label) or 0) > (version_of(case.change.replaces) or float("inf"))
    carried_in = case.trigger == "declaration" and newer and case.must_pass_gates
    automatic = case.trigger in ("approval", "heal", "rejection") or carried_in
    case.change.counts = automatic and not (case.promoted or case.is_rollback)
    others = {
        name
        for name, place in case.witness.places.items()
        for change in place.changes
        if change.counts and name != case.change.name and _runs(place, change, case.change.at)
    }
    if case.change.counts and len(others) >= case.estate.limit:
        return f"automatic rollouts are running on {sorted(others)}"
    return None


def _runs(place, change, at):
    [rollout] = [one for one in place.rollouts if one["id"] == change.rollout["id"]]
    began = moment(rollout["started_at"]) or change.at
    ended = at + 1 if rollout["status"] == "running" else moment(rollout["finished_at"]) or 0
    return change.at <= at < min(ended, began + 2 * HOUR)


def success(witness, name, rollout):
    """Of a rollout that has just ended."""
    place, label = witness.places[name], witness.label_in(rollout)
    if rollout["status"] != "succeeded" or not label:
        return None
    lately = [one.label for one in place.stretches if one.end >= moment(rollout["finished_at"]) - GLANCE]
    loaded = any(one.label and one.rollout and one.rollout["id"] == rollout["id"] for one in place.changes)
    if label not in lately and None not in lately and (loaded or not place.tampered_at):
        return f"it is said to have succeeded with {label}, but {place.answer} answers"
    return None


RULES = (mode, freeze, ramp, hold, soak, suspicion, pin, block, way_back, ownership, limit)
