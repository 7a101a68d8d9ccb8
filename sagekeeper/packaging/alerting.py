"""What alerts need of the stack: the grants to send them, and the route for Slack's clicks."""

from chalicelib.alerts.events import SOURCE
from chalicelib.alerts.slack import SIGNING_SECRET
from chalicelib.service.slack_actions import PATH
from sagekeeper.packaging.statements import Json, allow, arn, arn_of

_FUNCTION = "SlackClick"
_A_SECOND, _BURST = 5, 10


def delivering() -> list[Json]:
    return [
        allow("ssm", ["GetParameter"], arn("ssm", "parameter${SlackWebhookPath}/*")),
        allow(
            "events",
            ["PutEvents"],
            arn("events", "event-bus/default"),
            StringEquals={"events:source": SOURCE},
        ),
        allow("sns", ["Publish"], {"Ref": "AlarmTopic"}),
        # An organization's trail belongs to another account.
        allow("cloudtrail", ["DescribeTrails", "GetTrailStatus"], "*"),
    ]


def verifying_clicks() -> list[Json]:
    return [
        allow("ssm", ["GetParameter"], arn("ssm", f"parameter${{SlackWebhookPath}}/{SIGNING_SECRET}")),
        allow("sqs", ["SendMessage"], [arn_of("UrgentQueue")]),
    ]


def open_to_slack(resources: Json) -> None:
    """Slack cannot sign for IAM, so anybody can reach this route. It has its own function and its own limit."""
    api = resources["RestAPI"]["Properties"]
    invocation = f"path/2015-03-31/functions/${{{_FUNCTION}.Arn}}/invocations"
    integration = {"type": "aws_proxy", "httpMethod": "POST", "uri": arn("apigateway", invocation, "lambda")}
    api["DefinitionBody"]["paths"][PATH] = {
        "post": {
            "responses": {"200": {"description": "The click is queued"}},
            "x-amazon-apigateway-integration": integration,
        }
    }
    api["MethodSettings"] = [
        {
            "HttpMethod": "POST",
            "ResourcePath": "/" + PATH.replace("/", "~1"),
            "ThrottlingRateLimit": _A_SECOND,
            "ThrottlingBurstLimit": _BURST,
        }
    ]
    resources[f"{_FUNCTION}Permission"] = {
        "Type": "AWS::Lambda::Permission",
        "Properties": {
            "FunctionName": {"Ref": _FUNCTION},
            "Action": "lambda:InvokeFunction",
            "Principal": "apigateway.amazonaws.com",
            "SourceArn": arn("execute-api", f"${{RestAPI}}/*/POST{PATH}"),
        },
    }
