"""Completes Chalice's template with what is the same for each function, rule and queue."""

from copy import deepcopy

from chalicelib.version import VERSION
from sagekeeper.packaging.access import api_policies
from sagekeeper.packaging.alarms import alarms
from sagekeeper.packaging.alerting import open_to_slack
from sagekeeper.packaging.permissions import function_policies, job_definitions_by_prefix
from sagekeeper.packaging.statements import Json, allow, arn_of, document
from sagekeeper.packaging.upstreams import add_upstreams

_DEAD_EVENTS = "EventDeadLetters"
_RULES = {"CloudWatchEvent": "EventBridgeRule", "Schedule": "Schedule"}
# An older hint is worth nothing, since many sweeps have run by then.
_RETRIES = {"MaximumEventAgeInSeconds": 3600, "MaximumRetryAttempts": 10}


def complete(generated: Json, runtime: str) -> Json:
    template = deepcopy(generated)
    resources, policies, rules = template["Resources"], function_policies(), []
    for logical, function in functions(template).items():
        name = function["Handler"].removeprefix("app.")
        resources[f"{logical}Role"] = _role(policies["api_handler" if name == "app" else name])
        function |= {"Role": arn_of(f"{logical}Role"), "Runtime": runtime}
        rules += [f"{logical}{event}" for event in _keep_failed_events(function)]
    resources[f"{_DEAD_EVENTS}Policy"] = _open_to_rules(rules)
    resources["CleanupPrefixesPolicy"] = {
        "Type": "AWS::IAM::ManagedPolicy",
        "Condition": "MayCleanUpByPrefix",
        "Properties": {
            "Roles": [{"Ref": "BackgroundWorkerRole"}],
            "PolicyDocument": job_definitions_by_prefix(),
        },
    }
    api = resources["RestAPI"]["Properties"]
    # A change of endpoint type takes effect when the API is deployed, which SAM does only for a changed body.
    api["DefinitionBody"]["info"]["description"] = f"sagekeeper's API ({api['EndpointConfiguration']})"
    # Without this, SAM deploys a second stage, which the API's policies do not cover.
    api["OpenApiVersion"] = "2.0"
    open_to_slack(resources)
    access = api_policies(api["StageName"])
    resources |= access | alarms([name for name in resources if name.endswith("DeadLetters")])
    template["Description"] = template["Description"].replace("sagekeeper", f"sagekeeper {VERSION}", 1)
    template["Outputs"] = {
        "EndpointURL": template["Outputs"]["EndpointURL"],
        **{f"{name}Arn": {"Value": {"Ref": name}} for name in ("AlarmTopic", *access)},
    }
    add_upstreams(template, api["StageName"])
    return template


def functions(template: Json) -> dict[str, Json]:
    """The properties of each, by its logical name."""
    return {
        logical: resource["Properties"]
        for logical, resource in template["Resources"].items()
        if resource["Type"] == "AWS::Serverless::Function"
    }


def _role(policy: Json) -> Json:
    trust = {"Effect": "Allow", "Action": "sts:AssumeRole", "Principal": {"Service": "lambda.amazonaws.com"}}
    return {
        "Type": "AWS::IAM::Role",
        "Properties": {
            "AssumeRolePolicyDocument": document([trust]),
            "Policies": [{"PolicyName": "sagekeeper", "PolicyDocument": policy}],
        },
    }


def _keep_failed_events(function: Json) -> list[str]:
    """Gives the names of the function's rules.

    A rule's queue takes what never reached Lambda, and the function's what its handler failed on.
    """
    rules = {name: event for name, event in function.get("Events", {}).items() if event["Type"] in _RULES}
    for event in rules.values():
        event["Type"] = _RULES[event["Type"]]
        event["Properties"] |= {"RetryPolicy": _RETRIES, "DeadLetterConfig": {"Arn": arn_of(_DEAD_EVENTS)}}
        function["DeadLetterQueue"] = {"Type": "SQS", "TargetArn": arn_of(_DEAD_EVENTS)}
    return list(rules)


def _open_to_rules(rules: list[str]) -> Json:
    statement = allow(
        "sqs", ["SendMessage"], arn_of(_DEAD_EVENTS), ArnEquals={"aws:SourceArn": [arn_of(r) for r in rules]}
    )
    return {
        "Type": "AWS::SQS::QueuePolicy",
        "Properties": {
            "Queues": [{"Ref": _DEAD_EVENTS}],
            "PolicyDocument": document([statement | {"Principal": {"Service": "events.amazonaws.com"}}]),
        },
    }
