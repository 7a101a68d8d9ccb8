"""Both ends of the one read that crosses between stacks: the role that is offered, and the grant to assume one."""

from chalicelib.aws.upstreams import ROLE_PATH, ROUTE
from sagekeeper.packaging.statements import Json, allow, arn, document

ASKERS = {
    "api_handler": "APIHandlerRole",
    "urgent_worker": "UrgentWorkerRole",
    "background_worker": "BackgroundWorkerRole",
}


def asking_policy() -> Json:
    """CloudFormation cannot pick the roles out of `UpstreamStacks`, so they are known by their path."""
    roles = {"Fn::Sub": f"arn:${{AWS::Partition}}:iam::*:role{ROLE_PATH}*"}
    return document([allow("sts", ["AssumeRole"], roles)])


def add_upstreams(template: Json, stage: str) -> None:
    """A role, and not a policy on the API, which would take a new deployment for each change."""
    trust = {
        "Effect": "Allow",
        "Action": "sts:AssumeRole",
        "Principal": {"AWS": {"Ref": "DownstreamAccounts"}},
    }
    one_route = allow("execute-api", ["Invoke"], arn("execute-api", f"${{RestAPI}}/{stage}/GET{ROUTE}"))
    template["Resources"]["StandingRole"] = {
        "Type": "AWS::IAM::Role",
        "Condition": "HasDownstreams",
        "Properties": {
            "Path": ROLE_PATH,
            "AssumeRolePolicyDocument": document([trust]),
            "Policies": [{"PolicyName": "sagekeeper", "PolicyDocument": document([one_route])}],
        },
    }
    template["Resources"]["UpstreamsPolicy"] = {
        "Type": "AWS::IAM::ManagedPolicy",
        "Condition": "HasUpstreams",
        "Properties": {
            "Roles": [{"Ref": role} for role in ASKERS.values()],
            "PolicyDocument": asking_policy(),
        },
    }
    url = template["Outputs"]["EndpointURL"]["Value"]["Fn::Sub"]
    template["Outputs"]["UpstreamAddress"] = {
        "Condition": "HasDownstreams",
        "Value": {"Fn::Sub": f"${{StandingRole.Arn}}@{url}"},
    }
