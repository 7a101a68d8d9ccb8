"""The one rule for what may be started or given traffic.

It is asked when a target is chosen, when a plan is made, and with fresh reads just before each step is sent.
What could not be read is no objection.
"""

from collections.abc import Iterator
from typing import NamedTuple

from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import BaseStep, Move, PutComponent
from chalicelib.core.documents.normal_form import containers
from chalicelib.core.documents.path import ignores
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.slots import Slot, slots_of, sources_in
from chalicelib.core.resources.sources import UNKNOWN_VERSION, Sort, Source, Stored
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.observation import Observation
from chalicelib.domain.state.standing import Bad
from chalicelib.domain.state.state import State

STOPPED = "blocked"
"""The code of the refusal of a plan that does not pass."""


class Entrant(NamedTuple):
    slot: Slot
    starts: bool = True
    """Containers load it."""
    gains: bool = False
    """It gets more of the traffic."""


class Objection(NamedTuple):
    slot: Slot
    why: str
    option: str | None = None
    """The option of `rollout` by which a person can ask for it all the same."""
    bad: bool = False

    def with_way_out(self, endpoint: str) -> str:
        way = f" To load it all the same: sagekeeper rollout {endpoint} {self.option}" if self.option else ""
        return f"{self.why.rstrip('.')}.{way}"


def objection(state: State, seen: Observation, scope: Scope, entrant: Entrant) -> Objection | None:
    slot, starts, gains = entrant
    name = describe_model(slot.build)
    weights_asked_for = scope.weights and not scope.going_back
    if (fate := seen.withdrawn(slot.package)) and (starts or not weights_asked_for):
        return Objection(slot, f"{name} {fate}")
    here = any(one.origin == slot.origin for one in state.loaded_on.get(slot.host, ()))
    if bad := state.standing.of(slot.origin):
        # One that is there already must not keep its siblings from going back, nor hold them up once it is drained.
        drained = all(one.host != slot.host for one in state.answering)
        if gains or not (here and (scope.going_back or drained)):
            return Objection(slot, bad.in_words(serving=here and not drained), "--retry", bad=True)
    if not starts:
        return None
    if _has_no_specification(slot, seen):
        return Objection(slot, f"{name} has no inference specification to load yet")
    if not (scope.restart or slot.origin in scope.named):
        for source, stored in changed_sources(state, seen, slot, going_back=scope.going_back):
            option = ("--restart" if here else "--retry") if stored.version else None
            approved = f"{name} was approved" if slot.package else "it was approved"
            return Objection(slot, f"{_what_happened(source, stored)} since {approved}", option)
        if not (here or scope.going_back) and (twin := _bad_twin(state, seen, slot)):
            return Objection(
                slot, f"{name} loads the same bytes as {twin.name}, and {twin.in_words()}", "--retry"
            )
    return None


def entrants(state: State, target: Revision, step: BaseStep) -> Iterator[Entrant]:
    """What the step loads anew, and beside that what is loaded already on the hosts that it concerns."""
    content = (
        step.loads.content
        if isinstance(step, Move)
        else step.loads
        if isinstance(step, PutComponent)
        else None
    )
    new = list(slots_of(content, target.slot_keys, target.versions)) if content else []
    others = dict.fromkeys((*step.starts, *step.feeds)).keys() - {slot.host for slot in new}
    for slot in (*new, *(slot for host in sorted(others) for slot in state.loaded_on.get(host, ()))):
        if slot.build and (slot.host in step.starts or slot.host in step.feeds):
            yield Entrant(slot, starts=slot.host in step.starts, gains=slot.host in step.feeds)


def objection_to(
    state: State, seen: Observation, scope: Scope, target: Revision, step: BaseStep
) -> Objection | None:
    return next(
        filter(None, (objection(state, seen, scope, one) for one in entrants(state, target, step))), None
    )


def changed_sources(
    state: State, seen: Observation, slot: Slot, *, going_back: bool
) -> Iterator[tuple[Source, Stored]]:
    """A new build that is missing is left to AWS, whose reason says more. A way back has no time for that."""
    approved = state.standing.approved.get(slot.origin, {})
    for source in sources_in(slot.build, seen.packages):
        stored = seen.stored(source)
        if stored is None or stored.unwatched:
            continue
        if not going_back and ignores(state.declaration.ignored, f"{place_of(slot)}.{source.noun}"):
            continue
        version = approved.get(source.key) or version_when_approved(seen, slot, stored)
        if stored.version != version or (going_back and not (stored.version or stored.place_is_gone)):
            yield source, stored


def version_when_approved(seen: Observation, slot: Slot, stored: Stored) -> str | None:
    """For a source that is read for the first time. What was written after its package's last edit is not that."""
    package = seen.packages.get(slot.package or "")
    later = package and package.modified and stored.written and stored.written > package.modified
    return UNKNOWN_VERSION if later else stored.version


def place_of(slot: Slot) -> str:
    """Where findings about its build are."""
    return slot.path if slot.has_own_container else f"Models.{slot.key}"


def _bad_twin(state: State, seen: Observation, slot: Slot) -> Bad | None:
    """A bad build that had this one's artifacts and images, under another name. A rejection is of one version alone."""
    sources = [one for one in sources_in(slot.build, seen.packages) if one.sort is not Sort.PACKAGE]
    read = {one: stored.version for one in sources if (stored := seen.stored(one)) and stored.version}
    if all(one.sort is Sort.IMAGE for one in read):
        return None
    approved = state.standing.approved
    return next(
        (
            bad
            for bad in state.standing.bad
            if bad.everywhere
            and all(approved.get(bad.origin or "", {}).get(one.key) == read.get(one) for one in sources)
        ),
        None,
    )


def _has_no_specification(slot: Slot, seen: Observation) -> bool:
    package = seen.packages.get(slot.package or "")
    if package is None or package.created is None:
        return False
    return any(
        "ModelPackageName" in one
        and not (spec := package.specification_for(one)).image
        and not spec.model_data
        for one in containers(slot.build or {})
    )


def _what_happened(source: Source, stored: Stored) -> str:
    if source.sort is Sort.IMAGE:
        return f"the tag {source.address} was {'moved' if stored.version else 'deleted'}"
    return f"the {source.noun.lower()} {source.address} {'was rewritten' if stored.version else 'is gone'}"
