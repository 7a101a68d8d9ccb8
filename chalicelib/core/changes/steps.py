"""The steps that a plan is made of. Each can be repeated without harm."""

from datetime import datetime
from typing import ClassVar, Literal

from chalicelib.core.changes.evidence import Limits
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.packages import describe_model
from chalicelib.core.resources.serving_record import ServingRecord
from chalicelib.core.resources.traffic import Capacity, split_in_words
from chalicelib.core.values import Json, Value
from chalicelib.core.words import counted


class BaseStep(Value):
    action: str
    always: bool = False
    """Runs even after the rollout has failed or stood down."""
    restores: bool = False
    """Puts back what an earlier step displaced, so it runs even if management has ended meanwhile."""

    part: str | None = None
    """If set, its failure is a finding under this path, and the rollout goes on."""

    starts: tuple[str, ...] = ()
    """The variants and components on which it starts containers. The door is asked about their builds."""
    feeds: tuple[str, ...] = ()
    """The variants to which it gives more of the traffic."""

    swaps: ClassVar[bool] = False
    """Whether it loads models onto new instances."""
    shifts: ClassVar[bool] = False
    """Whether it moves traffic or capacity without loading anything."""
    verifies: ClassVar[bool] = False
    """Whether its failure sends the rollout back."""

    @property
    def uses(self) -> list[str]:
        """The resources that clean-up must spare for its sake."""
        return []

    @property
    def counts(self) -> dict[str, int]:
        """The instances or copies that it has a variant or component run at least, without loading another build."""
        return {}


class CreateModel(BaseStep):
    action: Literal["create_model"] = "create_model"
    name: str
    body: Json
    tags: dict[str, str]
    put_back: bool = False

    @property
    def uses(self) -> list[str]:
        return [resource_key("model", self.name)]

    def __str__(self) -> str:
        verb = "Put back the deleted" if self.put_back else "Create"
        return f"{verb} model {self.name} ({describe_model(self.body)})"


class CreateConfig(BaseStep):
    action: Literal["create_config"] = "create_config"
    name: str
    body: Json
    tags: dict[str, str]
    put_back: bool = False

    @property
    def uses(self) -> list[str]:
        return [resource_key("config", self.name)]

    def __str__(self) -> str:
        return f"{'Put back the deleted' if self.put_back else 'Create'} config {self.name}"


class DeleteCopy(BaseStep):
    action: Literal["delete_copy"] = "delete_copy"
    always: bool = True
    name: str

    def __str__(self) -> str:
        return f"Delete the temporary config {self.name}"


class Move(BaseStep):
    loads: ServingRecord

    swaps: ClassVar[bool] = True

    @property
    def uses(self) -> list[str]:
        models = [resource_key("model", name) for name in self.loads.models]
        return [resource_key("config", self.loads.config_name), *models]


class CreateEndpoint(Move):
    action: Literal["create_endpoint"] = "create_endpoint"
    tags: dict[str, str]

    def __str__(self) -> str:
        return f"Create the endpoint on config {self.loads.config_name}"


class DeleteFailedEndpoint(BaseStep):
    action: Literal["delete_failed_endpoint"] = "delete_failed_endpoint"
    created: datetime

    def __str__(self) -> str:
        return "Delete the endpoint whose first creation failed"


class Guard(Value):
    """What we add to an update, and leave out if AWS will not take it."""

    strategy: Json
    brake: str
    subjects: tuple[str, ...] = ()
    """The variants whose new fleet is judged against the old."""
    metrics: Limits = Limits()


class UpdateEndpoint(Move):
    action: Literal["update_endpoint"] = "update_endpoint"
    from_config: str
    carried_from: str | None
    """A fingerprint of the live weights and counts that went into the new config. If they move, it is out of date."""
    retain: bool = False
    not_retained: tuple[str, ...] = ()
    strategy: Json | None = None
    displaces: Json | None = None
    guard: Guard | None = None
    owners: dict[str, datetime] = {}
    """When the owner's config was created, by name. If that changes, or one of its models, we stand down."""
    owners_models: dict[str, datetime] = {}

    def __str__(self) -> str:
        return f"Move the endpoint to config {self.loads.config_name}"


NOTHING_TO_DO = "It has enough."
"""The note of a step that was only to add instances, and did not have to."""


