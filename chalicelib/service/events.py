"""Works out which endpoints an event may concern. Events are lost, doubled and reordered, so the look
reads the truth again, and takes from an event only who made the call.
"""

import re
from collections.abc import Iterator
from typing import Any

from pydantic import ValidationError

from chalicelib.aws.authors import call_in
from chalicelib.aws.queues import Lane
from chalicelib.core.documents.shape import NAME_PATTERN
from chalicelib.core.resources.fingerprint import registry_key
from chalicelib.core.resources.kinds import resource_key
from chalicelib.core.resources.packages import group_arn
from chalicelib.core.values import Json
from chalicelib.parts.drivers import DRIVERS
from chalicelib.platform import log
from chalicelib.service.context import Service
from chalicelib.service.messages import Look

STATE_CHANGES = (
    "SageMaker Model Package State Change",
    "SageMaker Endpoint State Change",
    "SageMaker Endpoint Deployment State Change",
    "SageMaker Endpoint Config State Change",
    "SageMaker Model State Change",
    *(change for driver in DRIVERS for change in driver.state_changes),
)
API_CALL = "AWS API Call via CloudTrail"
SAGEMAKER_CALLS = (
    "CreateEndpoint",
    "UpdateEndpoint",
    "UpdateEndpointWeightsAndCapacities",
    "DeleteEndpoint",
    "CreateEndpointConfig",
    "DeleteEndpointConfig",
    "CreateModel",
    "DeleteModel",
    "CreateModelPackage",
    "UpdateModelPackage",
    "DeleteModelPackage",
    "CreateInferenceComponent",
    "UpdateInferenceComponent",
    "UpdateInferenceComponentRuntimeConfig",
    "DeleteInferenceComponent",
    *(call for driver in DRIVERS if driver.service == "sagemaker" for call in driver.calls),
)
SCALING_CALLS = tuple(
    call for one in DRIVERS if one.service == "application-autoscaling" for call in one.calls
)

# The field by which an event names each kind of resource, in the order in which they are looked for.
_NAMED_BY = {
    "endpointconfigname": "config",
    "inferencecomponentname": "component",
    "modelname": "model",
}

_SCALING_IN_THE_WAY = "deregister"
"""In the one refusal that a rollout of ours can overcome."""


class _Unreadable(Exception):
    pass


def route(service: Service, event: Json) -> None:
    try:
        names = list(dict.fromkeys(_concerned(service, _fields(event))))
        with log.append_context_keys(correlation_id=event.get("id")):
            # A bus may be sent the events of other accounts and regions, whose names are not ours.
            # As hints they do no harm, and a shared registry's approvals are welcome.
            here = (event.get("account"), event.get("region")) == (
                service.settings.account,
                service.settings.region,
            )
            if event.get("detail-type") == API_CALL and here:
                _note_the_caller(service, event["detail"], names)
            service.hint(*names, lane=_lane(service, names))
    except (_Unreadable, ValidationError):
        # The event itself stays out of the log, because a model's holds its environment.
        log.warning(
            "Dropped an event that cannot be read", event_id=event.get("id"), type=event.get("detail-type")
        )


def _lane(service: Service, names: list[str]) -> Lane:
    """A burst of news about undeclared endpoints must not stand in front of a rollback.

    Several names come from a shared group or model, which is not worth a read for each.
    """
    if len(names) != 1:
        return Lane.URGENT
    summary = service.states.summary(names[0])
    return Lane.URGENT if summary and summary.status.declared else Lane.BACKGROUND


def _note_the_caller(service: Service, record: Json, concerned: list[str]) -> None:
    call = call_in(record, service.settings.installation)
    if call is None:
        return
    if not call.refusal:
        if concerned:
            service.states.calls.keep(call)
    elif call.by.call == "UpdateEndpoint" and _SCALING_IN_THE_WAY in call.refusal and not call.blameless:
        names = [record["requestParameters"].get(field) for field in ("endpointName", "endpointConfigName")]
        if all(isinstance(name, str) and re.fullmatch(NAME_PATTERN, name) for name in names):
            service.send(Look(endpoint=names[0], refused=call), lane=Lane.URGENT)


def _fields(event: Json) -> dict[str, str] | None:
    """The event's text fields by lower-cased name, since CloudTrail spells them in another case."""
    detail: Any = event.get("detail")
    if event.get("detail-type") == API_CALL and isinstance(detail, dict):
        if detail.get("errorCode"):
            return None
        detail = detail.get("requestParameters")
    if not isinstance(detail, dict):
        raise _Unreadable
    return {
        name.lower(): value
        for name, value in detail.items()
        if isinstance(value, str) and 0 < len(value) < 300
    }


def _concerned(service: Service, fields: dict[str, str] | None) -> Iterator[str]:
    if fields is None:
        return
    package = fields.get("modelpackagearn") or fields.get("modelpackagename", "")
    of_part = next(filter(None, (driver.concerned(fields) for driver in DRIVERS)), None)
    if name := of_part.name if of_part and of_part.kind == "endpoint" else fields.get("endpointname"):
        yield name
    elif of_part:
        yield from service.states.claims.of(of_part)[0]
    elif field := next((field for field in _NAMED_BY if field in fields), None):
        yield from service.states.claims.of(resource_key(_NAMED_BY[field], fields[field]))[0]
    elif group := fields.get("modelpackagegroupname") or group_arn(package):
        yield from service.states.claims.of(registry_key(group))[0]
    elif not package:
        raise _Unreadable
