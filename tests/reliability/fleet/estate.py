"""Five endpoints, and what their users have declared and asked for."""

from dataclasses import dataclass, field

from sagekeeper.sandbox.core import Sandbox
from tests.world import MINUTE, World, component, config_led, declaration, hosting, model, tracked, variant

NAMES = STAGING, PRODUCTION, HOSTED, ADOPTED, OWNED = "staging", "production", "hosted", "adopted", "owned"
GROUP, COMPONENT = "risk", "scorer"
BAKE, SOAK = 4 * MINUTE, 10 * MINUTE
FIRST, RIVAL = "v1-good", "rival-good"
POLICY = ("Mode", "OnApproval", "OnRejection", "OnDrift", "SlackChannel")


def version_of(label):
    """A package's artifact is `vN-good`, `vN-wrong` (it fails verification) or `vN-broken` (it never starts)."""
    return int(label[1:].partition("-")[0]) if label and label.startswith("v") else None


def document(name, settings):
    policy = {key: settings[key] for key in POLICY if key in settings}
    if name == OWNED:
        return config_led(name, **{key: policy[key] for key in policy if key in ("Mode", "OnDrift")})
    if settings.get("verify"):
        invoke = {"Body": "1", "ExpectMatch": "good|old"}
        policy["Verify"] = {"Invoke": [invoke], "Alarms": [f"{name}-errors"], "BakeSeconds": BAKE}
    if settings.get("after"):
        policy["After"] = {"EndpointName": settings["after"], "SoakSeconds": SOAK}
    main = tracked(GROUP) if tracks(name, settings) else model("old")
    count, size = settings.get("count", 1), settings.get("size", "xlarge")
    if name == HOSTED:
        made = hosting({COMPONENT: component(copies=count)}, {"main": main}, f"ml.g5.{size}", **policy)
        return made | {"EndpointName": name}
    if settings.get("ramps"):
        variants = [variant(count=count + 1, kind=f"ml.m5.{size}"), variant("b", "rival", weight=0)]
        return declaration(None, variants, name, {"main": main, "rival": model(RIVAL)}, **policy)
    return declaration(main, [variant(count=count, kind=f"ml.m5.{size}")], name, **policy)


def tracks(name, settings):
    return name != OWNED and (name != ADOPTED or settings.get("track", False))


@dataclass
class Wishes:
    """What the service has accepted from people for one endpoint. Times are seconds since the epoch."""

    settings: dict
    declared: list = field(default_factory=list)
    """Since when, and which settings; None while the endpoint is forgotten."""
    asked: dict = field(default_factory=dict)
    """The label that a person named, by rollout."""
    promoted: dict = field(default_factory=dict)
    dropped: set = field(default_factory=set)
    cancelled: set = field(default_factory=set)
    kept: set = field(default_factory=set)
    """What answered, or was on its way in, when a person cancelled the rollback of a rejected model."""
    pinned_at: float | None = None
    may_be_pinned: bool = False
    retried_at: float = 0
    forgotten_at: float = 0

    @property
    def current(self):
        return self.declared[-1][1]

    @property
    def managed(self):
        return self.current is not None and self.current.get("Mode", "manage") == "manage"

    def since(self, moment):
        """All the settings that have been in force from then on."""
        before = [settings for at, settings in self.declared if at <= moment]
        return before[-1:] + [settings for at, settings in self.declared if at > moment]


class Estate(World):
    def __init__(self, limit, endpoints):
        super().__init__(Sandbox({"MaxAutomaticRollouts": str(limit)}))
        self.limit = limit
        self.wishes = {name: Wishes(dict(endpoints.get(name, {}))) for name in NAMES}
        self.versions, self.rejected = [FIRST], set()
        self.freezes = {}
        """When each ends, by endpoint; None stands for every endpoint."""
        self.faults = []
        self.strays = 0
        self._start()

    def _start(self):
        """Everything serves before the gates go up, and the adopted endpoint is observed before it is managed."""
        self.register(FIRST, group=GROUP)
        for name in NAMES:
            self.create_alarm(f"{name}-errors")
        for name in (ADOPTED, OWNED):
            self.build(name, [variant("a", f"{name}-old", kind="ml.m5.xlarge")])
        self.declare(document(ADOPTED, {"Mode": "observe"}))
        for name in (STAGING, PRODUCTION, HOSTED):
            settings = self.wishes[name].settings
            self.declare(document(name, {key: settings.get(key) for key in ("verify", "ramps")}))
        for name in (STAGING, PRODUCTION, HOSTED):
            self.settle(name)
        if self.ramps:
            self.autoscale(variant="b", name=PRODUCTION)
        self.advance(SOAK)
        for name, wishes in self.wishes.items():
            self.declare(document(name, wishes.settings))
            wishes.declared.append((self.now, wishes.settings))

    @property
    def ramps(self):
        """Whether production has a second variant, which is autoscaled."""
        return self.wishes[PRODUCTION].settings.get("ramps")

    @property
    def now(self):
        return self.box.now().timestamp()

    def frozen(self, name, at):
        return any(at < self.freezes.get(scope, 0) for scope in (None, name))

    @property
    def calls_may_fail(self):
        return any("operation" in fault for fault in self.faults)