class SetInPlace(BaseStep):
    """AWS takes any number of weights in one call, but the capacity of only one variant."""

    action: Literal["set_in_place"] = "set_in_place"
    weights: dict[str, float] = {}
    shadows: tuple[str, ...] = ()
    variant: str | None = None
    capacities: dict[Capacity, int] = {}
    expects: dict[str, float] = {}
    on_config: str | None = None
    """A ramp's call is made only while the endpoint has those weights and this config."""
    only_up: bool = False
    """A variant that has as many or more keeps them."""

    shifts: ClassVar[bool] = True

    @property
    def counts(self) -> dict[str, int]:
        return {self.variant: max(self.capacities.values())} if self.variant and self.capacities else {}

    @property
    def split(self) -> str:
        return split_in_words(self.weights, self.shadows)

    def __str__(self) -> str:
        parts = [f"the traffic to {self.split}"] if self.weights else []
        least = "at least " if self.only_up else ""
        parts += [
            f"variant {self.variant} to {least}{n} {_UNITS[kind]}" for kind, n in self.capacities.items()
        ]
        return f"Set {' and '.join(parts)}, in place"


class Retag(BaseStep):
    action: Literal["retag"] = "retag"
    arn: str
    add: dict[str, str]
    remove: tuple[str, ...]

    def __str__(self) -> str:
        return f"Update the tags of {self.arn.rpartition(':')[2]}"


class Invoke(BaseStep):
    action: Literal["invoke"] = "invoke"
    request: Json
    expect: str | None
    if_it_has_capacity: bool

    verifies: ClassVar[bool] = True

    @property
    def subjects(self) -> tuple[str, ...]:
        return (self.request.get("InferenceComponentName") or self.request["TargetVariant"],)

    @property
    def whom(self) -> str:
        component, variant = self.request.get("InferenceComponentName"), self.request.get("TargetVariant")
        return f"component {component}" if component else f"variant {variant}"

    def __str__(self) -> str:
        return f"Invoke {self.whom}" + (" and check its answer" if self.expect else "")


class Watch(BaseStep):
    seconds: int
    alarms: tuple[str, ...]
    metrics: Limits | None = None

    verifies: ClassVar[bool] = True


class Bake(Watch):
    action: Literal["bake"] = "bake"
    subjects: tuple[str, ...] = ()
    """The variants or components that have changed."""

    def __str__(self) -> str:
        watched = ", ".join([*self.alarms, "errors and latency"] if self.metrics else self.alarms)
        return f"Bake for {self.seconds} seconds" + (f", watching {watched}" if watched else "")


class Trial(Watch):
    """The judging that nobody has to declare. It never waits for a person."""

    action: Literal["judge_traffic"] = "judge_traffic"
    metrics: Limits = Limits(lenient=True)
    subjects: tuple[str, ...]

    def __str__(self) -> str:
        named = (
            ", ".join(self.subjects) if len(self.subjects) <= _MOST_NAMED else f"{len(self.subjects)} models"
        )
        return f"Judge the errors and latency of {named}"


_MOST_NAMED = 5


class JudgeShare(Watch):
    action: Literal["judge"] = "judge"
    metrics: Limits
    variant: str
    percent: float
    weights: dict[str, float]

    def __str__(self) -> str:
        return f"Judge variant {self.variant} at {self.percent:g}% for {self.seconds} seconds"


class AwaitInstances(BaseStep):
    action: Literal["await_instances"] = "await_instances"
    variant: str
    count: int

    def __str__(self) -> str:
        return f"Wait until variant {self.variant} has {self.count} instance(s)"


_UNITS = {
    Capacity.INSTANCES: "instance(s)",
    Capacity.MAX_CONCURRENCY: "max concurrency",
    Capacity.PROVISIONED: "provisioned concurrency",
}


class PutComponent(BaseStep):
    action: Literal["put_component"] = "put_component"
    name: str
    loads: Content
    exists: bool
    copies: int | None
    """For a new component, or a new count for one that exists."""
    strategy: Json | None = None
    tags: dict[str, str]

    swaps: ClassVar[bool] = True

    @property
    def uses(self) -> list[str]:
        return [resource_key("model", name) for name in self.loads.models]

    def __str__(self) -> str:
        return f"{'Update' if self.exists else 'Create'} component {self.name}"


class SetCopies(BaseStep):
    action: Literal["set_copies"] = "set_copies"
    name: str
    copies: int

    shifts: ClassVar[bool] = True

    @property
    def counts(self) -> dict[str, int]:
        return {self.name: self.copies}

    def __str__(self) -> str:
        return f"Set component {self.name} to {counted(self.copies, 'copy', 'copies')}, in place"


class DeleteComponent(BaseStep):
    action: Literal["delete_component"] = "delete_component"
    name: str
    failed: bool = False

    shifts: ClassVar[bool] = True

    def __str__(self) -> str:
        return f"Delete {'the failed ' * self.failed}component {self.name}"


STEPS: tuple[type[BaseStep], ...] = (
    CreateModel,
    CreateConfig,
    DeleteCopy,
    CreateEndpoint,
    DeleteFailedEndpoint,
    UpdateEndpoint,
    SetInPlace,
    Retag,
    Invoke,
    Bake,
    Trial,
    JudgeShare,
    AwaitInstances,
    PutComponent,
    SetCopies,
    DeleteComponent,
)
