"""Works out which call would explain a finding. Where that cannot be told, nobody is named."""

from datetime import datetime, timedelta

from chalicelib.core.changes.authors import Facts, subject
from chalicelib.core.changes.finding import Finding, Kind
from chalicelib.core.documents.normal_form import COMPONENTS, rounded
from chalicelib.core.resources.endpoint import Endpoint, Resource
from chalicelib.core.resources.traffic import WEIGHT, Capacity
from chalicelib.domain.situation import Situation
from chalicelib.domain.state.provenance import WantedCall

Calls = dict[str, str | None]

MOVES: Calls = {"UpdateEndpoint": None, "CreateEndpoint": None}
IN_PLACE = "UpdateEndpointWeightsAndCapacities"
COMPONENT_MOVES: Calls = {"UpdateInferenceComponent": None, "CreateInferenceComponent": None}

SUSPECTED_FAILURE = "suspected failure"
"""In place of a finding's key, for a failure that is a finding only if somebody had sent an update."""

_SCALING_ITEMS = {
    "Policies": ("ScalingPolicy", "policyName"),
    "ScheduledActions": ("ScheduledAction", "scheduledActionName"),
}
_SCALING_SETTINGS = {
    "MinCapacity": "minCapacity",
    "MaxCapacity": "maxCapacity",
    "SuspendedState": "suspendedState",
}

_CLOCKS_DIFFER = timedelta(seconds=2)
_REMEMBERED = timedelta(days=90)


def lead_for(situation: Situation, finding: Finding) -> WantedCall | None:
    lead = _lead(situation, finding)
    return lead and lead.but(finding=finding.key, message=finding.message)


def since_last_look(
    situation: Situation, about: str, calls: Calls, facts: Facts | None = None
) -> WantedCall | None:
    since, at = situation.state.provenance.judged_at, situation.seen.at
    if since is None:
        return None
    # CloudTrail gives whole seconds.
    since = since.replace(microsecond=0)
    return WantedCall(subject=about, calls=calls, facts=facts or {}, since=since, until=at, seen_at=at)


def on_endpoint(situation: Situation, calls: Calls) -> WantedCall | None:
    endpoint = situation.seen.endpoint
    return since_last_look(
        situation, subject("endpoint", situation.state.name), calls, _live(endpoint) if endpoint else None
    )


def package_in(situation: Situation, finding: Finding) -> str | None:
    """The version that a `rejected_version` finding is about."""
    words = finding.message.lower().replace(",", " ").split()
    lost = filter(situation.seen.lost_approval, situation.seen.packages)
    return next((arn for arn in lost if arn.lower().partition("/")[2] in words), None)


def _lead(situation: Situation, finding: Finding) -> WantedCall | None:
    seen, (block, _, rest) = situation.seen, finding.path.partition(".")
    match finding.kind:
        case Kind.STALE_CONFIG:
            config = seen.configs.get(situation.config_name or "")
            return _creation("config", "CreateEndpointConfig", config, seen.at)
        case Kind.STALE_MODEL:
            named = [one for name, one in seen.models.items() if finding.message.startswith(f"Model {name} ")]
            return _creation("model", "CreateModel", next(iter(named), None), seen.at)
        case Kind.MISSING_CONFIG:
            return since_last_look(
                situation, subject("config", finding.expected), {"DeleteEndpointConfig": None}
            )
        case Kind.MISSING_MODEL:
            return since_last_look(situation, subject("model", finding.expected), {"DeleteModel": None})
        case Kind.MISSING_ENDPOINT if block == "Endpoint":
            return on_endpoint(situation, {"DeleteEndpoint": None})
        case Kind.REJECTED_VERSION if (arn := package_in(situation, finding)) and (now := seen.packages[arn]):
            status = "modelApprovalStatus"
            facts: Facts = {status: now.approval or ""}
            return since_last_look(situation, subject("package", arn), {"UpdateModelPackage": status}, facts)
        case Kind.FAILED_UPDATE if finding.expected:
            lead = on_endpoint(situation, {"UpdateEndpoint": None})
            return lead and lead.but(facts={"endpointConfigName": finding.expected})
        case Kind.CHANGED | Kind.MISSING_ENDPOINT:
            return _of_change(situation, finding, block, rest)
    return None


