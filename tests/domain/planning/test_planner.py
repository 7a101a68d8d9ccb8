from chalicelib.core.changes.rollout import GOING_BACK, HEAL, SYNC, Scope
from chalicelib.domain.planning.planner import make_plan
from tests.tables import component, declare, hosting, revision, situation, split, table, variant

NEW_CONFIG = ["create_config", "update_endpoint"]
NEW_MODEL = ["create_model", *NEW_CONFIG]
LARGER = declare(variant(kind="ml.m5.4xlarge"))
CONFIG_LED = declare(EndpointConfig=None)
CHECKS = {"Verify": {"Invoke": [{"Body": "1"}], "BakeSeconds": 60}}
ALARM = {"Verify": {"Alarms": ["errors"]}}
HOSTING = hosting(x=component(), y=component("fixed"))
CLOUDFORMATION = {"tags": {"aws:cloudformation:stack-name": "ml"}}
IGNORE_WEIGHTS = {"Ignore": ["EndpointConfig.ProductionVariants[*].InitialVariantWeight"]}
SERVERLESS = {
    "VariantName": "a",
    "ModelName": "main",
    "ServerlessConfig": {"MemorySizeInMB": 1024, "MaxConcurrency": 1},
}
ROUTING = {
    "Type": "CANARY",
    "WaitIntervalInSeconds": 60,
    "CanarySize": {"Type": "INSTANCE_COUNT", "Value": 1},
}
CANARY = {"BlueGreenUpdatePolicy": {"TrafficRoutingConfiguration": ROUTING}}
BACK_TO_90_10 = {
    "declared": split(9, 1),
    "was": split(1, 9),
    "serves": 2,
    "scope": GOING_BACK.but(weights=True),
}


def plan(declared=None, *, to=1, scope=None, **world):
    """From version 1 of the declaration as it `was`, which is the plain one unless a row says."""
    now = situation(declared, **{"was": declare()} | world)
    return make_plan(now, revision(to, now.state.declaration), scope or Scope())


def same(declared, **given):
    return dict(declared=declared, was=declared, **given)


def switch(given):
    [step] = [step for step in plan(**given).steps if step.action == "update_endpoint"]
    return step


