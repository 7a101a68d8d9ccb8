"""Everything that the service remembers about one endpoint."""

from datetime import datetime
from enum import StrEnum

from pydantic import Field

from chalicelib.domain.blocks import Block
from chalicelib.domain.declaration import Declaration
from chalicelib.domain.filled import Described
from chalicelib.domain.findings import Finding
from chalicelib.domain.gates import Freeze, Soak
from chalicelib.domain.history import Entry
from chalicelib.domain.parts.components import ComponentRecord
from chalicelib.domain.parts.scaling import Target
from chalicelib.domain.pins import Pins
from chalicelib.domain.plan import Plan
from chalicelib.domain.revision import Revision
from chalicelib.domain.rollout import Origin, Rollout, RolloutStatus
from chalicelib.domain.serving import ServingRecord
from chalicelib.domain.values import Address, Json, Value


class Waiting(StrEnum):
    APPROVAL = "approval"
    HELD = "held"
    SOAK = "soak"
    FROZEN = "frozen"
    PINNED = "pinned"
    BLOCKED = "blocked"
    GRANT = "grant"


class Serving(Value):
    name: str
    model_package: str | None = None
    image: str | None = None
    model_data: str | None = None
    instance_type: str | None = None
    weight: float | None = None
    count: int | None = None
    shadow: bool = False
    component: bool = False


class GoodRevision(Value):
    """A revision that served."""

    id: str
    combination: str
    document: Revision | Address
    """The whole revision until the state is saved, and from then on its place in the store."""
    since: datetime
    rollout: str | None
    models: dict[str, str]
    uses: tuple[str, ...]
    weights: dict[str, float] | None = None
    """The live weights when a rollout last left it. They differ from its own if somebody set them by hand."""
    weights_undone: bool = False
    """A rollback went back from its weights, so no later one returns to them unless it names this revision."""


class Receipt(Value):
    """Lets a repeated request get the first one's answer."""

    key: str
    request: str
    rollout: str | None
    at: datetime


class Journal(Value):
    """Records that outgrow the head item: committed with it, then filed as items of their own."""

    entries: tuple[Entry, ...] = ()
    rollouts: tuple[Rollout, ...] = ()
    receipts: tuple[Receipt, ...] = ()


class Intent(Value):
    """A call that AWS cannot tell from its repetition, noted before it is made."""

    at: datetime
    modified: datetime | None
    """The resource's LastModifiedTime just before the call."""
    failure: str | None = None
    """Its FailureReason just before the call."""
    accepted: bool = False


class Ending(Value):
    status: RolloutStatus
    error: str | None = None
    quota: bool = False
    unhealthy: bool = False
    """The models themselves are to blame."""
    unverified: bool = False


class Run(Value):
    """How far the active rollout has come."""

    cursor: int = 0
    intent: Intent | None = None
    not_before: datetime | None = None
    faults: int = 0
    replans: int = 0
    taken: tuple[str, ...] = ()
    """Names that turned out to hold something else."""
    must_detach: tuple[str, ...] = ()
    """Scaling that AWS has demanded be out of the way, though the plan did not foresee it."""
    waiting_since: datetime | None = None
    reached: tuple[str, ...] = ()
    """The components, and as "" the endpoint, that have arrived at the target."""
    sent: bool = False
    """Whether anything that serves may have been changed."""
    ending: Ending | None = None
    reverting: str | None = None
    """Why verification failed, while the rollout is on its way back."""


class StrategyAside(Value):
    """While the endpoint's last strategy is the one that we `sent`, the user's is `own`."""

    sent: Json | None
    own: Json


class Heal(Value):
    at: datetime
    findings: tuple[str, ...]


