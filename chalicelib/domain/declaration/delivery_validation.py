"""What the shapes alone cannot say about strategies, verification and promotion."""

from collections.abc import Iterator

from chalicelib.core.documents.unvalidated import block, each_variant, entries
from chalicelib.core.errors import Fault
from chalicelib.core.patterns import fault_in
from chalicelib.core.resources.strategy import LARGEST_SHARE, SMALLEST_SHARE
from chalicelib.core.values import Json
from chalicelib.domain.declaration.gate_validation import gate_faults


def delivery_faults(document: Json) -> Iterator[Fault]:
    yield from _strategy(block(document, "DeploymentConfig"))
    yield from _verify(document, block(block(document, "Policy"), "Verify"))
    yield from gate_faults(document)


def _strategy(strategy: Json) -> Iterator[Fault]:
    if strategy.keys() >= {"BlueGreenUpdatePolicy", "RollingUpdatePolicy"}:
        yield Fault(
            path="DeploymentConfig",
            message="takes a BlueGreenUpdatePolicy or a RollingUpdatePolicy, not both",
        )
    blue_green, rolling = block(strategy, "BlueGreenUpdatePolicy"), block(strategy, "RollingUpdatePolicy")
    routing, at = (
        block(blue_green, "TrafficRoutingConfiguration"),
        "BlueGreenUpdatePolicy.TrafficRoutingConfiguration",
    )
    for kind, field in (("CANARY", "CanarySize"), ("LINEAR", "LinearStepSize")):
        if routing.get("Type") == kind and field not in routing:
            yield Fault(path=f"DeploymentConfig.{at}.{field}", message=f"is required for {kind}")
    for path, pace in ((at, routing), ("RollingUpdatePolicy", rolling)):
        for field, least in SMALLEST_SHARE.items():
            size = block(pace, field)
            share = size.get("Value") if size.get("Type") == "CAPACITY_PERCENT" else None
            if isinstance(share, int) and not least <= share <= LARGEST_SHARE:
                message = f"must be from {max(least, 1)} to {LARGEST_SHARE} percent"
                yield Fault(path=f"DeploymentConfig.{path}.{field}.Value", message=message)
    for path, policy, pace in (
        ("BlueGreenUpdatePolicy", blue_green, routing),
        ("RollingUpdatePolicy", rolling, rolling),
    ):
        waits = [pace.get("WaitIntervalInSeconds"), policy.get("TerminationWaitInSeconds")]
        limit = policy.get("MaximumExecutionTimeoutInSeconds")
        if isinstance(limit, int) and limit <= sum(wait for wait in waits if isinstance(wait, int)):
            path = f"DeploymentConfig.{path}.MaximumExecutionTimeoutInSeconds"
            yield Fault(
                path=path, message="must be longer than the waits, or the update would always time out"
            )


def _verify(document: Json, verify: Json) -> Iterator[Fault]:
    config, names = (
        block(document, "EndpointConfig"),
        [v.get("VariantName") for _, v in each_variant(document)],
    )
    if verify.get("Invoke") and "AsyncInferenceConfig" in config:
        yield Fault(
            path="Policy.Verify.Invoke", message="cannot be used on an asynchronous endpoint; use Alarms"
        )
    for path, entry in entries(verify, "Invoke", "Policy.Verify"):
        if config and "TargetVariant" in entry and entry["TargetVariant"] not in names:
            yield Fault(path=f"{path}.TargetVariant", message="is not a variant")
        if "ExpectMatch" in entry and (error := fault_in(str(entry["ExpectMatch"]))):
            yield Fault(path=f"{path}.ExpectMatch", message=f"is not a regular expression: {error}")
