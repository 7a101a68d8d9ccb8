"""What each function may do, and what `scan` needs."""

from collections.abc import Callable

from chalicelib.aws.sagemaker import CONFIGS, MODELS
from chalicelib.core.resources.brake import BRAKES
from chalicelib.core.resources.kinds import Grant
from chalicelib.core.resources.naming import INSTALLATION_TAG
from chalicelib.parts.drivers import DRIVERS, RESOURCE_TYPES
from chalicelib.store.heartbeat import PARAMETERS
from sagekeeper.packaging.alerting import delivering, verifying_clicks
from sagekeeper.packaging.statements import Json, allow, arn, arn_of, document, only_if

# Each kind's name in IAM's actions, and in ARNs.
_KINDS = {one.noun: one.in_arns for one in RESOURCE_TYPES.values()}
_DISPOSABLE = {one.noun: one.in_arns for one in RESOURCE_TYPES.values() if one.disposable}
_CONFIGS_AND_MODELS = {one.noun: one.in_arns for one in (CONFIGS, MODELS)}
_DEFINITIONS = {noun: in_arns for noun, in_arns in _DISPOSABLE.items() if noun not in _CONFIGS_AND_MODELS}

_OWNER = f"aws:ResourceTag/{INSTALLATION_TAG}"
_CLAIMING = {f"aws:RequestTag/{INSTALLATION_TAG}": "false", "sagemaker:TaggingAction": "true"}
_OURS = {_OWNER: {"Ref": "AWS::StackName"}}


def function_policies() -> dict[str, Json]:
    """By the function's name in `app.py`."""
    dead_events = _send("EventDeadLetters")
    routing = [
        allow("dynamodb", ["GetItem"], arn_of("Table")),
        _send("UrgentQueue", "BackgroundQueue"),
        dead_events,
    ]
    only_calls = {"ForAllValues:StringLike": {"dynamodb:LeadingKeys": ["calls#*"]}}
    noting_calls = allow("dynamodb", ["PutItem"], arn_of("Table"), **only_calls)
    scheduled = [_send("BackgroundQueue"), dead_events]
    looking = [
        allow(
            "dynamodb",
            ["GetItem", "BatchGetItem", "Query", "PutItem", "UpdateItem", "DeleteItem"],
            arn_of("Table"),
        ),
        _send("UrgentQueue", "BackgroundQueue"),
        *_reading(arn),
        *only_if("MayListArtifacts", allow("s3", ["ListBucket"], _artifact_buckets())),
        allow("cloudtrail", ["LookupEvents"], "*"),
        *only_if("MayRollOut", allow("cloudwatch", ["GetMetricData"], "*")),
    ]
    working = [
        *looking,
        *_rollouts(),
    ]
    # For a plan's warnings about misspelt names. Neither call takes a resource, nor gives a webhook's URL.
    names = [allow("sagemaker", ["ListModelPackageGroups"], "*"), allow("ssm", ["DescribeParameters"], "*")]
    statements = {
        "api_handler": [*looking, *names],
        "state_change": routing,
        "sagemaker_call": [*routing, noting_calls],
        "scaling_call": [*routing, noting_calls],
        "sweep": scheduled,
        "cleanup": scheduled,
        "urgent_worker": [*working, _receive("UrgentQueue"), *delivering()],
        "slack_click": verifying_clicks(),
        "background_worker": [*working, _receive("BackgroundQueue"), *_cleanup()],
    }
    logging = allow("logs", ["CreateLogStream", "PutLogEvents"], arn_of("Logs"))
    return {name: document([logging, *own]) for name, own in statements.items()}


def job_definitions_by_prefix() -> Json:
    """The rest of the background worker's grant for `CleanupPrefixes`, for which its role has no room."""
    return document([_by_prefix(_DEFINITIONS)])


def scan_policy() -> Json:
    reading = _reading(lambda service, resource, account="*": f"arn:*:{service}:*:{account}:{resource}")
    reading.append(allow("s3", ["ListBucket"], "arn:*:s3:::*"))
    # For --usage. The action has no resource type.
    return document([*reading, allow("cloudwatch", ["GetMetricData"], "*")])


def _artifact_buckets() -> Json:
    unspaced = {"Fn::Join": ["", {"Fn::Split": [" ", {"Ref": "ArtifactBuckets"}]}]}
    joined = {"Fn::Join": [",arn:*:s3:::", {"Fn::Split": [",", unspaced]}]}
    return {"Fn::Split": [",", {"Fn::Join": ["", ["arn:*:s3:::", joined]]}]}


def _reading(locate: Callable[..., object]) -> list[Json]:
    kinds = [locate("sagemaker", f"{kind}/*") for kind in _KINDS.values()]
    return [
        allow("sagemaker", [f"List{noun}s" for noun in (*_KINDS, "ModelPackage")], "*"),
        allow("sagemaker", [*(f"Describe{noun}" for noun in _KINDS), "ListTags"], kinds),
        # The registry may be another account's, whose own policy then decides.
        allow("sagemaker", ["DescribeModelPackage"], locate("sagemaker", "model-package/*", "*")),
        allow("ecr", ["DescribeImages"], locate("ecr", "repository/*", "*")),
        *(_granted(grant, locate) for driver in DRIVERS for grant in driver.reads),
        # AWS returns composite alarms only to a caller whose permission is on *.
        allow("cloudwatch", ["DescribeAlarms"], "*"),
    ]


