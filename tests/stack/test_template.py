"""The template, as Chalice and the packaging make it. `scripts/check-package` lints it and tries the zip."""

import json
import re

import pytest

from chalicelib.api.routes import ROUTES
from chalicelib.service.metrics import Metric
from chalicelib.store.leases import LEASE_SECONDS
from sagekeeper.packaging.build import generate
from sagekeeper.packaging.permissions import function_policies, job_definitions_by_prefix
from sagekeeper.packaging.template import functions
from sagekeeper.project import project_root
from sagekeeper.sandbox.aws.iam.policies import Need, allows
from sagekeeper.sandbox.hosting import stack
from tests.stack.iam import API, actions, stack_with


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    return generate(tmp_path_factory.mktemp("package"))[0]


def of_type(template, kind):
    return {
        name: one.get("Properties", {}) for name, one in template["Resources"].items() if one["Type"] == kind
    }


def target(reference):
    return reference["Fn::GetAtt"][0]


def events(template, *kinds):
    return [
        (function, event["Properties"])
        for function in functions(template).values()
        for event in function.get("Events", {}).values()
        if event["Type"] in kinds
    ]


def test_each_function_has_a_role_of_its_own_with_the_policy_that_the_scenarios_check(template):
    found, shipped = of_type(template, "AWS::IAM::Role"), {}
    for function in functions(template).values():
        role = found.pop(target(function["Role"]))
        assert "ManagedPolicyArns" not in role
        [policy] = role["Policies"]
        shipped[function["Handler"].replace("app.app", "app.api_handler")] = policy["PolicyDocument"]
    assert found.keys() == {"StandingRole"}
    assert shipped == {f"app.{name}": policy for name, policy in function_policies().items()}


def test_the_role_for_other_accounts_trusts_only_those_named_and_calls_one_route(template):
    assert "StandingRole" not in stack.Stack(template, {}).unresolved("AWS::IAM::Role")
    staging = stack.Stack(template, {"DownstreamAccounts": "222222222222, 333333333333"})
    role = staging.resolve(staging.unresolved("AWS::IAM::Role")["StandingRole"])
    [trust] = role["AssumeRolePolicyDocument"]["Statement"]
    assert trust["Principal"] == {"AWS": ["222222222222", "333333333333"]}
    policy = staging.policy_of("StandingRole")
    assert actions(policy) == {"execute-api:Invoke"}
    calls = {one.method + one.path.format(name="standing", rollout_id="standing") for one in ROUTES}
    assert [one for one in calls if allows(policy, Need("execute-api:Invoke", f"{API}/{one}"))] == [
        "GET/standing"
    ]


def test_only_a_stack_with_upstreams_assumes_a_role_and_only_such_a_one(template):
    def who_may(role, **parameters):
        built, need = stack.Stack(template, parameters), Need("sts:AssumeRole", role)
        return {name for name in built.unresolved("AWS::IAM::Role") if allows(built.policy_of(name), need)}

    path = template["Resources"]["StandingRole"]["Properties"]["Path"]
    role = f"arn:aws:iam::111111111111:role{path}sagekeeper-StandingRole-1A2B3C"
    url = "https://abc123.execute-api.eu-west-1.amazonaws.com/api/"
    output = template["Outputs"]["UpstreamAddress"]["Value"]["Fn::Sub"].replace("${StandingRole.Arn}", role)
    assert stack_with().resolve({"Fn::Sub": output}) == f"{role}@{url.replace('eu-west-1', 'us-east-1')}"
    named = {"UpstreamStacks": f"staging={role}@{url}"}
    assert who_may(role, **named) == {"APIHandlerRole", "UrgentWorkerRole", "BackgroundWorkerRole"}
    assert who_may("arn:aws:iam::111111111111:role/admin", **named) == set()
    assert who_may(role) == set()


