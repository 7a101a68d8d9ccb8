"""What the API answers with. Where a reply is a domain value, it excludes the fields that are not public."""

from collections.abc import Sequence
from datetime import datetime
from typing import Generic, Self, TypeVar

from pydantic import Field

from chalicelib.core.changes.history import Entry
from chalicelib.core.changes.rollout import Asker, Rollout, Scope
from chalicelib.core.documents.normal_form import VARIANT_LISTS
from chalicelib.core.errors import Fault
from chalicelib.core.resources.traffic import WEIGHT, takes_weights
from chalicelib.core.values import Value
from chalicelib.domain.cleanup import Survey
from chalicelib.domain.situation import Earlier
from chalicelib.domain.state.provenance import Host, Period
from chalicelib.domain.state.state import State
from chalicelib.domain.views.differs import differs
from chalicelib.domain.views.preview import Preview
from chalicelib.domain.views.status import Status
from chalicelib.gates.facts import Freeze
from chalicelib.gates.freeze import in_force
from chalicelib.service.requests.freezes import Thaw

Item = TypeVar("Item", bound=Value)


class RolloutReply(Rollout):
    endpoint: str
    scope: Scope = Field(default=Scope(), exclude=True)
    packages: tuple[str, ...] = Field(default=(), exclude=True)
    asker: Asker = Field(default=Asker.SERVICE, exclude=True)
    attempt: int = Field(default=0, exclude=True)
    confirmed: tuple[str, ...] | None = Field(default=None, exclude=True)
    weights_only: bool = False
    """Whether it is a rollback that leaves the models as they are."""


class StatusReply(Status):
    rollout: RolloutReply | None
    freezes: tuple[Freeze, ...]


class DeclaredReply(StatusReply):
    warnings: tuple[Fault, ...]


class EntryReply(Entry):
    first_sight: bool = Field(default=False, exclude=True)
    loud: bool = Field(default=False, exclude=True)


class FleetEntryReply(EntryReply):
    endpoint: str


class ServedReply(Value):
    """What served at a time. If that is not `known`, `until` is when the records begin."""

    endpoint: str
    at: datetime
    known: bool
    message: str
    since: datetime | None = None
    until: datetime | None = None
    config: str | None = None
    serving: tuple[Host, ...] = ()
    rollout: str | None = None
    released_by: str | None = None


class RevisionReply(Value):
    id: str
    since: datetime
    rollout: str | None
    models: dict[str, str]
    weights: dict[str, float]
    shadow_weights: dict[str, float]
    serving: bool
    blocked: bool
    readable: bool
    differs: tuple[str, ...] = ()
    """What going back to it would change in the revision that serves: the first few fields."""


class FreezeReply(Value):
    freeze: Freeze | None


class Released(Value):
    """An endpoint on which something will deploy now that the freeze is lifted."""

    endpoint: str
    revision: str | None
    desired_revision: str | None
    changes: tuple[str, ...]


class ReleasedReply(Value):
    items: tuple[Released, ...]
    plan_id: str
    unchecked: tuple[str, ...]
    """The endpoints that could not be read just now, and are judged by their last look."""


class FollowersReply(Value):
    items: tuple[str, ...]


class CleanupReply(Value):
    requested_at: datetime
    dry_run: bool


class Error(Value):
    code: str
    message: str
    details: tuple[Fault, ...]


class ErrorReply(Value):
    error: Error
    plan: Preview | None = Field(default=None, exclude_if=lambda plan: plan is None)
    """With `unexpected_plan`, what the request would do now."""


class Page(Value, Generic[Item]):
    items: tuple[Item, ...]
    cursor: str | None

    @classmethod
    def of(cls, items: Sequence[Item], cursor: object) -> Self:
        return cls(items=tuple(items), cursor=str(cursor) if cursor else None)


class StatusPage(Page[StatusReply]):
    """Statuses, by name."""


class RolloutPage(Page[RolloutReply]):
    """Rollouts, newest first."""


