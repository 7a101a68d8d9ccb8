"""What an endpoint really loaded, kept apart from what its config and models say now."""

import hashlib
from collections import Counter
from dataclasses import dataclass

from sagekeeper.sandbox.aws.sagemaker.config_rules import instance_types, model_names
from sagekeeper.sandbox.aws.sagemaker.conventions import pick, resource_arn
from sagekeeper.sandbox.aws.sagemaker.models import Loaded, Models
from sagekeeper.sandbox.aws.sagemaker.stages import Stage
from sagekeeper.sandbox.aws.wire import Json


@dataclass(frozen=True)
class Sizing:
    weight: float
    count: int | None
    serverless: Json | None


@dataclass
class Variant:
    spec: Json
    containers: list[Loaded]
    current: Sizing
    desired: Sizing
    resolved_at: float
    credit: float = 0
    """How far the variant is behind its share of invocations."""

    @property
    def name(self) -> str:
        return str(self.spec["VariantName"])

    def summary(self) -> Json:
        images = [
            deployed_image(loaded.image, loaded.digest, self.resolved_at)
            for loaded in self.containers
            if loaded.image
        ]
        summary = {
            "DeployedImages": images or None,
            "CurrentWeight": self.current.weight,
            "DesiredWeight": self.desired.weight,
            "CurrentInstanceCount": self.current.count or 0,
            "DesiredInstanceCount": self.desired.count,
            "CurrentServerlessConfig": self.current.serverless,
            "DesiredServerlessConfig": self.desired.serverless if self.desired != self.current else None,
        }
        if "InstancePools" in self.spec:
            pool = {"InstanceType": instance_types(self.spec)[0], "CurrentInstanceCount": self.current.count}
            summary["InstancePools"] = [pool]
        copied = ("VariantName", "ManagedInstanceScaling", "RoutingConfig", "AcceleratorPartitionLayouts")
        return pick(self.spec, *copied) | pick(summary, *summary)


@dataclass
class Fleet:
    config: Json
    production: list[Variant]
    shadows: list[Variant]

    @classmethod
    def load(cls, config: Json, models: Models, now: float) -> "Fleet":
        def load_variant(spec: Json) -> Variant:
            loaded = {name: models.load(name) for name in model_names(spec)}
            preferred = min(spec.get("InstancePools", [{}]), key=lambda pool: pool.get("Priority", 0))
            containers = loaded.get(preferred.get("ModelNameOverride", spec.get("ModelName", "")), [])
            count, serverless = spec.get("InitialInstanceCount"), spec.get("ServerlessConfig")
            sizing = Sizing(spec.get("InitialVariantWeight", 1.0), count, serverless)
            return Variant(spec, containers, sizing, sizing, now)

        production, shadows = config["ProductionVariants"], config.get("ShadowProductionVariants", [])
        return cls(config, list(map(load_variant, production)), list(map(load_variant, shadows)))

    @property
    def config_name(self) -> str:
        return str(self.config["EndpointConfigName"])

    @property
    def variants(self) -> dict[str, Variant]:
        return {variant.name: variant for variant in self.production + self.shadows}

    @property
    def serverless(self) -> bool:
        return self.production[0].current.serverless is not None

    @property
    def asynchronous(self) -> bool:
        return "AsyncInferenceConfig" in self.config

    @property
    def hosts_components(self) -> bool:
        return any("ModelName" not in variant.spec for variant in self.production)

    @property
    def ignores_guardrails(self) -> bool:
        """With Marketplace containers or Inf1, AWS swaps the fleet at once and does not say so."""
        return any(
            any(container.marketplace for container in variant.containers)
            or any(kind.startswith("ml.inf1.") for kind in instance_types(variant.spec))
            for variant in self.variants.values()
        )

    @property
    def unhealthy(self) -> list[str]:
        return [name for name, variant in self.variants.items() if any(c.broken for c in variant.containers)]

    @property
    def largest_count(self) -> int:
        return max(variant.desired.count or 0 for variant in self.production)

    def instances(self) -> Counter[str]:
        used: Counter[str] = Counter()
        for variant in self.variants.values():
            for kind in instance_types(variant.spec)[:1]:
                used[kind] += max(variant.current.count or 0, variant.desired.count or 0)
        return used


@dataclass
class Endpoint:
    name: str
    config_name: str
    status: str
    created_at: float
    modified_at: float
    fleet: Fleet | None = None
    pending: Fleet | None = None
    stage: Stage | None = None
    """How far a guarded update has come with the pending fleet."""
    stage_started_at: float = 0
    stranded: Fleet | None = None
    """The part of a new fleet that a failed rollback left serving."""
    failure: str | None = None
    strategy: Json | None = None
    shown_strategy: Json | None = None
    """The strategy with what AWS filled in, which changes nothing of how the update goes."""
    moves: int = 0
    """Counts changes of status, so that a timer can tell that it has been overtaken."""
    invocations: int = 0
    capture_stopped: bool = False

    @property
    def arn(self) -> str:
        return resource_arn("endpoint", self.name)


def deployed_image(image: str, digest: str | None, at: float) -> Json:
    repository = image.rpartition(":")[0] if ":" in image.rpartition("/")[2] else image
    digest = digest or f"sha256:{hashlib.sha256(image.encode()).hexdigest()}"
    resolved = image if "@" in image else f"{repository}@{digest}"
    return {"SpecifiedImage": image, "ResolvedImage": resolved, "ResolutionTime": at}
