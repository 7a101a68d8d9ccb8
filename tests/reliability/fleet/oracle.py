"""Moves the clock, and judges all that happens by the promises in docs/behaviour.md and docs/delivery.md."""

from collections import Counter

from tests.reliability.fleet import progress, restraint
from tests.reliability.fleet.estate import NAMES
from tests.reliability.fleet.witness import GLANCE, Broken, Witness, moment

RULES = {rule.__name__ for rule in (*restraint.RULES, restraint.success, *progress.RULES)}
RULES |= {"answers", "rollback", "handlers", "settles"}


class Oracle:
    def __init__(self, estate, rules):
        self.estate, self.rules = estate, rules
        self.witness = Witness(estate)
        self.seen = Counter()
        """The rollouts that have ended, by trigger and by outcome."""
        self._complained_at = {}

    def complain(self, rule, why):
        if rule in self.rules:
            raise Broken(rule, f"at {self.estate.box.now():%H:%M:%S}, {why}")

    def wait(self, seconds):
        self.judge()
        while seconds > 0:
            self.estate.advance(min(seconds, GLANCE))
            seconds -= GLANCE
            self.judge()

    def judge(self):
        changes, ended = self.witness.look()
        for change in changes:
            case = restraint.Case(self.witness, change)
            for rule in restraint.RULES:
                if why := rule(case):
                    what = f"{change.operation} of {change.name} with {change.label} ({case.trigger})"
                    self.complain(rule.__name__, f"{what}, but {why}")
            case.place.admitted.add(change.label)
        for name, rollout in ended:
            if why := restraint.success(self.witness, name, rollout):
                self.complain("success", f"rollout {rollout['id']} of {name}: {why}")
            self._learn(name, rollout)
        for rule in progress.RULES:
            for name in NAMES:
                self._time(rule, name)
        if failures := self.estate.box.errors or self.estate.box.dead_letters:
            self.complain("handlers", repr(failures[0]))
        for line in self.estate.box.logs:
            if "Traceback" in line and not self.estate.calls_may_fail:
                self.complain("handlers", line[-1500:])
        self.estate.box.logs.clear()

    def read(self, name):
        routes = ["", "/rollouts", "/revisions", "/history"]
        routes += ["/declaration"] if self.estate.wishes[name].current is not None else []
        routes += [f"/rollouts/{rollout['id']}" for rollout in self.witness.places[name].rollouts[:1]]
        for path in ["/endpoints", "/freeze", *(f"/endpoints/{name}{route}" for route in routes)]:
            if (reply := self.estate.box.api("GET", path)).status != 200:
                self.complain("answers", f"GET {path} gives {reply.status}: {reply.json}")

    def _learn(self, name, rollout):
        self.seen.update([rollout["trigger"], rollout["status"]])
        place = self.witness.places[name]
        loads = [one for one in place.changes if one.label and (one.rollout or {}).get("id") == rollout["id"]]
        label = loads[0].label if loads else self.witness.label_in(rollout)
        if rollout["status"] != "succeeded":
            if loads or rollout["status"] in ("failed", "cancelled"):
                place.proven = [one for one in place.proven if one != label]
            return
        if label and place.answer is None and not self.estate.wishes[name].settings.get("verify"):
            place.served_well.add(label)
        if loads and label == place.answer:
            if rollout["trigger"] == "rollback" and loads[0].replaces in set(place.proven) - {label}:
                place.left[loads[0].replaces] = moment(rollout["finished_at"])
            place.left.pop(label, None)
            gone = {label, *place.left}
            place.proven = [one for one in place.proven if one not in gone] + [label]

    def _time(self, rule, name):
        why = None if self.estate.calls_may_fail else rule(self.witness, name)
        if why is None:
            self._complained_at.pop((rule, name), None)
        elif (
            self.estate.now - self._complained_at.setdefault((rule, name), self.estate.now)
            > progress.PATIENCE
        ):
            self.complain(rule.__name__, f"on {name}, for {progress.PATIENCE} s, {why}")
