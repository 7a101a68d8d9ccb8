"""The front door of the simulated AWS: faults, rate limits, validation, dispatch and the call log."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from sagekeeper.sandbox.aws import moto_backends, shapes, trail
from sagekeeper.sandbox.aws.account import Account, Caller
from sagekeeper.sandbox.aws.alarms import Alarms
from sagekeeper.sandbox.aws.autoscaling.service import AutoScaling
from sagekeeper.sandbox.aws.catalog import Asked, identify, operation_model
from sagekeeper.sandbox.aws.faults import Crash, Effect, Refusal, ReplyLost, draw
from sagekeeper.sandbox.aws.iam.needs import needs
from sagekeeper.sandbox.aws.iam.policies import why_denied
from sagekeeper.sandbox.aws.links import Links
from sagekeeper.sandbox.aws.messaging import Messaging
from sagekeeper.sandbox.aws.metrics.metric_data import MetricData, asks_for_sagemaker
from sagekeeper.sandbox.aws.metrics.traffic import Traffic
from sagekeeper.sandbox.aws.rates import Rates
from sagekeeper.sandbox.aws.sagemaker.service import SageMaker
from sagekeeper.sandbox.aws.sqs import Sqs
from sagekeeper.sandbox.aws.stacks import Stacks
from sagekeeper.sandbox.aws.storage.service import Storage
from sagekeeper.sandbox.aws.wire import (
    AwsError,
    Json,
    Operations,
    Request,
    Response,
    json_response,
    not_simulated,
)
from sagekeeper.sandbox.clock import Clock


@dataclass(frozen=True)
class Call:
    """One request that reached AWS. Each of botocore's retries is another."""

    service: str
    operation: str
    params: Json
    caller: str
    error: str | None
    at: datetime
    function: str | None


class Cloud:
    def __init__(self, clock: Clock) -> None:
        self.account = Account(clock)
        self.calls: list[Call] = []
        self.listeners: list[Callable[[Call], None]] = [self.calls.append]
        self.stacks = Stacks(clock)
        self.links = Links(self.account)
        self.moto = moto_backends.MotoBackends()
        self._alarms = Alarms(self.moto, self.account.clock)
        self._storage = Storage(self.account, self.moto)
        self.sagemaker = SageMaker(self.account, self._alarms, self._storage)
        self.traffic = Traffic(self.account, self.sagemaker)
        self.sqs = Sqs(self.account)
        self.messaging = Messaging(self.account)
        self._simulated: dict[str, Operations] = {
            "sagemaker": self.sagemaker.operations,
            "sagemaker-runtime": self.sagemaker.runtime.operations,
            "application-autoscaling": AutoScaling(self.account, self.sagemaker, self._alarms).operations,
            "cloudwatch": {"GetMetricData": MetricData(self.account, self.traffic).get},
            "events": {"PutEvents": self.messaging.put_events},
            "sqs": self.sqs.operations,
            "ecr": self._storage.ecr.operations,
            "logs": self._storage.logs.operations,
            "cloudtrail": trail.operations(self.account),
        }
        self._rates = Rates(clock)
        # moto's DynamoDB loses conditional writes when two threads are inside it.
        self._lock = threading.Lock()

    def handle(self, request: Request, caller: Caller) -> Response:
        """Raises Crash or ReplyLost if a fault says so, which happens only to the service."""
        asked = identify(request)
        with self._lock:
            armed = self.account.faults.operations.get(asked.operation, [])
            effect = draw(armed) if caller.kind == "service" else None
            if effect == "crash_before":
                raise Crash
            self.account.clock.tick()
            self.account.caller = caller
            try:
                response = self._answer(asked, request, caller, effect)
            except ReplyLost:
                response, effect = Response(504), effect or "lose_reply"
            finally:
                self.account.caller = None
            error, now = moto_backends.error_code(response), self.account.clock.now()
            params = asked.params or {}
            call = Call(asked.service, asked.operation, params, caller.kind, error, now, caller.function)
            for listener in self.listeners:
                listener(call)
        if effect == "crash_after":
            raise Crash
        if effect == "lose_reply":
            raise ReplyLost
        return response.dated(now)

    def _answer(
        self, asked: Asked, request: Request, caller: Caller, effect: Effect | Refusal | None
    ) -> Response:
        try:
            self._admit(asked, caller, effect)
            if asked.operation == "GetMetricData" and asks_for_sagemaker(asked.params or {}):
                return json_response(200, self._simulate(asked), "application/x-amz-json-1.0")
            if asked.service == "cloudwatch":
                return self._alarms.handle(asked, request, by_service=caller.kind == "service")
            if asked.service == "execute-api":
                return self.links.invoke(request)
            if asked.operation == "AssumeRole" and caller.kind == "service":
                return self.links.assume_role(asked.params or {})
            if asked.service == "sns":
                return self.messaging.sns(asked)
            if asked.service == "s3":
                return self._storage.s3.handle(asked, request)
            if asked.service == "cloudformation":
                return self.stacks.handle(asked, request)
            if asked.service in moto_backends.HOSTS:
                return self.moto.handle(asked.service, request)
            result = self._simulate(asked)
        except AwsError as error:
            trail.record(
                self.account,
                caller.arn,
                request.headers.get("user-agent", ""),
                asked.service,
                asked.operation,
                asked.params or {},
                error,
            )
            return error.response(asked.protocol)
        trail.record(
            self.account,
            caller.arn,
            request.headers.get("user-agent", ""),
            asked.service,
            asked.operation,
            asked.params or {},
            result,
        )
        if asked.service == "sagemaker-runtime":
            return self.sagemaker.runtime.response(result)
        return json_response(200, result, request.headers.get("content-type", "application/x-amz-json-1.1"))

    def _admit(self, asked: Asked, caller: Caller, effect: Effect | Refusal | None) -> None:
        if isinstance(effect, Refusal):
            raise AwsError(effect.code, effect.message)
        if effect == "error":
            raise AwsError("InternalFailure", "An internal error occurred.", 500)
        if effect == "deny":
            raise _denial(asked, caller, f"{asked.service}:{asked.operation}")
        if caller.policy:
            self._authorize(asked, caller, caller.policy)
        limited = caller.kind == "service" and asked.service == "sagemaker"
        if effect == "throttle" or (limited and not self._rates.admit(asked.operation)):
            raise AwsError("ThrottlingException", "Rate exceeded")
        if asked.params is None:
            raise AwsError("SerializationException", "The request body is not a JSON object.")

    def _authorize(self, asked: Asked, caller: Caller, policy: Json) -> None:
        for need in needs(asked.service, asked.operation, asked.params or {}, self.sagemaker.tags.of):
            if why := why_denied(policy, need):
                raise _denial(asked, caller, f"{need.action} on resource: {need.resource} {why}")

    def _simulate(self, asked: Asked) -> Json:
        operation = self._simulated.get(asked.service, {}).get(asked.operation)
        if operation is None:
            raise not_simulated(f"{asked.operation} of {asked.service}")
        if asked.protocol != "json":
            raise not_simulated(f"the {asked.protocol} protocol of {asked.service}; use a newer client")
        shape = operation_model(asked.service, asked.operation).input_shape
        return operation(shapes.checked(asked.params or {}, shape))


def _denial(asked: Asked, caller: Caller, what: str) -> AwsError:
    """S3, SQS and CloudWatch have kept the code and status of their older protocols."""
    message = f"User: {caller.arn} is not authorized to perform: {what}"
    if asked.protocol != "json" or asked.service in ("sqs", "cloudwatch"):
        return AwsError("AccessDenied", message, 403)
    return AwsError("AccessDeniedException", message)