def test_every_route_but_slacks_is_behind_iam(template):
    api = template["Resources"]["RestAPI"]["Properties"]["DefinitionBody"]
    security = {
        (m.upper(), path): view.get("security")
        for path in api["paths"]
        for m, view in api["paths"][path].items()
    }
    assert security.pop(("POST", "/slack/actions")) is None
    assert security == {(route.method, route.path): [{"sigv4": []}] for route in ROUTES}
    assert api["securityDefinitions"]["sigv4"]["x-amazon-apigateway-authtype"] == "awsSigv4"


def test_slacks_route_is_throttled_and_its_function_can_only_verify_and_queue(template):
    api = template["Resources"]["RestAPI"]["Properties"]
    assert "${SlackClick.Arn}" in json.dumps(api["DefinitionBody"]["paths"]["/slack/actions"])
    [limit] = api["MethodSettings"]
    assert (limit["ResourcePath"], limit["ThrottlingRateLimit"]) == ("/~1slack~1actions", 5)
    _, reading, queueing = stack_with().resolve(function_policies()["slack_click"])["Statement"]
    assert (reading["Action"], queueing["Action"]) == (["ssm:GetParameter"], ["sqs:SendMessage"])
    assert reading["Resource"].endswith(":parameter/sagekeeper/slack/app/signing-secret")


def test_the_table_is_encrypted_recoverable_and_outlives_a_stack_that_was_ever_created(template):
    table = template["Resources"]["Table"]
    assert (table["DeletionPolicy"], table["UpdateReplacePolicy"]) == ("RetainExceptOnCreate", "Retain")
    assert table["Properties"]["SSESpecification"]["SSEEnabled"]
    assert table["Properties"]["PointInTimeRecoverySpecification"]["PointInTimeRecoveryEnabled"]


def test_each_worker_has_a_bounded_queue_that_fits_the_lease(template):
    queues, workers = of_type(template, "AWS::SQS::Queue"), events(template, "SQS")
    assert len(workers) == 2
    for function, source in workers:
        # Chalice's merge would keep its own key beside any other.
        [reference] = source["Queue"].values()
        queue = queues[re.fullmatch(r"\$\{(\w+)\.Arn\}", reference)[1]]
        assert function["Timeout"] < LEASE_SECONDS < queue["VisibilityTimeout"]
        assert target(queue["RedrivePolicy"]["deadLetterTargetArn"]) in queues
        assert source["FunctionResponseTypes"] == ["ReportBatchItemFailures"]
        assert source["ScalingConfig"]["MaximumConcurrency"] >= 2


@pytest.mark.parametrize(
    ("partition", "choice", "setting"),
    [
        ("aws", "auto", "Allow"),
        ("aws-cn", "auto", "Allow"),
        ("aws-eusc", "auto", "Allow"),
        ("aws-us-gov", "auto", None),
        ("aws-iso", "auto", None),
        ("aws-us-gov", "true", "Allow"),
        ("aws", "false", None),
    ],
)
def test_the_workers_are_exempt_from_loop_detection_where_it_exists(
    template, monkeypatch, partition, choice, setting
):
    monkeypatch.setitem(stack._PSEUDO, "AWS::Partition", partition)
    deployment = stack_with(RegionHasLoopDetection=choice)
    assert [deployment.resolve(one["RecursiveLoop"]) for one, _ in events(template, "SQS")] == [setting] * 2


def test_the_api_is_regional_and_keeps_what_its_url_is_made_of(template):
    api = template["Resources"]["RestAPI"]["Properties"]
    assert (api["EndpointConfiguration"], api["StageName"]) == ("REGIONAL", "api")
    assert "REGIONAL" in json.dumps(api["DefinitionBody"]), "or an upgrade would not deploy the API again"
    assert template["Outputs"]["EndpointURL"]["Value"] == {
        "Fn::Sub": "https://${RestAPI}.execute-api.${AWS::Region}.${AWS::URLSuffix}/api/"
    }


def test_no_arn_or_url_names_a_partition_or_region(template):
    text = json.dumps(template)
    assert set(re.findall(r'arn:(\$\{.*?\}|[^:"]*):', text)) == {"${AWS::Partition}", "*", "[a-z-]+"}
    assert re.findall(r'https://[^"]*amazonaws|\b[a-z]{2}-[a-z]+-\d\b', text) == []