class State(Value):
    name: str
    version: int = 0
    stored: dict[str, Address] = Field(default={}, exclude=True)
    """The documents that the head named, by field, when this was loaded or saved."""

    # What people asked for.
    declared: Declaration | None = None
    pins: Pins = Pins()
    blocks: tuple[Block, ...] = ()
    earlier_pins: dict[str, Pins] = {}
    """The pins as they were before each open request, by its rollout's id, in case it is cancelled."""
    promoted: tuple[str, ...] = ()
    cancelled: tuple[str, ...] = ()
    """Package versions that tracking passes over."""
    freeze: Freeze | None = None
    muted_until: datetime | None = None
    cause: Origin | None = None
    """A person's change that the next automatic rollout, if it leads to one, is credited to."""

    # What serves, and what should.
    born: datetime | None = None
    """The endpoint's CreationTime, when last seen."""
    creating: bool = False
    """We sent CreateEndpoint, and have not seen the endpoint in service since."""
    record: ServingRecord | None = None
    incoming: ServingRecord | None = None
    components: dict[str, ComponentRecord] = {}
    applied: Revision | None = None
    """The last revision that was rolled out or found in place."""
    good: tuple[GoodRevision, ...] = ()
    soaks: dict[str, Soak] = {}
    strategy_aside: StrategyAside | None = None
    managed: tuple[str, ...] = ()
    """The entries that were applied in manage mode, and so are removed when they are taken out."""
    part_errors: dict[str, str] = {}
    """Why a part could not be set, by its path."""
    detached: dict[str, Target] = {}
    """Autoscaling that we took off and have not put back. A saved copy is never overwritten."""
    scheduled_limits: dict[str, int] = {}
    restore_error: str | None = None
    restore_faults: int = 0
    described: Described = Described()

    # The last look.
    checked_at: datetime | None = None
    unknown: str | None = None
    failed_looks: int = 0
    endpoint_status: str | None = None
    busy_since: datetime | None = None
    marks: dict[str, str] = {}
    """For each resource that was read, what a list call will show while it has not changed."""
    groups: tuple[str, ...] = ()
    definitions: tuple[str, ...] = ()
    parts_busy_since: datetime | None = None
    serving: tuple[Serving, ...] = ()
    desired: str | None = None
    waiting: Waiting | None = None
    waiting_reason: str | None = None
    due: tuple[str, ...] = ()
    """What would be changed, were it not frozen."""
    wake_at: datetime | None = None
    """When a soak, a freeze or a mute ends."""
    findings: tuple[Finding, ...] = ()
    quiet: tuple[str, ...] = ()
    """Open findings that another alert has already covered."""
    absent_since: dict[str, datetime] = {}
    notices: tuple[str, ...] = ()
    heals: tuple[Heal, ...] = ()

    # Rollouts.
    rollout_count: int = 0
    held: Rollout | None = None
    queue: tuple[Rollout, ...] = ()
    in_line: bool = False
    """Whether the first in the queue waits for a place among the automatic rollouts."""
    rollback_to: Revision | None = None
    active: Rollout | None = None
    target: Revision | None = None
    unverified: Revision | None = None
    """What the active rollout is going back from."""
    plan: Plan | None = None
    run: Run = Run()
    finished: Rollout | None = None

    # History.
    entry_count: int = 0
    last_alert: int = 0
    alerted_through: int = 0
    fresh: Journal = Journal()
    """Added since this state was loaded or saved."""
    unfiled: Journal = Journal()

    @property
    def declaration(self) -> Declaration:
        return self.declared or Declaration.implied(self.name)

    @property
    def known(self) -> bool:
        """Whether it is declared, or exists, or may exist."""
        return bool(self.declared or self.endpoint_status or self.unknown)

    @property
    def open_rollouts(self) -> list[Rollout]:
        return [*filter(None, [self.active]), *self.queue]

    @property
    def unfinished_rollouts(self) -> list[Rollout]:
        return [*self.open_rollouts, *filter(None, [self.held])]

    @property
    def newest_queued(self) -> Rollout | None:
        return max(self.queue, key=lambda rollout: int(rollout.id), default=None)

    @property
    def deleted(self) -> bool:
        """Whether the endpoint, if it is absent, is absent because somebody deleted it."""
        return self.born is not None and not self.creating

    @property
    def loaded(self) -> list[ServingRecord | ComponentRecord]:
        return [*filter(None, [self.record]), *self.components.values()]

    def part_error(self, path: str) -> str | None:
        errors = self.part_errors.items()
        return next((why for part, why in errors if path == part or path.startswith(f"{part}.")), None)

    def noting(self, entry: Entry) -> "State":
        number = self.entry_count + 1
        return self.but(
            entry_count=number,
            last_alert=number if entry.next_command else self.last_alert,
            fresh=self.fresh.but(entries=(*self.fresh.entries, entry.but(number=number))),
        )
