"""What people, other tools and AWS can do to the fleet. Any move can be made in any state."""

from contextlib import suppress

from botocore.exceptions import ClientError

from tests.reliability.fleet.estate import (
    COMPONENT,
    GROUP,
    HOSTED,
    NAMES,
    OWNED,
    PRODUCTION,
    RIVAL,
    document,
    tracks,
    version_of,
)
from tests.reliability.fleet.progress import something_good
from tests.world import artifact, component


class Moves:
    def __init__(self, oracle):
        self.oracle, self.estate, self.places = oracle, oracle.estate, oracle.witness.places

    def _send(self, method, path, body=None):
        """Gives the reply's body if the request was accepted."""
        self.last = reply = self.estate.box.api(method, path, body)
        if reply.status >= 500 and not self.estate.calls_may_fail:
            self.oracle.complain("answers", f"{method} {path} gives {reply.status}: {reply.json}")
        return reply.json if reply.status < 300 else None

    def _version(self, back):
        return self.estate.versions[max(len(self.estate.versions) - 1 - back, 0)]

    def _open(self, status, index):
        """One of the fleet's rollouts with that status, counting from the oldest."""
        found = [(name, one) for name in NAMES for one in self.places[name].with_status(status)]
        found.sort(key=lambda pair: pair[1]["requested_at"])
        return found[index % len(found)] if found else (None, None)

    # The registry.

    def approve(self, quality):
        self.estate.versions.append(f"v{len(self.estate.versions) + 1}-{quality}")
        self.estate.register(self.estate.versions[-1], group=GROUP)

    def reject(self, back):
        self.estate.set_approval(version_of(self._version(back)), "Rejected", GROUP)
        self.estate.rejected.add(self._version(back))

    def reject_what_serves(self, name):
        if version := version_of(self.places[name].answer):
            self.reject(len(self.estate.versions) - version)

    def approve_again(self, back):
        self.estate.set_approval(version_of(self._version(back)), "Approved", GROUP)
        self.estate.rejected.discard(self._version(back))

    # People.

    def apply(self, name, edit):
        wishes = self.estate.wishes[name]
        settings = wishes.settings | edit
        if self._send("PUT", f"/endpoints/{name}/declaration", document(name, settings)):
            if tracks(name, settings) != tracks(name, wishes.settings):
                wishes.pinned_at = None
            wishes.settings = settings
            wishes.declared.append((self.estate.now, settings))

    def forget(self, name):
        if self._send("DELETE", f"/endpoints/{name}/declaration"):
            wishes = self.estate.wishes[name]
            wishes.declared.append((self.estate.now, None))
            wishes.pinned_at, wishes.forgotten_at = None, self.estate.now
            self.places[name].proven.clear()

    def roll_out(self, name, back):
        wishes = self.estate.wishes[name]
        if tracks(name, wishes.settings):
            label = self._version(back)
            wanted = version_of(label)
        else:
            label = f"by-hand-{back}-good"
            wanted = {"ModelDataUrl": artifact(label)}
        if rollout := self._send("POST", f"/endpoints/{name}/rollouts", {"models": {"main": wanted}}):
            wishes.asked[rollout["id"]] = label
            wishes.pinned_at, wishes.may_be_pinned = self.estate.now, True

    def ramp(self, steps, error_rate):
        self.estate.fault({"behaviour": {"match": RIVAL, "error_rate": error_rate}})
        self.estate.fault({"traffic": {"endpoint": PRODUCTION, "per_minute": 600}})
        ramp = {"variant": "b", "steps": steps, "seconds": 180}
        self._send("POST", f"/endpoints/{PRODUCTION}/rollouts", {"ramp": ramp})

    def sync(self, name, retry):
        if self._send("POST", f"/endpoints/{name}/rollouts", {"retry": retry}) and retry:
            self.estate.wishes[name].retried_at = self.estate.now

    def roll_back(self, name):
        place, wishes = self.places[name], self.estate.wishes[name]
        good = something_good(self.oracle.witness, name)
        if self._send("POST", f"/endpoints/{name}/rollback", {}):
            wishes.pinned_at, wishes.may_be_pinned = None, True
            # It blocks what it leaves, whether or not it then succeeds.
            leaving = {place.answer, *place.proven[-1:], *(one.label for one in place.changes[-1:])}
            place.doubted |= leaving
        elif good and not self.estate.calls_may_fail:
            self.oracle.complain("rollback", f"{name} has served {good} well, but: {self.last.json}")

    def resume(self, name):
        if self._send("POST", f"/endpoints/{name}/resume", {}):
            wishes = self.estate.wishes[name]
            wishes.pinned_at = None
            wishes.may_be_pinned &= bool(self.places[name].with_status("queued", "running"))

    def promote(self, index):
        name, held = self._open("held", index)
        if held and self._send("POST", f"/endpoints/{name}/rollouts/{held['id']}/promote", {}):
            self.estate.wishes[name].promoted[held["id"]] = self.oracle.witness.label_in(held)

    def cancel(self, statuses, index):
        for status in statuses:
            self._cancel(status, index)
            self.oracle.judge()

    def _cancel(self, status, index):
        name, rollout = self._open(status, index)
        if rollout and self._send("POST", f"/endpoints/{name}/rollouts/{rollout['id']}/cancel", {}):
            wishes = self.estate.wishes[name]
            wishes.asked.pop(rollout["id"], None)
            wishes.promoted.pop(rollout["id"], None)
            if status != "held":
                wishes.pinned_at = None
            if status == "held":
                wishes.dropped.add(self.oracle.witness.label_in(rollout))
            elif rollout["trigger"] == "rejection":
                place = self.places[name]
                wishes.kept = {place.answer, *map(self.oracle.witness.label_in, place.with_status("running"))}
            elif rollout["trigger"] == "approval":
                # One that has not started does not yet say which version it is for.
                wishes.cancelled.update(self.estate.versions)

    def freeze(self, name, seconds):
        body = {"reason": "a launch"} | ({"seconds": seconds} if seconds else {})
        began = self.estate.now
        if self._send("PUT", f"/endpoints/{name}/freeze" if name else "/freeze", body):
            self.estate.freezes[name] = began + seconds if seconds else float("inf")

    def unfreeze(self):
        for name in list(self.estate.freezes):
            if self._send("DELETE", f"/endpoints/{name}/freeze" if name else "/freeze"):
                del self.estate.freezes[name]

    # Other tools.

    def tamper(self, name, how):
        self.estate.strays += 1
        self.places[name].tampered_at = self.estate.now
        with suppress(ClientError):
            (self._tamper_with_component if name == HOSTED else self._tamper)(name, how)

    def _tamper(self, name, how):
        estate, stray = self.estate, f"{name}-stray{self.estate.strays}"
        if how == "scale":
            estate.set_count(3, name=name)
            return
        estate.create_model(stray, f"stray{estate.strays}")
        config, variants = estate.config_name(name), estate.config(name)["ProductionVariants"]
        variants = [variants[0] | {"ModelName": stray}]
        if how == "move":
            estate.create_config(stray, variants)
            estate.sm.update_endpoint(EndpointName=name, EndpointConfigName=stray)
        elif name != OWNED or "-copy-" not in config:
            estate.sm.delete_endpoint_config(EndpointConfigName=config)
            estate.create_config(config, variants)

    def _tamper_with_component(self, _, how):
        estate, stray = self.estate, f"stray{self.estate.strays}"
        if how == "move":
            estate.create_model(stray)
            change = {"Specification": component(stray)["Specification"]}
        else:
            change = {"RuntimeConfig": {"CopyCount": 0 if how == "scale" else 2}}
        estate.sm.update_inference_component(InferenceComponentName=COMPONENT, **change)

    def alarm(self, name, seconds):
        self.estate.set_alarm(f"{name}-errors")
        self.oracle.wait(seconds)
        self.estate.set_alarm(f"{name}-errors", "OK")

    # AWS.

    def fault(self, body):
        self.estate.fault(body)
        self.estate.faults.append(body)

    def mend(self):
        self.estate.clear_faults()
        self.estate.faults.clear()
        if self.estate.ramps:
            self.estate.fault({"traffic": {"endpoint": PRODUCTION, "per_minute": 600}})