def test_the_grant_that_has_no_room_in_the_background_workers_role_is_attached_to_it(template):
    policy = template["Resources"]["CleanupPrefixesPolicy"]
    assert policy["Condition"] == "MayCleanUpByPrefix"
    assert policy["Properties"] == {
        "Roles": [{"Ref": target(functions(template)["BackgroundWorker"]["Role"])}],
        "PolicyDocument": job_definitions_by_prefix(),
    }


def test_each_rule_retries_and_may_write_to_its_dead_letter_queue(template):
    rules = events(template, "EventBridgeRule", "Schedule")
    assert len(rules) == len(functions(template)) - 4
    for function, rule in rules:
        assert rule["RetryPolicy"]["MaximumRetryAttempts"]
        assert target(rule["DeadLetterConfig"]["Arn"]) == target(function["DeadLetterQueue"]["TargetArn"])
    [policy] = of_type(template, "AWS::SQS::QueuePolicy").values()
    assert len(policy["PolicyDocument"]["Statement"][0]["Condition"]["ArnEquals"]["aws:SourceArn"]) == len(
        rules
    )


def test_nothing_has_a_name_that_a_second_stack_would_want_too(template):
    named = {
        (logical, field): value
        for logical, resource in template["Resources"].items()
        for field, value in resource.get("Properties", {}).items()
        if re.fullmatch(r"(Table|Queue|Role|Topic|Alarm|ManagedPolicy|Function|LogGroup|)Name", field)
        and resource["Type"] != "AWS::Lambda::Permission"
    }
    assert named == {("Logs", "LogGroupName"): {"Fn::Sub": "/sagekeeper/${AWS::StackName}"}}


def test_the_alarms_watch_every_dead_letter_queue_and_metrics_as_the_service_writes_them(template, world):
    world.advance(310)
    [line] = {line for line in world.box.logs if f'"{Metric.SWEEPS}"' in line}
    alarms = of_type(template, "AWS::CloudWatch::Alarm").values()
    assert all(alarm["AlarmActions"] == [{"Ref": "AlarmTopic"}] for alarm in alarms)
    watched = {target(a["Dimensions"][0]["Value"]) for a in alarms if a["Namespace"] == "AWS/SQS"}
    assert watched == of_type(template, "AWS::SQS::Queue").keys() - {"UrgentQueue", "BackgroundQueue"}
    [written] = json.loads(line)["_aws"]["CloudWatchMetrics"]
    ours = {alarm["MetricName"]: alarm for alarm in alarms if alarm["Namespace"] == written["Namespace"]}
    assert ours.keys() == {
        Metric.SWEEPS,
        Metric.OVERDUE,
        Metric.DETACHED,
        Metric.UNDELIVERED_AGE,
        Metric.UNKNOWN,
    }
    assert ours.keys() <= {metric["Name"] for metric in written["Metrics"]}
    assert all([[d["Name"] for d in alarm["Dimensions"]]] == written["Dimensions"] for alarm in ours.values())
    silence = ours[Metric.SWEEPS]
    assert (silence["Period"] * silence["EvaluationPeriods"], silence["TreatMissingData"]) == (
        900,
        "breaching",
    )


def test_every_function_has_an_alarm_on_its_errors_or_a_dead_letter_queue_for_them(template):
    alarms = of_type(template, "AWS::CloudWatch::Alarm").values()
    watched = {a["Dimensions"][0]["Value"]["Ref"] for a in alarms if a["MetricName"] == "Errors"}
    functions = of_type(template, "AWS::Serverless::Function")
    assert watched == {name for name, function in functions.items() if "DeadLetterQueue" not in function}


def test_the_docs_name_every_parameter_output_and_alarm(template):
    docs = "".join(
        (project_root() / "docs" / name).read_text()
        for name in ("install.md", "operations.md", "accounts.md")
    )
    names = [*template["Parameters"], *template["Outputs"], *of_type(template, "AWS::CloudWatch::Alarm")]
    assert [name for name in names if f"`{name}`" not in docs] == []
