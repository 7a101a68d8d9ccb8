"""Reads the body of the faults control, and applies it only if all of it is right."""

from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError

from sagekeeper.sandbox.aws.account import HERE
from sagekeeper.sandbox.aws.catalog import is_operation
from sagekeeper.sandbox.aws.cloud import Cloud
from sagekeeper.sandbox.aws.faults import Armed, ComponentOutcome, Delivery, Effect, Outcome, Refusal
from sagekeeper.sandbox.aws.links import check_loopback
from sagekeeper.sandbox.aws.metrics.answers import Behaviour, Failing
from sagekeeper.sandbox.aws.server_defaults import ServerDefault

Count = Annotated[int, Field(ge=0)]
Status = Literal[
    "InService",
    "Creating",
    "Updating",
    "SystemUpdating",
    "RollingBack",
    "Deleting",
    "Failed",
    "OutOfService",
    "UpdateRollbackFailed",
]
RunStatus = Literal[
    "Pending", "InProgress", "Completed", "CompletedWithViolations", "Failed", "Stopping", "Stopped"
]
GroupArn = Annotated[
    str, Field(pattern=r"^arn:aws:sagemaker:[a-z0-9-]+:[0-9]{12}:model-package-group/[a-zA-Z0-9-]{1,63}$")
]
_SWITCHES = (
    "events",
    "latency_ms",
    "overlap_seed",
    "slack_status",
    "slack_refuses_blocks",
    "slack_error",
    "failed_entries",
    "trail",
    "empty_pages",
    "strict_deregistration",
    "orphan_components",
    "model_monitor",
)


class BadControl(ValueError):
    """The message names the field and the cause."""


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)


class AdvanceBody(Body):
    seconds: float = Field(ge=0, le=366 * 86400, allow_inf_nan=False)


class ClickBody(Body):
    ts: str
    label: str
    user: str


class DefaultBody(Body):
    operation: str
    path: str
    value: Any


class TrafficBody(Body):
    endpoint: str
    per_minute: float = Field(ge=0, le=10_000_000)


class BehaviourBody(Body):
    match: str
    error_rate: float = Field(default=0.001, ge=0, le=1)
    latency_ms: float = Field(default=50, gt=0, le=3_600_000)
    fails_by: Failing = "status"


class UpstreamBody(Body):
    name: str = Field(pattern=r"^[a-zA-Z0-9-]{1,63}$")
    url: Annotated[str, AfterValidator(check_loopback)]


class FaultBody(Body):
    operation: str | None = None
    effect: Literal[Effect, "refuse"] | None = None
    code: str = Field(default="ValidationException", pattern=r"^[A-Za-z][A-Za-z0-9._]*$")
    message: str = "The request was refused."
    server_default: DefaultBody | None = None
    update_outcome: Outcome | None = None
    component_outcome: ComponentOutcome | None = None
    skip: Count = 0
    times: int = Field(default=1, ge=1)
    events: Delivery = "normal"
    latency_ms: int = Field(default=0, ge=0, le=60_000)
    overlap_seed: Count | None = None
    slack_status: int = Field(default=200, ge=0, le=599)
    slack_refuses_blocks: bool = False
    slack_app: Literal[True] | None = None
    slack_error: str | None = None
    failed_entries: Count = 0
    trail: bool = True
    empty_pages: bool = False
    strict_deregistration: bool = False
    orphan_components: bool = False
    model_monitor: bool = True
    schedule_status: dict[str, Literal["Failed", "Pending"]] = {}
    monitoring_run: dict[str, RunStatus] = {}
    capture_stopped: str | None = None
    shared_group: GroupArn | None = None
    upstream: UpstreamBody | None = None
    quota: dict[str, Count] = {}
    endpoint_status: dict[str, Status] = {}
    traffic: TrafficBody | None = None
    behaviour: BehaviourBody | None = None
    system_tags: dict[str, dict[str, str]] = {}


B = TypeVar("B", bound=Body)


def read(kind: type[B], body: object) -> B:
    if not isinstance(body, dict):
        raise BadControl("the body must be a JSON object")
    try:
        return kind.model_validate(body)
    except ValidationError as error:
        causes = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}" for fault in error.errors()]
        raise BadControl(f"{'; '.join(causes)}. The fields are {', '.join(kind.model_fields)}.") from None


