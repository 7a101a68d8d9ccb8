"""The changes that a person agrees to by confirming a plan."""

from chalicelib.core.changes.plan import Plan
from chalicelib.core.resources.traffic import variant_path, weights
from chalicelib.core.values import digest
from chalicelib.domain.declaration.revision import NOTHING, Revision
from chalicelib.domain.situation import Situation


def marks_of_changes(situation: Situation, target: Revision | None, plan: Plan) -> list[str]:
    """One for each, but for the counts that a scaler moves."""
    config = (target or NOTHING).config
    scaled = {
        variant_path(config, *place) for place in situation.self_moving if place.variant in weights(config)
    }
    return sorted(digest(one.model_dump(mode="json")) for one in plan.changes if one.path not in scaled)
