"""Notes on each step which containers it starts and which variants it feeds, and takes the plan to the door."""

from collections import defaultdict
from collections.abc import Iterator

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.changes.steps import BaseStep, DeleteComponent, Move, PutComponent, SetInPlace
from chalicelib.core.resources.component import base_of, copies
from chalicelib.core.resources.slots import sources_in
from chalicelib.core.resources.traffic import gaining, takes_weights, weights
from chalicelib.domain import door
from chalicelib.domain.declaration.revision import Revision
from chalicelib.domain.situation import Situation

_MOST_UNREAD_TOLD = 5


def through_the_door(situation: Situation, target: Revision, scope: Scope, plan: Plan) -> Plan:
    """Raises Refused if it may not pass."""
    state, steps = situation.state, tuple(_noted(situation, plan))
    for step in steps:
        if found := door.objection_to(state, situation.seen, scope, target, step):
            raise Refused(door.STOPPED, _capital(found.with_way_out(state.name)), passing=True)
    unread = dict.fromkeys(
        f"{source.address} could not be checked against what served. {stored.unwatched}"
        for step in (steps if scope.going_back else ())
        for entrant in door.entrants(state, target, step)
        for source in sources_in(entrant.slot.build, situation.seen.packages)
        if entrant.starts and (stored := situation.seen.stored(source)) and stored.unwatched
    )
    return plan.but(steps=steps, notes=(*plan.notes, *list(unread)[:_MOST_UNREAD_TOLD]))


def _noted(situation: Situation, plan: Plan) -> Iterator[BaseStep]:
    endpoint, components = situation.seen.endpoint, situation.seen.components
    live = endpoint.weights if endpoint else {}
    config = situation.served.config if situation.served else {}
    running = {v.name: max(v.capacities.values(), default=0) for v in (endpoint.variants if endpoint else ())}
    running |= {name: copies(one.body) or 0 for name, one in components.items()}
    adapters = defaultdict[str | None, list[str]](list)
    for name, one in components.items():
        adapters[base_of(one.body)].append(name)
    # These are judged by the step that loads them, or go.
    replaced = {step.name for step in plan.steps if isinstance(step, PutComponent | DeleteComponent)}
    replaced |= live.keys() if any(isinstance(step, Move) for step in plan.steps) else set()
    for step in plan.steps:
        own: list[str] = []
        more = [host for host, count in step.counts.items() if count > running.get(host, 0)]
        shares = step.weights if isinstance(step, SetInPlace) else {}
        if isinstance(step, Move) and step.loads.content:
            config = step.loads.content.config
            own, more, shares = list(weights(config)), list(components), weights(config)
        elif isinstance(step, PutComponent):
            own = [step.name]
        beside = [*more, *(adapter for host in (*own, *more) for adapter in adapters[host])]
        starts = dict.fromkeys([*own, *(host for host in beside if host not in replaced)])
        feeds = gaining(config, live, shares) if takes_weights(config) else []
        yield step.but(starts=tuple(starts), feeds=tuple(feeds)) if starts or feeds else step
        live = shares or live


def _capital(words: str) -> str:
    return f"T{words[1:]}" if words.startswith("the ") else words
