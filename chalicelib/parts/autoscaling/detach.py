"""Takes autoscaling out of the way of the steps that AWS would refuse with it, and puts it back."""

from collections.abc import Iterator

from chalicelib.core.changes.plan import Plan, Refused
from chalicelib.core.changes.steps import BaseStep, DeleteComponent, PutComponent, UpdateEndpoint
from chalicelib.core.resources.kinds import COMPONENT, VARIANT
from chalicelib.core.resources.traffic import hardware
from chalicelib.core.values import Json
from chalicelib.parts.autoscaling.spec import View, dimension_for, entry_of, in_words, split
from chalicelib.parts.autoscaling.steps import DetachScaling, RestoreScaling


def around(view: View, plan: Plan) -> Plan:
    """The plan, with scaling detached just before the first step that needs that, and restored after the last."""
    needs = {index: dict(_in_the_way(view, step)) for index, step in enumerate(plan.steps)}
    places = [index for index, keys in needs.items() if keys]
    ends = {key: gone for keys in needs.values() for key, gone in keys.items()}
    if not ends:
        return plan
    dropping = tuple(key for key, gone in ends.items() if gone or entry_of(key) in view.removed)
    _check_restorable(view.config, [key for key in ends if key not in dropping])
    # A config-led heal moves twice, and AWS would ask again the second time.
    last = max([places[-1], *(i for i, step in enumerate(plan.steps) if isinstance(step, UpdateEndpoint))])
    steps = (
        *plan.steps[: places[0]],
        DetachScaling(keys=tuple(ends)),
        *plan.steps[places[0] : last + 1],
        RestoreScaling(keys=tuple(ends), dropping=dropping),
        *plan.steps[last + 1 :],
    )
    return plan.but(steps=steps, notes=(*plan.notes, *(_note(key, key in dropping) for key in ends)))


def _in_the_way(view: View, step: BaseStep) -> Iterator[tuple[str, bool]]:
    """Each key that must be detached for this step, and whether what it scales is gone afterwards."""
    demanded = view.must_detach
    for key, live in {**view.live.items, **view.memory.detached}.items():
        kind, name = split(key)
        if kind == COMPONENT and isinstance(step, DeleteComponent | PutComponent) and step.name == name:
            if isinstance(step, DeleteComponent) or key in demanded:
                yield key, isinstance(step, DeleteComponent) and not step.failed
        elif kind == VARIANT and isinstance(step, UpdateEndpoint) and step.loads.content:
            new, old = step.loads.content.config, view.served_config
            gone = dimension_for(key, new) != live.dimension
            if gone or key in demanded or (old and hardware(old).get(name) != hardware(new)[name]):
                yield key, gone


def _check_restorable(config: Json, keys: list[str]) -> None:
    for kind, name in map(split, keys):
        types = hardware(config).get(name, ()) if kind == VARIANT else ()
        if burstable := next(
            (one for one in types if one and one.startswith("ml.t") and one[4].isdigit()), None
        ):
            message = f"Variant {name} is autoscaled, and AWS cannot autoscale {burstable}."
            raise Refused("impossible", f"{message} Choose another type, or remove its autoscaling first.")


def _note(key: str, dropped: bool) -> str:
    if dropped:
        return (
            f"The autoscaling of {in_words(key)} ends with this rollout, and comes back only if that fails."
        )
    return (
        f"The {in_words(key)} does not scale during the update. Its autoscaling is saved and restored whole."
    )