@table(
    {
        "nothing": ({}, []),
        "a sync with nothing to correct": ({"scope": SYNC}, []),
        "a first creation": ({"serves": None}, ["create_model", "create_config", "create_endpoint"]),
        "a version": ({"to": 2}, NEW_MODEL),
        "an instance type": ({"declared": LARGER}, NEW_CONFIG),
        "a restart": ({"scope": Scope(restart=True)}, NEW_CONFIG),
        "a count": ({"declared": declare(variant(count=3))}, ["set_in_place"]),
        "weights": ({"declared": split(1, 1), "was": split(9, 1)}, ["set_in_place"]),
        "weights in the same proportions": ({"declared": split(90, 10), "was": split(9, 1)}, []),
        "weights leave a count set by hand": (
            {"declared": split(1, 1), "was": split(9, 1), "live": {"b": (1, 4)}},
            ["set_in_place"],
        ),
        "tags": ({"declared": declare(Tags={"team": "risk"})}, ["retag"]),
        "a count set by hand": ({"live": {"a": (1, 5)}}, []),
        "a heal of that count": ({"live": {"a": (1, 5)}, "scope": HEAL}, ["set_in_place"]),
        "a heal leaves a scaler's count": ({"live": {"a": (1, 5)}, "scope": HEAL, "scaled": "a"}, []),
        "the config was deleted": (
            {"to": 2, "seen": {"configs": {"live": None}}},
            ["create_model", "create_config", *NEW_CONFIG],
        ),
        "a sync of a deleted endpoint": (
            {"seen": {"endpoint": None}, "scope": SYNC},
            ["create_config", "create_endpoint"],
        ),
        "our own first creation failed": (
            {"status": "Failed", "creating": True, "seen": {"tags": {"sagekeeper:installation": "test"}}},
            ["create_config", "delete_failed_endpoint", "create_endpoint"],
        ),
        "taken over from CloudFormation": (
            {"to": 2, "seen": CLOUDFORMATION, "policy": {"TakeOver": True}},
            NEW_MODEL,
        ),
        "a config-led restart": (
            {"declared": CONFIG_LED, "scope": Scope(restart=True)},
            [*NEW_CONFIG, "update_endpoint", "delete_copy"],
        ),
        "a scaled variant's version": ({"to": 2, "scaled": "a"}, NEW_MODEL),
        "a scaled variant's type": (
            {"declared": LARGER, "scaled": "a"},
            ["create_config", "detach_scaling", "update_endpoint", "restore_scaling"],
        ),
        "the type of a scaled variant's sibling": (
            {
                "declared": declare(variant("a", "fixed"), variant("b", kind="ml.c5.large")),
                "was": split(1, 1),
                "scaled": "a",
            },
            NEW_CONFIG,
        ),
        "a version is verified": ({"to": 2, "policy": CHECKS}, [*NEW_MODEL, "invoke", "bake"]),
        "a restart is verified": (
            {"scope": Scope(restart=True), "policy": CHECKS},
            [*NEW_CONFIG, "invoke", "bake"],
        ),
        "a count is not": ({"declared": declare(variant(count=3), policy=CHECKS)}, ["set_in_place"]),
        "nor is a rollback": ({"serves": 2, "scope": GOING_BACK, "policy": CHECKS}, NEW_MODEL),
        "nor a heal": ({"status": "UpdateRollbackFailed", "scope": HEAL, "policy": CHECKS}, NEW_CONFIG),
        "a rollback moves the weights first": (BACK_TO_90_10, ["set_in_place", *NEW_MODEL]),
        "a rollout does not": (BACK_TO_90_10 | {"scope": Scope()}, NEW_MODEL),
        "nor a rollback to a drained variant": (BACK_TO_90_10 | {"was": split(1, 0)}, NEW_MODEL),
    }
)
def test_the_steps_for_a_change(given, answer):
    found = plan(**given)
    assert found.refusal is None
    assert [step.action for step in found.steps] == answer


@table(
    {
        "a version touches one component": (same(HOSTING, to=2), ["Update component x"]),
        "copies change in place": (
            {"declared": hosting(x=component(copies=3)), "was": hosting(x=component())},
            ["Set component x to 3 copies, in place"],
        ),
        "the old goes after the new has come": (
            {"declared": hosting(y=component()), "was": hosting(x=component())},
            ["Create component y", "Delete component x"],
        ),
        "none can be created without copies": (
            {"declared": hosting(x=component(copies=0)), "was": hosting()},
            ["Create component x", "Set component x to 0 copies, in place"],
        ),
        "one that was never declared stays": (
            {"declared": hosting(x=component()), "was": HOSTING, "managed": frozenset()},
            [],
        ),
        "only the changed one is invoked": (
            same(hosting(CHECKS, x=component(), y=component("fixed")), to=2),
            ["Update component x", "Invoke component x", "Bake for 60 seconds"],
        ),
    }
)
def test_the_steps_for_components(given, answer):
    assert [str(step) for step in plan(**given).steps if step.action != "create_model"] == answer


def test_variants_grow_before_traffic_shifts_and_shrink_after():
    declared = declare(variant("a", "fixed", count=1, weight=1), variant("b", count=4, weight=9))
    assert [step.variant for step in plan(declared, was=split(9, 1)).steps] == ["b", None, "a"]


