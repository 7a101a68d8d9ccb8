"""Chooses the deployment strategy that goes with an update, and knows what AWS makes of it."""

from chalicelib.core.changes.plan import Refused
from chalicelib.core.changes.rollout import Scope
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.endpoint import Endpoint
from chalicelib.core.resources.packages import package_of, version_number
from chalicelib.core.resources.strategy import alarms_of, in_batches, objection_to, pace_of
from chalicelib.core.resources.traffic import hardware, with_values
from chalicelib.core.values import Json, Value
from chalicelib.domain.planning import load
from chalicelib.domain.situation import Situation


class Choice(Value):
    strategy: Json | None = None
    displaces: Json | None = None
    """The user's own strategy, where this is not it. Every update overwrites AWS's memory of that."""
    notes: tuple[str, ...] = ()


def choose(situation: Situation, endpoint: Endpoint, new: Content, scope: Scope) -> Choice:
    declared, aside = situation.state.declaration.strategy, situation.state.serving.strategy_aside
    last = aside.own if aside and aside.sent == endpoint.strategy else endpoint.strategy
    own = last if declared is None else declared
    if scope.going_back and (batches := _batches(situation, endpoint, new)):
        note = "A second fleet does not fit, so it goes back in batches."
        return Choice(strategy=batches, displaces=own or {}, notes=(note,))
    if not own:
        return Choice()
    if scope.going_back:
        quick = without_waits(own)
        quick = None if quick is None or objection_to(quick, endpoint.weights.keys(), new.config) else quick
        return Choice(
            strategy=quick, displaces=own, notes=("A rollback does not wait for the deployment strategy.",)
        )
    if objection := objection_to(own, endpoint.weights.keys(), new.config):
        if declared:
            raise Refused("strategy", f"AWS would refuse the DeploymentConfig: {objection}.")
        return Choice(
            displaces=own, notes=(f"Traffic moves all at once, and not by the last strategy: {objection}.",)
        )
    if why := excluded(new):
        return Choice(
            strategy=own, notes=(f"AWS will silently move all traffic at once, with no baking: {why}.",)
        )
    return Choice(strategy=own, notes=(f"Traffic moves {in_words(own)}.",))


def _batches(situation: Situation, endpoint: Endpoint, new: Content) -> Json | None:
    count = sum(load.instances(endpoint).values())
    strategy = in_batches(count, situation.halvings, "INSTANCE_COUNT")
    return (
        None if strategy is None or objection_to(strategy, endpoint.weights.keys(), new.config) else strategy
    )


def warnings(situation: Situation) -> tuple[str, ...]:
    """A declared strategy is not sent until the next update, which may be an approval that nobody watches."""
    declaration = situation.state.declaration
    if not declaration.strategy or declaration.config_led:
        return ()
    live = situation.seen.endpoint.capacities if situation.seen.endpoint else {}
    config = with_values(
        declaration.config, {}, {place: live[place] for place in situation.self_moving & live.keys()}
    )
    objection = objection_to(declaration.strategy, hardware(config).keys(), config)
    return (f"AWS would refuse the DeploymentConfig at the next update: {objection}.",) if objection else ()


def without_waits(strategy: Json) -> Json | None:
    """No waits, and no alarms, since the bad model may be firing them. Rolling stays: it may be all that fits."""
    rolling = strategy.get("RollingUpdatePolicy")
    return rolling and {"RollingUpdatePolicy": rolling | {"WaitIntervalInSeconds": 0}}


def in_words(strategy: Json) -> str:
    pace = pace_of(strategy)
    kind = "rolling" if "RollingUpdatePolicy" in strategy else pace.get("Type", "ALL_AT_ONCE").lower()
    words = (
        "all at once"
        if kind == "all_at_once"
        else f"as a {kind} update that waits {pace['WaitIntervalInSeconds']} seconds a step"
    )
    alarms = alarms_of(strategy)
    return f"{words}, and back if {' or '.join(alarms)} fires" if alarms else words


def excluded(new: Content) -> str | None:
    if any(kind and kind.startswith("ml.inf1.") for kinds in hardware(new.config).values() for kind in kinds):
        return "it has no guardrails for Inf1 instances"
    packages = filter(None, map(package_of, new.models.values()))
    return (
        "it has no guardrails for Marketplace models"
        if any(version_number(p) is None for p in packages)
        else None
    )
