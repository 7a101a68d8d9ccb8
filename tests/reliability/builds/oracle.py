"""Two rules that ask only what answers, and know nothing of how the service decides."""

import random
from contextlib import suppress

from botocore.exceptions import ClientError

from tests.reliability.builds.site import SHAPES, Site
from tests.world import HOUR, MINUTE

GLANCE = MINUTE
MOVES = {
    "approve": 6,
    "approve_a_wrong_one": 2,
    "reject": 2,
    "roll_back": 4,
    "edit": 3,
    "resume": 1,
    "move_back_by_hand": 2,
    "overwrite": 1,
    "move_tag": 0.3,
    "set_a_quota": 0.5,
    "throttle_for_an_hour": 1,
}
_LOADS = ("UpdateEndpoint", "UpdateInferenceComponent")


class Broken(AssertionError):
    pass


class Oracle:
    def __init__(self, site):
        self.site, self.answers, self.read = site, site.answers(), len(site.box.calls)
        self.sent = {}
        """By host, who last had it load something, and when."""
        self.last_change, self.configs = [], []
        """The labels that the last load brought, or that a person has just left by hand."""
        self.by_hand = False
        for label, _, _ in self.answers.values():
            site.builds[label].served_well = True

    def wait(self, seconds):
        for _ in range(max(seconds // GLANCE, 1)):
            self.site.advance(min(seconds, GLANCE))
            self.site.mend_what_is_due()
            self._listen()
            self._nothing_bad_stays()

    # The two moves that need to know what has answered.

    def roll_back(self, _):
        site = self.site
        if site.is_idle() and self.last_change:
            reply = site.box.api("POST", "/endpoints/churn/rollback", {})
            if reply.status == 202 and not reply.json["weights_only"]:
                for label in self.last_change:
                    site.builds[label].bad_since = site.builds[label].bad_since or site.now
                self.last_change = []

    def move_back_by_hand(self, _):
        site = self.site
        if site.on_variants and site.is_idle() and self.last_change and self.configs[1:] and not self.by_hand:
            config, labels = self.configs[-2]
            if all(site.builds[one].served_well and not site.builds[one].bad_since for one in labels):
                with suppress(ClientError):
                    site.sm.update_endpoint(EndpointName="churn", EndpointConfigName=config)

    def _listen(self):
        site = self.site
        calls, self.read = site.box.calls[self.read :], len(site.box.calls)
        answers = site.answers() if self.sent and not site.has_two_fleets() else self.answers
        changed = {host: now for host, now in answers.items() if now != self.answers.get(host)}
        for host, now in changed.items():
            self._nothing_unapproved_arrives(host, *now)
        self._note_the_change(changed, answers)
        for call in calls:
            if call.operation in _LOADS and not call.error:
                hosts = site.hosts if site.on_variants else [call.params["InferenceComponentName"]]
                self.sent |= dict.fromkeys(hosts, (call.caller, call.at.timestamp()))
                self.last_change = self.last_change if call.caller == "external" else []
        if site.is_idle():
            self._note_the_rest()

    def _note_the_change(self, changed, answers):
        site = self.site
        new = [label for host, (label, _, _) in changed.items() if label != self.answers[host][0]]
        for host in changed:
            left = site.builds[self.answers[host][0]]
            if "wrong" in self.answers[host][0]:
                left.bad_since = left.bad_since or self.sent[host][1]
        if new:
            self.by_hand = any(self.sent[host][0] == "external" for host in changed)
            # Only of one build that is new here can it be said for sure that a rollback is about it.
            first_time = len(new) == 1 and not site.builds[new[0]].served_well and "good" in new[0]
            self.last_change = (
                self.last_change
                if self.by_hand
                else new
                if first_time and len(self.sent) == len(site.hosts if site.on_variants else new)
                else []
            )
        self.answers |= answers

    def _note_the_rest(self):
        site, labels = self.site, [label for label, _, _ in self.answers.values()]
        for label in labels:
            site.builds[label].served_well |= "good" in label and site.status()["sync"] == "in_sync"
        if not self.configs or self.configs[-1][0] != site.config_name():
            self.configs.append((site.config_name(), labels))
        self.sent = {} if site.answers() == self.answers else self.sent

    def _nothing_unapproved_arrives(self, host, label, etag, digest):
        build, (caller, sent_at) = self.site.builds[label], self.sent[host]
        if caller == "external":
            build.allowed |= {etag, digest}
            return
        if not {etag, digest} <= {build.etag, build.digest, *build.allowed}:
            raise Broken(f"unapproved: {host} answers with other bytes of {label}")
        if build.bad_since and build.bad_since < sent_at and label != self.answers[host][0]:
            raise Broken(f"came back: {host} answers with {label}, which was found bad")

    def _nothing_bad_stays(self):
        site = self.site
        for host, (label, _, _) in self.answers.items():
            since = site.builds[label].bad_since
            if not since or site.now - since < 30 * MINUTE:
                continue
            if site.on_variants and not site.live("CurrentWeight")[host]:
                continue
            if site.status()["sync"] == "in_sync" and site.answers().get(host) == self.answers[host]:
                raise Broken(f"in sync: {host} answers with {label}, which was found bad")
            if not self._has_a_way_back(host):
                continue
            if site.is_idle() and site.now - since > HOUR and "<!channel>" not in str(site.box.slack):
                raise Broken(f"nobody called: {host} answers with {label}, which was found bad")
            if not (site.troubled_until or site.quota) and site.now - max(since, site.mended_at) > 2 * HOUR:
                raise Broken(f"stays: {host} still answers with {label}, which was found bad")

    def _has_a_way_back(self, host):
        """A good build, and none beside it that a load would bring in with other bytes, or that AWS would refuse."""
        site = self.site
        beside = [
            one
            for other, (one, _, _) in self.answers.items()
            if other != host and (site.on_variants or host == "chat")
        ]
        good = [
            one
            for one, build in site.builds.items()
            if build.host == host and build.served_well and not build.bad_since
        ]
        return any(map(site.is_as_approved, good)) and all(
            site.is_as_approved(one) and not site.builds[one].rejected for one in beside
        )


def draw(seed, length):
    """Each walk favours two hosts and leaves out some moves, so that the rest meet more often."""
    chance = random.Random(seed)
    start = (chance.choice(list(SHAPES)), chance.random() < 0.5, chance.random() < 0.3)
    start += (random.Random(f"traffic{seed}").random() < 0.4,)
    hosts = chance.choices(SHAPES[start[0]], k=2)
    moves = {move: weight for move, weight in MOVES.items() if move == "approve" or chance.random() < 0.7}
    chosen = chance.choices(list(moves), list(moves.values()), k=length)
    return start, [
        (move, chance.choice(hosts), chance.choice([1, 3, 9, 9, 9, 16, 16]) * MINUTE) for move in chosen
    ]


def play(start, steps):
    """Raises Broken. Gives how many builds were found bad."""
    site = Site(*start)
    with site.box:
        oracle = Oracle(site)
        oracle.wait(MINUTE)
        for number, (move, host, pause) in enumerate(steps):
            try:
                (getattr(oracle, move, None) or getattr(site, move))(host)
                oracle.wait(pause)
            except Broken as broken:
                raise Broken(f"{broken}, after play({start}, {steps[: number + 1]})") from None
        site.mend_what_is_due(everything=True)
        try:
            oracle.wait(
                2 * HOUR + 10 * MINUTE
                if any(site.builds[one[0]].bad_since for one in oracle.answers.values())
                else 20 * MINUTE
            )
        except Broken as broken:
            raise Broken(f"{broken}, after play({start}, {steps})") from None
        assert (site.box.errors, [line for line in site.box.logs if "Traceback" in line]) == ([], [])
        return sum(bool(build.bad_since) for build in site.builds.values())