def apply_fault(cloud: Cloud, body: object) -> None:
    fault = read(FaultBody, body)
    _check(cloud, fault)
    faults, sagemaker = cloud.account.faults, cloud.sagemaker
    if fault.server_default:
        faults.server_defaults.append(_server_default(fault.server_default))
    if fault.operation and fault.effect:
        armed = faults.operations.setdefault(fault.operation, [])
        refusal = Refusal(fault.code, fault.message)
        armed.append(Armed(refusal if fault.effect == "refuse" else fault.effect, fault.skip, fault.times))
    if fault.update_outcome:
        faults.outcomes.append(Armed(fault.update_outcome, fault.skip, fault.times))
    if fault.component_outcome:
        faults.component_outcomes.append(Armed(fault.component_outcome, fault.skip, fault.times))
    for switch in fault.model_fields_set.intersection(_SWITCHES):
        setattr(faults, switch, getattr(fault, switch))
    faults.quota |= fault.quota
    if fault.traffic:
        faults.traffic[fault.traffic.endpoint.lower()] = fault.traffic.per_minute
        cloud.traffic.watch()
    if fault.behaviour:
        answers = Behaviour(fault.behaviour.error_rate, fault.behaviour.latency_ms, fault.behaviour.fails_by)
        faults.behaviours.append((fault.behaviour.match, answers))
    for name, status in fault.endpoint_status.items():
        if endpoint := sagemaker.endpoints.records.current(name):
            sagemaker.endpoints.force(endpoint, status)
    for arn, tags in fault.system_tags.items():
        sagemaker.tags.put(arn, sagemaker.tags.of(arn) | tags)
    if fault.shared_group:
        sagemaker.groups.share(fault.shared_group)
    if fault.upstream:
        cloud.links.link(fault.upstream.name, fault.upstream.url)
    _disturb_monitoring(cloud, fault)


def _server_default(body: DefaultBody) -> ServerDefault:
    try:
        return ServerDefault.read(body.operation, body.path, body.value)
    except ValueError as error:
        raise BadControl(f"server_default.{error}") from None


def _disturb_monitoring(cloud: Cloud, fault: FaultBody) -> None:
    faults, sagemaker = cloud.account.faults, cloud.sagemaker
    faults.monitoring_run |= {name.lower(): status for name, status in fault.monitoring_run.items()}
    for name, status in fault.schedule_status.items():
        faults.schedule_status[name.lower()] = status
        sagemaker.schedules.announce(name)
        faults.on_clear.append(partial(sagemaker.schedules.announce, name))
    if endpoint := sagemaker.endpoints.records.current(fault.capture_stopped or ""):
        sagemaker.endpoints.stop_capture(endpoint)


def _check(cloud: Cloud, fault: FaultBody) -> None:
    if not fault.model_fields_set:
        raise BadControl(f"the body names no fault. The fields are {', '.join(FaultBody.model_fields)}.")
    if (fault.operation is None) != (fault.effect is None):
        raise BadControl("operation and effect go together: give both")
    if fault.operation is not None and not is_operation(fault.operation):
        raise BadControl(
            f"operation: no simulated service has {fault.operation!r}; spell it as UpdateEndpoint"
        )
    if fault.model_fields_set & {"code", "message"} and fault.effect != "refuse":
        raise BadControl("code and message go with the effect refuse")
    counted = fault.operation or fault.update_outcome or fault.component_outcome
    if fault.model_fields_set & {"skip", "times"} and not counted:
        raise BadControl("skip and times go with operation, update_outcome or component_outcome")
    if fault.shared_group and fault.shared_group.split(":")[4] == HERE.account:
        raise BadControl(f"shared_group: the group must belong to an account other than {HERE.account}")
    _check_monitoring(cloud, fault)
    for name, status in fault.endpoint_status.items():
        endpoint = cloud.sagemaker.endpoints.records.current(name)
        if endpoint is None:
            raise BadControl(f"endpoint_status.{name}: there is no such endpoint")
        if endpoint.fleet is None and status in ("InService", "UpdateRollbackFailed"):
            raise BadControl(f"endpoint_status.{name}: it has no fleet, so it cannot be {status}")
    for arn in fault.system_tags:
        if not cloud.sagemaker.tags.exists(arn):
            raise BadControl(f"system_tags: there is no resource {arn}")


def _check_monitoring(cloud: Cloud, fault: FaultBody) -> None:
    for field in ("schedule_status", "monitoring_run"):
        for name in getattr(fault, field):
            if cloud.sagemaker.schedules.records.current(name) is None:
                raise BadControl(f"{field}.{name}: there is no such monitoring schedule")
    if fault.capture_stopped is not None:
        endpoint = cloud.sagemaker.endpoints.records.current(fault.capture_stopped)
        if not (endpoint and endpoint.fleet and "DataCaptureConfig" in endpoint.fleet.config):
            raise BadControl(f"capture_stopped: no endpoint {fault.capture_stopped} captures data")