def _rollouts() -> list[Json]:
    changes = [
        *(f"Create{noun}" for noun in _KINDS),
        "UpdateEndpoint",
        "UpdateEndpointWeightsAndCapacities",
        "UpdateInferenceComponent",
        "UpdateInferenceComponentRuntimeConfig",
        # One that is taken out of a declaration may have been adopted, and so has no tag of ours.
        "DeleteInferenceComponent",
        "AddTags",
        "DeleteTags",
    ]
    granted = only_if(
        "MayRollOut",
        allow("sagemaker", changes, _every(*_KINDS.values())),
        # Whatever has the stack's tag may be deleted, so only the call that creates a resource may set it.
        allow("sagemaker", ["AddTags"], "*", Null=_CLAIMING) | {"Effect": "Deny"},
        # Making a model of another account's package is checked against that package too.
        allow("sagemaker", ["CreateModel"], [*_every("model"), arn("sagemaker", "model-package/*", "*")]),
        # JumpStart's public hub is in the account "aws", and a private one may be shared by another.
        allow(
            "sagemaker", ["DeployHubModel"], [arn("sagemaker", f"{k}/*", "*") for k in ("hub", "hub-content")]
        ),
        allow(
            "cloudwatch",
            ["PutMetricAlarm", "SetAlarmState", "DeleteAlarms"],
            arn("cloudwatch", f"alarm:{BRAKES}/${{AWS::StackName}}/*"),
        ),
        allow(
            "ssm", ["GetParameter", "PutParameter"], arn("ssm", f"parameter{PARAMETERS}/${{AWS::StackName}}")
        ),
        allow("sagemaker", ["InvokeEndpoint"], _every("endpoint", "inference-component")),
        # A heal's temporary copy, and an endpoint whose first creation failed.
        allow(
            "sagemaker",
            ["DeleteEndpointConfig", "DeleteEndpoint"],
            _every("endpoint-config", "endpoint"),
            StringEquals=_OURS,
        ),
        *(_granted(grant, arn) for driver in DRIVERS for grant in driver.writes),
    )
    to_sagemaker = {"iam:PassedToService": "sagemaker.amazonaws.com"}
    by_sagemaker = {"kms:ViaService": "sagemaker.*.amazonaws.com"}
    return [
        *granted,
        *only_if(
            "MayPassRoles",
            allow("iam", ["PassRole"], {"Ref": "ExecutionRoleArns"}, StringEquals=to_sagemaker),
        ),
        *only_if(
            "MayUseKeys",
            allow("kms", ["DescribeKey"], {"Ref": "KmsKeyArns"}),
            allow("kms", ["CreateGrant"], {"Ref": "KmsKeyArns"}, StringLike=by_sagemaker),
        ),
    ]


def _cleanup() -> list[Json]:
    deletions = [f"Delete{noun}" for noun in _DISPOSABLE]
    ours = allow("sagemaker", deletions, _every(*_DISPOSABLE.values()), StringEquals=_OURS)
    return [*only_if("MayCleanUp", ours), *only_if("MayCleanUpByPrefix", _by_prefix(_CONFIGS_AND_MODELS))]


def _by_prefix(kinds: dict[str, str]) -> Json:
    # CloudFormation cannot map over a list, so "a,b" is joined into "STEMa*,STEMb*" and split again.
    # A separator must be literal, which leaves the region to a condition.
    stems = [f"arn:*:sagemaker:*:*:{kind}/" for kind in kinds.values()]
    unspaced = {"Fn::Join": ["", {"Fn::Split": [" ", {"Ref": "CleanupPrefixes"}]}]}
    prefixes = {"Fn::Split": [",", unspaced]}
    each_kind = [{"Fn::Join": ["", [stem, {"Fn::Join": [f"*,{stem}", prefixes]}, "*"]]} for stem in stems]
    return allow(
        "sagemaker",
        [f"Delete{noun}" for noun in kinds],
        {"Fn::Split": [",", {"Fn::Join": [",", each_kind]}]},
        StringEquals={"aws:RequestedRegion": {"Ref": "AWS::Region"}},
        # No prefix reaches what another installation created.
        Null={_OWNER: "true"},
    )


def _granted(grant: Grant, locate: Callable[..., object]) -> Json:
    resource = "*" if grant.resource == "*" else locate(grant.service, grant.resource)
    if grant.service == "iam":
        # IAM's ARNs have no region.
        resource = {"Fn::Sub": f"arn:${{AWS::Partition}}:iam::${{AWS::AccountId}}:{grant.resource}"}
    conditions = {"StringEquals": dict(grant.equals)} if grant.equals else {}
    return allow(grant.service, list(grant.actions), resource, **conditions)


def _every(*kinds: str) -> list[Json]:
    return [arn("sagemaker", f"{kind}/*") for kind in kinds]


def _send(*queues: str) -> Json:
    return allow("sqs", ["SendMessage"], [arn_of(queue) for queue in queues])


def _receive(queue: str) -> Json:
    return allow("sqs", ["ReceiveMessage", "DeleteMessage", "GetQueueAttributes"], arn_of(queue))