@table(
    {
        "weights set by hand": (same(split(9, 1), live={"a": (5, 2), "b": (5, 2)}), [(5, 2), (5, 2)]),
        "unless the revision changes them": (
            {"declared": split(1, 9), "was": split(9, 1), "live": {"a": (5, 2), "b": (5, 2)}},
            [(1, 2), (9, 2)],
        ),
        "ignored weights, even then": (
            {"declared": split(1, 9, policy=IGNORE_WEIGHTS), "was": split(9, 1)},
            [(9, 2), (1, 2)],
        ),
        "a count set by hand": ({"live": {"a": (1, 5)}}, [(1, 5)]),
        "unless the revision changes it": (
            {"declared": declare(variant(count=3)), "live": {"a": (1, 5)}},
            [(1, 3)],
        ),
        "or a sync corrects it": ({"live": {"a": (1, 5)}, "scope": SYNC}, [(1, 2)]),
        "a scaler's count, even in a sync": ({"live": {"a": (1, 5)}, "scaled": "a", "scope": SYNC}, [(1, 5)]),
        "a declared count above the scaler's": (
            {"declared": declare(variant(count=8)), "live": {"a": (1, 5)}, "scaled": "a"},
            [(1, 8)],
        ),
        "a declared count below the scaler's": (
            {"declared": declare(variant(count=3)), "live": {"a": (1, 5)}, "scaled": "a"},
            [(1, 5)],
        ),
        "never no instances": ({"live": {"a": (1, 0)}, "scaled": "a"}, [(1, 1)]),
    }
)
def test_the_weights_and_counts_that_a_new_config_carries(given, answer):
    variants = switch({"to": 2} | given).loads.content.config["ProductionVariants"]
    assert [(one["InitialVariantWeight"], one["InitialInstanceCount"]) for one in variants] == answer


@table(
    {
        "each changed variant": ([{"Body": "1"}], ["b"]),
        "or the one that an entry names": ([{"Body": "1"}, {"Body": "2", "TargetVariant": "a"}], ["b", "a"]),
    }
)
def test_which_variants_are_invoked(given, answer):
    steps = plan(**same(split(1, 1, policy={"Verify": {"Invoke": given}}), to=2)).steps
    assert [step.request["TargetVariant"] for step in steps if step.action == "invoke"] == answer


@table({"a rollout": (Scope(), CANARY), "a rollback": (GOING_BACK, None)})
def test_the_strategy_that_is_sent(given, answer):
    assert switch({"declared": declare(DeploymentConfig=CANARY), "to": 2, "scope": given}).strategy == answer


@table(
    {
        "to serverless": ({"declared": declare(SERVERLESS)}, "impossible"),
        "to asynchronous": (
            {
                "declared": declare(
                    EndpointConfig={
                        "ProductionVariants": [variant()],
                        "AsyncInferenceConfig": {"OutputConfig": {"S3OutputPath": "s3://out"}},
                    }
                )
            },
            "impossible",
        ),
        "to components": ({"declared": HOSTING}, "impossible"),
        "a scaled variant to a burstable type": (
            {"declared": declare(variant(kind="ml.t2.medium")), "scaled": "a"},
            "impossible",
        ),
        "a component to another variant": (
            {"declared": hosting(x=component(on="b")), "was": hosting(x=component())},
            "impossible",
        ),
        "a deleted endpoint": ({"to": 2, "seen": {"endpoint": None}}, "deleted"),
        "a heal of a deleted endpoint": ({"scope": HEAL, "seen": {"endpoint": None}}, "deleted"),
        "a failed endpoint that is not our creation": ({"to": 2, "status": "Failed"}, "endpoint_failed"),
        "CloudFormation's endpoint": ({"to": 2, "seen": CLOUDFORMATION}, "owned_by_cloudformation"),
        "a config-led creation": ({"declared": CONFIG_LED, "serves": None}, "config_led"),
        "a heal of an owner's deleted config": (
            {"declared": CONFIG_LED, "scope": HEAL, "seen": {"configs": {"live": None}}},
            "incomplete",
        ),
        "a model that does not exist": ({"declared": declare(variant(model="theirs"))}, "missing_model"),
        "a canary on one instance": (
            same(declare(variant(count=1), DeploymentConfig=CANARY), to=2),
            "strategy",
        ),
        "a canary to another variant": (
            {"declared": declare(variant("b"), DeploymentConfig=CANARY)},
            "strategy",
        ),
        "a missing alarm": ({"to": 2, "policy": ALARM}, "alarm"),
        "a firing alarm": ({"to": 2, "policy": ALARM, "seen": {"alarms": {"errors": "ALARM"}}}, "alarm"),
    }
)
def test_what_is_refused_before_any_write(given, answer):
    found = plan(**given)
    assert (found.refusal.code, found.steps) == (answer, ())
