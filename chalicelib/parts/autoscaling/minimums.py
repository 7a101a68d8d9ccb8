"""Plans the minimums by which a ramp gets its instances from Auto Scaling, and keeps them."""

from chalicelib.core.changes.plan import Refused
from chalicelib.core.resources.kinds import VARIANT
from chalicelib.parts.autoscaling.spec import View
from chalicelib.parts.autoscaling.steps import RaiseMinimum


def at_least(view: View, variant: str, count: int) -> list[RaiseMinimum]:
    key = f"{VARIANT}/{variant}"
    target = view.live.items.get(key)
    if target is None or count <= target.body["MinCapacity"]:
        return []
    if count > target.body["MaxCapacity"]:
        raise Refused(
            "impossible",
            f"Variant {variant} needs {count} instances for this ramp, and its autoscaling allows "
            f"{target.body['MaxCapacity']}. Raise its MaxCapacity, or end the ramp on a smaller share.",
        )
    return [RaiseMinimum(key=key, minimum=count)]