class RevisionPage(Page[RevisionReply]):
    """Good revisions, newest first."""


class HistoryPage(Page[EntryReply]):
    """Entries, newest first."""


class FleetHistoryPage(Page[FleetEntryReply]):
    """Every endpoint's entries, newest first."""


class SurveyPage(Survey):
    """What still dangles, and on the first page what the run deleted."""

    cursor: str | None


def status(of: Status, shared_freeze: Freeze | None, at: datetime) -> StatusReply:
    current = of.but(
        freeze=in_force(at, of.freeze, shared_freeze),
        muted_until=of.muted_until if of.muted_until and of.muted_until > at else None,
        rollout=of.rollout and rollout(of.rollout, of.endpoint),
    )
    freezes = filter(None, (in_force(at, one) for one in (of.freeze, shared_freeze)))
    return StatusReply(**dict(current), freezes=tuple(freezes))


def served(state: State, at: datetime, period: Period | None, until: datetime | None) -> ServedReply:
    name, blind = state.name, state.last_look.unknown_since
    if period is None or (until is None and blind and blind < at):
        why = (
            "the endpoint could not be read"
            if period
            else f"its records begin at {until:%Y-%m-%d %H:%M:%S} UTC"
            if until
            else "its records have not begun yet"
        )
        message = f"sagekeeper does not know what {name} served then: {why}."
        return ServedReply(endpoint=name, at=at, known=False, message=message, until=until)
    hosts = tuple(host.but(released_by=host.released_by or None) for host in period.serving)
    message = f"{name} served config {period.config}." if period.config else f"{name} served nothing."
    for update in period.updates:
        if update.since <= at and (update.until is None or at < update.until):
            hosts += update.serving
            message += (
                f" It was moving to {update.to}, whose models are listed last and may have answered too."
            )
    fields = period.model_dump(exclude={"updates", "serving"})
    return ServedReply(
        **fields, serving=hosts, endpoint=name, at=at, known=True, message=message, until=until
    )


def released(thaw: Thaw) -> ReleasedReply:
    items = tuple(Released(**dict(one.status), changes=one.due) for one in thaw.released)
    return ReleasedReply(items=items, plan_id=thaw.plan_id, unchecked=thaw.unchecked)


def rollout(of: Rollout, endpoint: str) -> RolloutReply:
    weights_only = of.scope.going_back and not of.scope.content
    return RolloutReply(**dict(of), endpoint=endpoint, weights_only=weights_only)


def revisions(every: Sequence[Earlier], state: State) -> list[RevisionReply]:
    """The applied one serves, unless somebody has moved the endpoint to other models."""
    applied = state.applied
    serving = applied.id if applied else None
    if applied and not state.running and state.loaded_origins and not applied.origins <= state.loaded_origins:
        serving = next(
            (one.good.id for one in every if one.revision and one.revision.origins == state.loaded_origins),
            None,
        )
    now = next((one.revision for one in every if one.good.id == serving), applied)
    return [
        _revision(one, state, serving=one.good.id == serving).but(differs=differs(one.revision, now))
        for one in every
    ]


def _revision(of: Earlier, state: State, *, serving: bool) -> RevisionReply:
    good, content = of
    config = content.config if content and takes_weights(content.config) else {}
    live, shadows = (
        {variant["VariantName"]: variant[WEIGHT] for variant in config.get(field, ())}
        for field in VARIANT_LISTS
    )
    return RevisionReply(
        **good.model_dump(include={"id", "since", "rollout", "models"}),
        weights=live,
        shadow_weights=shadows,
        serving=serving,
        blocked=content is not None
        and (bool(state.standing.against(content)) or any(b.covers(content) for b in state.spec.blocks)),
        readable=content is not None,
    )


def survey(of: Survey, start: int, limit: int) -> SurveyPage:
    shown = of.but(items=of.items[start : start + limit], deleted=() if start else of.deleted)
    return SurveyPage(**dict(shown), cursor=str(start + limit) if start + limit < len(of.items) else None)