def _of_change(situation: Situation, finding: Finding, block: str, rest: str) -> WantedCall | None:
    name = rest.partition(".")[0]
    if block == COMPONENTS:
        counts: Calls = {"UpdateInferenceComponentRuntimeConfig": None} if "RuntimeConfig" in rest else {}
        calls: Calls = (
            COMPONENT_MOVES | counts
            if name in situation.seen.components
            else {"DeleteInferenceComponent": None}
        )
        return since_last_look(situation, subject("component", name), calls)
    if block.startswith("AutoScaling["):
        return _of_scaling(situation, finding, _named_in(block), rest)
    if block == "Models" and (host := _component_with(situation, finding)):
        return since_last_look(situation, subject("component", host), COMPONENT_MOVES)
    if block not in ("EndpointConfig", "EndpointConfigName", "Models"):
        return None
    if rest.endswith(WEIGHT):
        return on_endpoint(situation, MOVES | {IN_PLACE: "weights"})
    if rest.endswith(tuple(Capacity)):
        return on_endpoint(situation, MOVES | {IN_PLACE: f"count {_named_in(rest)}"})
    return on_endpoint(situation, MOVES)


def _component_with(situation: Situation, finding: Finding) -> str | None:
    """The component that a finding about a model was found on, since its path names only the model."""
    applied, since = situation.state.applied, situation.state.provenance.judged_at
    if applied is None or since is None:
        return None
    for name, live in situation.seen.components.items():
        if name in applied.components and live.modified >= since - _CLOCKS_DIFFER:
            unlike = situation.unlike_served(situation.expected_component(applied, name))
            if finding.message in map(str, unlike):
                return name
    return None


def _of_scaling(situation: Situation, finding: Finding, host: str, path: str) -> WantedCall | None:
    """Tags and a policy's alarms are changed by calls that are not followed."""
    variant = f"endpoint/{situation.state.name}/variant/{host}"
    about = subject(
        "scaling", f"inference-component/{host}" if host in situation.seen.components else variant
    )
    calls: Calls = {"DeregisterScalableTarget": None}
    field = path.partition(".")[0].partition("[")[0]
    if field in _SCALING_ITEMS and not path.endswith(".AlarmNames"):
        noun, fact = _SCALING_ITEMS[field]
        calls |= {f"Put{noun}": fact, f"Delete{noun}": fact}
        return since_last_look(situation, about, calls, {fact: _named_in(path)})
    if fact := _SCALING_SETTINGS.get(field, ""):
        live: Facts = {fact: finding.actual} if field.endswith("Capacity") else {}
        return since_last_look(situation, about, calls | {"RegisterScalableTarget": fact}, live)
    return None if path else since_last_look(situation, about, calls)


def _named_in(path: str) -> str:
    return path.partition("[")[2].partition("]")[0]


def _creation(kind: str, call: str, made: Resource | None, at: datetime) -> WantedCall | None:
    """A creation time singles out the call, however long ago it was."""
    if made is None or at - made.created > _REMEMBERED:
        return None
    return WantedCall(
        subject=subject(kind, made.name),
        calls={call: None},
        since=made.created - _CLOCKS_DIFFER,
        until=made.created + _CLOCKS_DIFFER,
        seen_at=at,
    )


def _live(endpoint: Endpoint) -> Facts:
    facts: Facts = {"endpointConfigName": endpoint.config}
    for variant in endpoint.variants:
        facts[f"weight {variant.name}"] = rounded(variant.weight)
        facts[f"count {variant.name}"] = variant.capacities.get(Capacity.INSTANCES, "serverless")
    return facts
