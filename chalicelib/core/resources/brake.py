"""The alarm of ours by which an update can be stopped, and how it is told from what the user declared."""

from chalicelib.core.resources.strategy import alarms_of
from chalicelib.core.values import Json

BRAKES = "sagekeeper-brake"
_ON_OURS, _ON_THEIRS = "default", "added"
_ALARMS = "AutoRollbackConfiguration"


def brake_name(installation: str, endpoint: str, *, on_our_strategy: bool) -> str:
    """AWS remembers the last strategy, so the name says whose that was."""
    return f"{BRAKES}/{installation}/{endpoint}/{_ON_OURS if on_our_strategy else _ON_THEIRS}"


def with_brake(strategy: Json, name: str) -> Json:
    return strategy | {_ALARMS: {"Alarms": [{"AlarmName": one} for one in (*alarms_of(strategy), name)]}}


def without_ours(strategy: Json) -> Json | None:
    """What the user sent, or would have."""
    brakes = [name for name in alarms_of(strategy) if name.startswith(f"{BRAKES}/")]
    if not brakes:
        return strategy or None
    if brakes[0].endswith(f"/{_ON_OURS}"):
        return None
    theirs = [one for one in strategy[_ALARMS]["Alarms"] if one.get("AlarmName") not in brakes]
    rest = {field: value for field, value in strategy.items() if field != _ALARMS}
    return rest | {_ALARMS: {"Alarms": theirs}} if theirs else rest
