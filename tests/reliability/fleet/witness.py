"""What really happened, from the call log and InvokeEndpoint; and beside it what the service claims."""

from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime

from botocore.exceptions import ClientError

from tests.reliability.fleet.estate import BAKE, COMPONENT, FIRST, HOSTED, NAMES, OWNED

GLANCE = 30
"""The seconds between two looks, and so how far the time of an answer may be out."""
OPEN = ("held", "queued", "running")
_LOADS = ("CreateEndpoint", "UpdateEndpoint", "CreateInferenceComponent", "UpdateInferenceComponent")
_IN_PLACE = ("UpdateEndpointWeightsAndCapacities", "UpdateInferenceComponentRuntimeConfig")


class Broken(AssertionError):
    def __init__(self, rule, why):
        super().__init__(f"{rule}: {why}")
        self.rule = rule


def moment(text):
    return datetime.fromisoformat(text).timestamp() if text else None


@dataclass
class Change:
    """A call of the service's that AWS accepted, and that changes what serves."""

    name: str
    at: float
    operation: str
    label: str | None
    """The model that it loads, if any."""
    replaces: str | None
    sent: dict
    rollout: dict | None = None
    counts: bool = False
    """Whether it is beyond doubt that no person asked for it."""


@dataclass
class Stretch:
    """A time in which one model answered."""

    label: str | None
    start: float
    end: float


@dataclass
class Place:
    stretches: list
    verified: dict
    """When each label's verification can have ended at the earliest."""
    served_well: set
    """All that may be said to have served well."""
    proven: list
    """What has served well beyond doubt, oldest first."""
    admitted: set
    left: dict = field(default_factory=dict)
    """When a person's rollback took each label away."""
    doubted: set = field(default_factory=set)
    """What a rollback may have blocked."""
    changes: list = field(default_factory=list)
    rollouts: list = field(default_factory=list)
    status: dict = field(default_factory=dict)
    busy: bool = False
    touched: bool = True
    tampered_at: float = 0

    @property
    def answer(self):
        return self.stretches[-1].label

    def with_status(self, *statuses):
        return [rollout for rollout in self.rollouts if rollout["status"] in statuses]


class Witness:
    def __init__(self, estate):
        self.estate = estate
        self.places, self._models, self._configs, self._read = {}, {}, {}, 0
        self.owners_models = [(0, "old")]
        self._ended = set()
        for name in NAMES:
            label = self._ask(name)
            verified = {label: 0} if label == FIRST else {}
            stretch = Stretch(label, 0, estate.now)
            self.places[name] = Place([stretch], verified, {label}, [label], {label})
        self.look()
        for place in self.places.values():
            place.changes.clear()

    def look(self):
        """Gives the changes that the service has made since the last look, and the rollouts that it has ended."""
        calls, self._read = self.estate.box.calls[self._read :], len(self.estate.box.calls)
        calls = [call for call in calls if not call.error]
        changes = [change for call in calls if (change := self._note(call))]
        ended = []
        for name, place in self.places.items():
            self._listen(name, place, calls)
            if place.touched:
                ended += self._read_claims(name, place)
            place.touched = False
        for change in changes:
            change.rollout = self._rollout_at(change)
            self.places[change.name].changes.append(change)
        return changes, ended

    def label_in(self, rollout):
        number = rollout["models"].get("main", "").rpartition("/")[2]
        return self.estate.versions[int(number) - 1] if number.isdigit() else None

    def get(self, path):
        reply = self.estate.box.api("GET", path)
        if reply.status != 200:
            raise Broken("answers", f"GET {path} gives {reply.status}: {reply.json}")
        return reply.json

    def _note(self, call):
        sent, at = call.params, call.at.timestamp()
        if call.service == "dynamodb" and not call.operation.endswith(("GetItem", "Query")):
            text = str(sent)
            for name, place in self.places.items():
                place.touched |= name in text
        elif call.operation == "CreateModel":
            self._models[sent["ModelName"]] = self._label_of(sent)
        elif call.operation == "CreateEndpointConfig":
            label = self._models.get(sent["ProductionVariants"][0].get("ModelName"))
            self._configs[sent["EndpointConfigName"]] = label
            if call.caller == "external" and sent["EndpointConfigName"].startswith(OWNED):
                self.owners_models.append((at, label))
        elif call.operation in _LOADS + _IN_PLACE:
            name = sent.get("EndpointName", HOSTED)
            place = self.places[name]
            place.busy = True
            label = self._configs.get(sent.get("EndpointConfigName"))
            label = label or self._models.get(sent.get("Specification", {}).get("ModelName"))
            if call.caller == "service":
                return Change(name, at, call.operation, label, place.answer, sent)
        return None

    def _label_of(self, model):
        container = model.get("PrimaryContainer") or model["Containers"][0]
        if package := container.get("ModelPackageName"):
            return self.estate.versions[int(package.rpartition("/")[2]) - 1]
        url = container.get("ModelDataUrl") or container["ModelDataSource"]["S3DataSource"]["S3Uri"]
        return url.rpartition("/")[2].removesuffix(".tar.gz")

    def _ask(self, name):
        with suppress(ClientError):
            target = {"InferenceComponentName": COMPONENT} if name == HOSTED else {}
            return self.estate.serves(name=name, **target)
        return None

    def _is_busy(self, name):
        statuses = [self.estate.endpoint(name)["EndpointStatus"]]
        statuses += self.estate.components().values() if name == HOSTED else []
        return set(statuses) != {"InService"}

    def _listen(self, name, place, calls):
        now, wishes = self.estate.now, self.estate.wishes[name]
        place.stretches[-1].end = now
        if place.busy:
            place.busy = self._is_busy(name)
            if (label := self._ask(name)) != place.answer:
                place.stretches.append(Stretch(label, now - GLANCE, now))
        label = place.answer or ""
        for call in calls:
            asked = (call.caller, call.operation, call.params.get("EndpointName"))
            if asked == ("service", "InvokeEndpoint", name) and ("good" in label or "old" in label):
                place.verified.setdefault(label, call.at.timestamp() + BAKE)
        if not (wishes.current or {}).get("verify"):
            place.verified.setdefault(label, place.stretches[-1].start)
        if place.verified.get(label, now + 2 * GLANCE) <= now + GLANCE:
            place.served_well.add(label)

    def _read_claims(self, name, place):
        place.status = self.get(f"/endpoints/{name}")
        place.rollouts = self.get(f"/endpoints/{name}/rollouts")["items"]
        over = [one for one in place.rollouts if one["status"] not in OPEN]
        ended = [(name, one) for one in reversed(over) if (name, one["id"]) not in self._ended]
        self._ended |= {(name, one["id"]) for one in over}
        return ended

    def _rollout_at(self, change):
        for rollout in self.places[change.name].rollouts:
            started, finished = moment(rollout["started_at"]), moment(rollout["finished_at"])
            if started and started <= change.at <= (finished or change.at):
                return rollout
        return None
