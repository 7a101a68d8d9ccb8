"""The part of an endpoint's state that is read for the whole fleet at once."""

from datetime import datetime, timedelta

from pydantic import Field

from chalicelib.core.changes.finding import PATIENCE, Kind
from chalicelib.core.changes.rollout import Pass
from chalicelib.core.resources.fingerprint import registry_key
from chalicelib.core.resources.kinds import ResourceKey, resource_key
from chalicelib.core.resources.naming import Namer
from chalicelib.core.resources.sources import Watched
from chalicelib.core.values import Value, digest
from chalicelib.domain.rollouts import probation
from chalicelib.domain.rollouts.soaking import awaits_verification, soaks_of
from chalicelib.domain.sources.uses import watched_sources
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.state import State
from chalicelib.domain.views.status import Status, status_of
from chalicelib.gates.facts import Soak
from chalicelib.gates.gate import Waiting
from chalicelib.gates.place import Need
from chalicelib.parts import PARTS

_DAY = 24 * 3600
_SWEEP = timedelta(minutes=5)
_GOOD_REVISIONS_SPARED = 3
_MOST_SOURCES = 8


class Summary(Value):
    status: Status
    listed: bool
    """False once an endpoint that nobody declared is gone."""
    fingerprints: dict[str, str] = Field(alias="marks")
    groups: tuple[str, ...]
    look_by: datetime | None
    """When it is to be read in full even if no list shows a change. None means at once."""
    left_detached: bool = False
    soaks: dict[str, Soak] = {}
    due: tuple[str, ...] = ()
    automatic: bool = False
    """Whether it holds a place for an automatic rollout."""
    unjudged_since: datetime | None = None
    """When the newest build arrived that is still to be judged by its traffic."""
    judging_error: str | None = None
    """Why that traffic could not be read."""
    uses: dict[str, str]
    """The resources that concern it, each with the reason why clean-up must spare it."""
    sources: tuple[Watched, ...] | None = None
    """None if there are so many that the hourly check takes them from the state."""


def summary_of(state: State, installation: str) -> Summary:
    sources, checked = watched_sources(state), state.last_look.checked_at
    unjudged = probation.waiting(state, checked) if checked else []
    return Summary(
        status=status_of(state),
        listed=state.known,
        fingerprints=state.last_look.fingerprints,
        groups=state.last_look.groups,
        look_by=_look_by(state),
        soaks=soaks_of(state),
        due=state.last_look.due,
        automatic=place_needed(state) is Need.HOLDING,
        unjudged_since=max((one.since for one in unjudged), default=None),
        judging_error=next(filter(None, (one.error for one in unjudged)), None),
        left_detached=state.parts.stuck or (state.parts.pending and not state.running),
        uses=uses_of(state, installation),
        sources=sources if len(sources) <= _MOST_SOURCES else None,
    )


def place_needed(state: State) -> Need:
    """A rollout that is overdue or inconclusive, or has long been out of sight, gives up its place."""
    running, look = state.running, state.last_look
    if running is None or Pass.PLACE in running.rollout.passes:
        return Need.WAITING if state.rollouts.in_line and running is None else Need.NONE
    overdue = any(finding.kind is Kind.OVERDUE for finding in state.drift.findings)
    return (
        Need.NONE
        if overdue or running.inconclusive or look.failed_looks > PATIENCE / _SWEEP
        else Need.HOLDING
    )


def _look_by(state: State) -> datetime | None:
    if state.last_look.checked_at is None or has_work_left(state):
        return None
    # The look before the end sets a timer for the end itself.
    return min(
        filter(
            None,
            [
                _daily_turn(state.name, state.last_look.checked_at),
                state.promotion.ask_upstream_by,
                state.last_look.wake_at and state.last_look.wake_at - _SWEEP,
            ],
        )
    )


def has_work_left(state: State) -> bool:
    unfinished = (
        state.rollouts.open
        or state.drift.absent_since
        or state.history.last_alert > state.history.alerted_through
    )
    refused = (
        any(block.cause is Cause.REFUSED for block in state.spec.blocks)
        and state.last_look.waiting is Waiting.BLOCKED
    )
    if state.declaration.manages and awaits_verification(state):
        return True
    return bool(
        refused
        or state.last_look.at_the_door
        or unfinished
        or state.last_look.unknown
        or state.last_look.busy_since
        or state.last_look.parts_busy_since
        or state.parts.pending
        or state.serving.brake
    )


def uses_of(state: State, installation: str) -> dict[str, str]:
    declaration, name = state.declaration, state.name
    outline = declaration.outline
    used = {key for key in state.last_look.fingerprints if ResourceKey(key).kind in ("config", "model")}
    used |= {resource_key("component", one) for one in (*state.serving.components, *outline.components)}
    for part in PARTS:
        used |= part.uses(outline.items_of(part), state.parts.memory_of(part))
    uses = dict.fromkeys(sorted(used), f"{name} uses it")
    for good in state.serving.combinations[:_GOOD_REVISIONS_SPARED] if state.spec.declared else ():
        uses |= dict.fromkeys(good.uses, f"revision {good.id} of {name} needs it for a rollback")
    namer = Namer(installation=installation, endpoint=name, user_tags=declaration.tags, salt=state.salt)
    for key, pin in state.spec.pins.models.items():
        uses[resource_key("model", namer.name(key, pin.model))] = f"it is pinned on {name}"
    for model in declaration.others_models:
        uses[resource_key("model", model)] = f"the declaration of {name} names it"
    for record in state.serving.components.values():
        uses |= {resource_key("model", model): f"{name} uses it" for model in record.models}
    for step in state.running.plan.steps if state.running and state.running.plan else ():
        uses |= dict.fromkeys(step.uses, f"a rollout of {name} needs it")
    uses |= {
        resource_key("upstream", one.key): f"{name} comes after it"
        for one in declaration.after
        if not one.stack
    }
    groups = {*state.last_look.groups, *(track.group for track in declaration.tracks.values())}
    return uses | {registry_key(group): f"{name} follows it" for group in groups}


def _daily_turn(name: str, after: datetime) -> datetime:
    """Each endpoint has its own time of day, which spreads the full checks evenly over the sweeps."""
    turn = int(digest(name), 16) % _DAY
    return after + timedelta(seconds=(turn - after.timestamp()) % _DAY or _DAY)
