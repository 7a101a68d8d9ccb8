"""What the functions may and may not do. The `world` fixture checks that it is enough."""

import json
import subprocess
import sys

import pytest

from sagekeeper.packaging.permissions import function_policies, job_definitions_by_prefix, scan_policy
from sagekeeper.project import project_root
from sagekeeper.sandbox.aws.cloud import Call
from sagekeeper.sandbox.aws.iam.needs import details
from sagekeeper.sandbox.aws.iam.policies import Need, allows, listed
from tests.stack.audit import BESIDES, REFERENCE, Audit, is_write, unused_writes
from tests.stack.iam import actions, roles, stack_with
from tests.world import ROLE

KEY = "arn:aws:kms:us-east-1:123456789012:key/1234"
LISTS = {"ExecutionRoleArns": f"{ROLE}, {ROLE}-2", "KmsKeyArns": KEY, "CleanupPrefixes": "tmp-, scratch-"}
EVERYTHING = {"AllowRollouts": "true", "AllowCleanup": "true", **LISTS}
WORKERS = {"urgent_worker", "background_worker"}


def who_may(action, resource, context=None, **parameters):
    need = Need(action, resource, context or {})
    return {name for name, policy in roles(**parameters).items() if allows(policy, need)}


def who_may_delete(noun, resource, owner=None, region="us-east-1", **parameters):
    context = {"aws:ResourceTag/sagekeeper:installation": owner, "aws:RequestedRegion": region}
    return who_may(
        f"sagemaker:Delete{noun}",
        f"arn:aws:sagemaker:{region}:123456789012:{resource}",
        context,
        **parameters,
    )


def outward(policy):
    return {
        a for a in actions(policy) if a.partition(":")[0] not in ("dynamodb", "sqs", "logs", "sns", "events")
    }


@pytest.mark.parametrize("parameters", [{}, LISTS])
def test_without_a_grant_no_function_changes_or_invokes_anything_outside_the_stack(parameters):
    granted = set().union(*map(outward, roles(**parameters).values()))
    assert "sagemaker:DescribeEndpoint" in granted
    reads = ("Describe", "List", "Get", "Lookup")
    assert [a for a in granted if not a.partition(":")[2].startswith(reads)] == []


def test_only_the_workers_ever_write_and_only_the_api_reads_besides():
    policies = roles(**EVERYTHING)
    assert {name for name in policies if any(map(is_write, outward(policies[name])))} == WORKERS
    assert {name for name in policies if outward(policies[name])} == {*WORKERS, "api_handler", "slack_click"}
    assert who_may("cloudwatch:DescribeAlarms", "*") == {*WORKERS, "api_handler"}
    for kind in ("endpoint", "inference-component"):
        arn = f"arn:aws:sagemaker:us-east-1:123456789012:{kind}/churn"
        assert who_may("sagemaker:InvokeEndpoint", arn, **EVERYTHING) == WORKERS


def test_only_the_urgent_worker_publishes_and_only_as_sagekeeper_and_to_the_stacks_topic():
    bus, topics = (
        "arn:aws:events:us-east-1:123456789012:event-bus/default",
        "arn:aws:sns:us-east-1:123456789012",
    )
    assert who_may("events:PutEvents", bus, {"events:source": "sagekeeper"}) == {"urgent_worker"}
    assert who_may("events:PutEvents", bus, {"events:source": "billing"}) == set()
    assert who_may("sns:Publish", f"{topics}:sagekeeper-AlarmTopic") == {"urgent_worker"}
    assert who_may("sns:Publish", f"{topics}:other") == set()


def test_a_rollout_deletes_only_its_own_copy_and_endpoint():
    grant = {"AllowRollouts": "true", **LISTS}
    for noun, resource in (("Endpoint", "endpoint/tmp-a"), ("EndpointConfig", "endpoint-config/tmp-a")):
        assert who_may_delete(noun, resource, "sagekeeper", **grant) == WORKERS
        assert who_may_delete(noun, resource, "another-stack", **grant) == set()
        assert who_may_delete(noun, resource, **grant) == set()
    assert who_may_delete("Model", "model/tmp-a", "sagekeeper", **grant) == set()


def test_clean_up_reaches_only_its_own_resources_and_the_prefixes():
    grant = {"AllowCleanup": "true", **LISTS}
    assert who_may_delete("Model", "model/a", "sagekeeper", **grant) == {"background_worker"}
    assert who_may_delete("Model", "model/scratch-a", **grant) == {"background_worker"}
    assert who_may_delete("Model", "model/a-tmp-a", **grant) == set()
    assert who_may_delete("Model", "model/tmp-a", "another-stack", **grant) == set()
    assert who_may_delete("Model", "model/tmp-a", region="eu-west-1", **grant) == set()
    assert who_may_delete("Model", "model/a", AllowCleanup="true") == set()
    assert who_may_delete("Endpoint", "endpoint/tmp-a", "sagekeeper", **grant) == set()


