"""Monitoring job definitions: four kinds, each with its own calls, and none with an update."""

import re
from collections.abc import Callable

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import listing, missing, resource_arn
from sagekeeper.sandbox.aws.sagemaker.endpoints import Endpoints
from sagekeeper.sandbox.aws.sagemaker.monitoring_rules import endpoint_read_by
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations


class JobDefinitions:
    """The definitions of one kind."""

    def __init__(self, kind: str, account: Account, endpoints: Endpoints, tags: Tags) -> None:
        self._kind = kind
        self._account = account
        self._endpoints = endpoints
        self._tags = tags
        self.records: Records[Json] = Records(account)
        self.delete_checks: list[Callable[[str, str], None]] = []
        """Each is given the kind and the name."""
        self.operations: Operations = {
            f"Create{kind}JobDefinition": self._create,
            f"Describe{kind}JobDefinition": lambda ask: self._found(ask, self.records.visible),
            f"List{kind}JobDefinitions": self._list,
            f"Delete{kind}JobDefinition": self._delete,
        }

    def endpoint_of(self, definition: Json) -> str | None:
        return endpoint_read_by(definition[f"{self._kind}JobInput"])

    def _found(self, request: Json, read: Callable[[str], Json | None]) -> Json:
        name = request["JobDefinitionName"]
        definition = read(name)
        if definition is None:
            raise AwsError("ResourceNotFound", f"The {self._kind} job definition {name} was not found.")
        return definition

    def _create(self, request: Json) -> Json:
        name = request["JobDefinitionName"]
        requested_tags(request)
        if self.records.current(name):
            raise AwsError("ResourceInUse", f"The {self._kind} job definition {name} already exists.")
        endpoint = self.endpoint_of(request)
        if endpoint and self._endpoints.records.usable(endpoint) is None:
            raise missing("endpoint", endpoint)
        request = self._account.filled(request, f"Create{self._kind}JobDefinition")
        tags = take_tags(request)
        words = re.sub("(?<=.)(?=[A-Z])", "-", self._kind).lower()
        definition_arn = resource_arn(f"{words}-job-definition", name)
        added = {"JobDefinitionArn": definition_arn, "CreationTime": self._account.clock.epoch()}
        self.records.put(name, request | added)
        self._tags.put(definition_arn, tags)
        return {"JobDefinitionArn": definition_arn}

    def _list(self, request: Json) -> Json:
        summaries = [
            {
                "MonitoringJobDefinitionName": definition["JobDefinitionName"],
                "MonitoringJobDefinitionArn": definition["JobDefinitionArn"],
                "CreationTime": definition["CreationTime"],
                "EndpointName": self.endpoint_of(definition) or "",
            }
            for definition in self.records.all_visible()
            if request.get("EndpointName") in (None, self.endpoint_of(definition))
        ]
        return listing(
            self._account, request, "JobDefinitionSummaries", summaries, "MonitoringJobDefinitionName"
        )

    def _delete(self, request: Json) -> Json:
        definition = self._found(request, self.records.usable)
        for check in self.delete_checks:
            check(self._kind, definition["JobDefinitionName"])
        self.records.remove(definition["JobDefinitionName"])
        self._tags.forget(definition["JobDefinitionArn"])
        return {}