@pytest.mark.parametrize(
    "noun",
    [
        "Model",
        "EndpointConfig",
        *(
            f"{kind}JobDefinition"
            for kind in ("DataQuality", "ModelQuality", "ModelBias", "ModelExplainability")
        ),
    ],
)
def test_each_prefix_is_granted_on_each_kind_by_its_own_name(noun):
    [kind] = details(f"sagemaker:Delete{noun}")["resourceTypes"]
    grant = {"AllowCleanup": "true", **LISTS}
    for name in ("tmp-a", "scratch-a"):
        assert who_may_delete(noun, f"{kind['name']}/{name}", **grant) == {"background_worker"}
    assert who_may_delete(noun, f"{kind['name']}/kept", **grant) == set()
    assert who_may_delete(noun, f"{kind['name']}/tmp-a", "another-stack", **grant) == set()
    assert who_may_delete(noun, f"{kind['name']}/tmp-a", **LISTS) == set()


@pytest.mark.parametrize(
    ("action", "resource", "key"),
    [("iam:PassRole", ROLE, "iam:PassedToService"), ("kms:CreateGrant", KEY, "kms:ViaService")],
)
def test_only_listed_roles_and_keys_are_handed_over_and_only_to_sagemaker(action, resource, key):
    sagemaker = {key: "sagemaker.amazonaws.com" if "iam" in key else "sagemaker.us-east-1.amazonaws.com"}
    assert who_may(action, resource, sagemaker, **EVERYTHING) == WORKERS
    assert who_may(action, f"{resource}5", sagemaker, **EVERYTHING) == set()
    assert who_may(action, resource, {key: "lambda.amazonaws.com"}, **EVERYTHING) == set()
    assert action not in actions(roles(AllowRollouts="true")["urgent_worker"])


def test_another_stacks_table_and_queues_are_out_of_reach():
    for action, arn in (
        ("dynamodb:GetItem", "arn:aws:dynamodb:us-east-1:123456789012:table/{}-Table"),
        ("sqs:SendMessage", "arn:aws:sqs:us-east-1:123456789012:{}-UrgentQueue"),
    ):
        assert who_may(action, arn.format("sagekeeper"), **EVERYTHING) > WORKERS
        assert who_may(action, arn.format("sagekeeper-2"), **EVERYTHING) == set()


def test_every_action_is_given_on_resources_that_iam_checks_it_against():
    for policy in (*roles(**EVERYTHING).values(), scan_policy()):
        for statement in policy["Statement"]:
            for action in statement["Action"]:
                service, kinds = action.partition(":")[0], details(action)["resourceTypes"]
                if statement["Resource"] == "*":
                    continue
                assert kinds, f"{action} works only on *"
                for kind in (kind["name"] for kind in kinds if kind["required"]):
                    form = REFERENCE.resources.get_resource_type_details(service, kind)["arn"]
                    stem = form.split(":", 5)[5].partition("$")[0]
                    assert any(
                        arn.split(":", 5)[5].startswith(stem) for arn in listed(statement["Resource"])
                    ), action


@pytest.mark.parametrize(
    "lists",
    [
        {"CleanupPrefixes": ",".join(f"experiment-{n:02}-" for n in range(16))},
        {"ExecutionRoleArns": ",".join(f"{ROLE}-of-team-{n:02}" for n in range(16))},
    ],
)
def test_twenty_entries_in_the_lists_fit_within_iams_limits(lists):
    def size(policy):
        return len(json.dumps(stack_with(**EVERYTHING | lists).resolve(policy), separators=(",", ":")))

    assert max(map(size, function_policies().values())) <= 10_240
    assert size(job_definitions_by_prefix()) <= 6_144


def test_the_audit_refuses_a_wrong_function_resource_or_role():
    def refused(function, operation, **params):
        audit = Audit(roles(**EVERYTHING))
        audit(Call("sagemaker", operation, params, "service", None, None, function))
        return " ".join(audit.refused)

    model = {"ModelName": "m", "ExecutionRoleArn": ROLE}
    assert refused("urgent_worker", "CreateModel", **model) == ""
    assert "api_handler may not sagemaker:CreateModel" in refused("api_handler", "CreateModel", **model)
    assert "iam:PassRole" in refused(
        "urgent_worker", "CreateModel", **model | {"ExecutionRoleArn": f"{ROLE}-3"}
    )
    assert "model/m" in refused("background_worker", "DeleteModel", ModelName="M")


def test_every_exception_is_a_write_that_is_granted():
    granted = set().union(*map(actions, roles(**EVERYTHING).values()))
    assert BESIDES.keys() <= set(filter(is_write, granted))
    assert unused_writes(roles(**EVERYTHING), granted - {"sagemaker:DeleteTags"}) == ["sagemaker:DeleteTags"]


def test_a_whole_run_that_leaves_a_write_unused_fails_under_xdist(tmp_path):
    (tmp_path / "pytest.ini").write_text(f"[pytest]\npythonpath = '{project_root()}'\n")
    (tmp_path / "test_one.py").write_text(
        "def test_one(record_property):\n    record_property('iam_actions', ['sagemaker:AddTags'])\n"
    )
    command = [sys.executable, "-m", "pytest", "-p", "tests.world_fixtures", "-n", "1"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (run.returncode, "1 passed" in run.stdout) == (1, True)
    assert "sagemaker:DeleteTags" in run.stdout
    assert "sagemaker:AddTags" not in run.stdout
