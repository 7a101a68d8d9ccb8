"""Autoscaling is detached only when AWS demands it, and always comes back whole."""

import pytest

from tests.world import (
    HOUR,
    MINUTE,
    ROLLOUT,
    config_led,
    declaration,
    model,
    step_policy,
    tracking_policy,
    variant,
)

RESIZED = declaration(variants=[variant(kind="ml.c5.large")])
NIGHT = {
    "ScheduledActionName": "night",
    "Schedule": "cron(0 22 ? * MON-FRI *)",
    "Timezone": "Europe/Berlin",
    "ScalableTargetAction": {"MinCapacity": 1, "MaxCapacity": 3},
}


def scaled(*policies, variant_name="a", low=1, high=10, **more):
    return {
        "AutoScaling": [
            {
                "VariantName": variant_name,
                "MinCapacity": low,
                "MaxCapacity": high,
                "Policies": list(policies),
                **more,
            }
        ]
    }


@pytest.fixture
def autoscaled(deployed):
    """Somebody else scales the variant in every way there is, and it has grown to six instances."""
    target = deployed.autoscale(
        2, 10, SuspendedState={"DynamicScalingInSuspended": True}, Tags={"team": "growth"}
    )
    deployed.scaling.put_scaling_policy(**target, **tracking_policy())
    deployed.create_alarm(
        "backlog", [deployed.scaling.put_scaling_policy(**target, **step_policy())["PolicyARN"]]
    )
    deployed.scaling.put_scheduled_action(**target, **NIGHT)
    deployed.advance(2 * MINUTE)
    deployed.set_count(6)
    deployed.advance(2 * MINUTE)
    deployed.forget_the_past()
    deployed.target, deployed.before = target, deployed.all_scaling()
    return deployed


def instance_type(world):
    return world.config()["ProductionVariants"][0]["InstanceType"]


@pytest.mark.slow
def test_a_new_instance_type_saves_detaches_updates_and_restores_without_shrinking(autoscaled):
    assert "saved and restored whole" in autoscaled.plan(RESIZED)["notes"][0]
    autoscaled.deploy(RESIZED)

    assert (instance_type(autoscaled), autoscaled.live("CurrentInstanceCount")) == ("ml.c5.large", {"a": 6})
    assert autoscaled.all_scaling() == autoscaled.before
    assert autoscaled.writes()[:4] == [
        "CreateEndpointConfig",
        "DeregisterScalableTarget",
        "UpdateEndpoint",
        "RegisterScalableTarget",
    ]
    [alarm] = autoscaled.cloudwatch.describe_alarms(AlarmNames=["backlog"])["MetricAlarms"]
    assert (alarm["AlarmDescription"], alarm["EvaluationPeriods"], len(alarm["AlarmActions"])) == (
        "The user's own",
        2,
        2,
    )
    assert (autoscaled.kinds(), autoscaled.alerts("Drift")) == ([], [])


@pytest.mark.slow
def test_a_new_model_deregisters_nothing(autoscaled):
    autoscaled.release("v2")
    assert autoscaled.writes() == ["CreateModel", "CreateEndpointConfig", "UpdateEndpoint"]
    assert (autoscaled.serves(), autoscaled.live("CurrentInstanceCount")) == ("v2", {"a": 6})


def test_if_aws_demands_a_deregistration_all_the_same_it_is_made_and_undone(autoscaled):
    autoscaled.fault({"strict_deregistration": True})
    autoscaled.release("v2")
    assert (autoscaled.serves(), autoscaled.all_scaling()) == ("v2", autoscaled.before)


def test_with_no_room_for_a_second_fleet_the_old_one_stays_and_scaling_is_back(autoscaled):
    autoscaled.fault({"quota": {"ml.c5.large": 4}})
    autoscaled.deploy(RESIZED)
    assert (instance_type(autoscaled), autoscaled.all_scaling()) == ("ml.m5.large", autoscaled.before)
    [alert] = autoscaled.alerts("failed")
    assert all(part in alert for part in ("ml.c5.large", "is 4 Instances", "delta of 6"))


def test_it_is_restored_after_a_failed_update(autoscaled):
    autoscaled.deploy(declaration(model("broken"), [variant(kind="ml.c5.large")]))
    assert (autoscaled.status()["rollout"]["status"], autoscaled.all_scaling()) == (
        "failed",
        autoscaled.before,
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    "operation", ["DeregisterScalableTarget", "RegisterScalableTarget", "PutScalingPolicy"]
)
def test_it_is_restored_after_a_crash(autoscaled, operation):
    autoscaled.fault({"operation": operation, "effect": "crash_after"})
    autoscaled.deploy(RESIZED)
    assert (instance_type(autoscaled), autoscaled.all_scaling()) == ("ml.c5.large", autoscaled.before)


def test_it_is_restored_after_the_declaration_is_removed(autoscaled):
    autoscaled.declare(RESIZED)
    autoscaled.until_called("UpdateEndpoint")
    autoscaled.call("DELETE", "/endpoints/churn/declaration")
    autoscaled.advance(ROLLOUT)
    assert autoscaled.all_scaling() == autoscaled.before


@pytest.mark.slow
def test_what_cannot_be_restored_is_one_loud_alert_lets_a_rollout_through_and_keeps_being_tried(autoscaled):
    autoscaled.fault({"operation": "RegisterScalableTarget", "effect": "deny", "times": 1000})
    autoscaled.deploy(RESIZED)
    autoscaled.release("v2")
    autoscaled.advance(20 * MINUTE)
    assert (autoscaled.serves(), autoscaled.live("CurrentInstanceCount"), autoscaled.kinds()) == (
        "v2",
        {"a": 6},
        ["unhealthy"],
    )
    [loud] = autoscaled.alerts("<!channel>")
    assert "cannot be restored" in loud

    autoscaled.clear_faults()
    autoscaled.advance(6 * MINUTE)
    assert (autoscaled.all_scaling(), autoscaled.kinds()) == (autoscaled.before, [])


@pytest.mark.slow
def test_a_scheduled_action_that_fell_due_while_detached_is_applied(autoscaled):
    due = autoscaled.box.now().timestamp() // 60 + 4
    local = {
        "Schedule": f"cron({due % 60:.0f} {due // 60 % 24 + 1:.0f} ? * 2 *)",
        "Timezone": "Europe/Berlin",
    }
    limits = {"ScalableTargetAction": {"MinCapacity": 7, "MaxCapacity": 9}}
    autoscaled.scaling.put_scheduled_action(
        **autoscaled.target, ScheduledActionName="monday", **local, **limits
    )
    autoscaled.deploy(RESIZED)
    autoscaled.advance(2 * MINUTE)
    assert (autoscaled.limits(), autoscaled.live("CurrentInstanceCount")) == ((7, 9), {"a": 7})


def test_an_action_with_a_rate_is_put_back_without_firing_out_of_turn(autoscaled):
    daily = {
        "ScheduledActionName": "daily",
        "Schedule": "rate(1 day)",
        "ScalableTargetAction": {"MaxCapacity": 9},
    }
    autoscaled.scaling.put_scheduled_action(**autoscaled.target, **daily)
    autoscaled.advance(MINUTE)
    autoscaled.autoscale(2, 10)
    autoscaled.deploy(RESIZED)
    put_back = autoscaled.all_scaling()["endpoint/churn/variant/a", "daily"]
    assert (autoscaled.limits(), put_back["StartTime"].day) == ((2, 10), autoscaled.box.now().day + 1)


@pytest.mark.slow
def test_what_the_owner_sets_on_a_half_restored_target_survives_a_second_detach(autoscaled):
    autoscaled.fault({"operation": "PutScalingPolicy", "effect": "deny", "times": 1000})
    autoscaled.deploy(RESIZED)
    autoscaled.autoscale(4, 30)
    autoscaled.deploy(declaration(variants=[variant(kind="ml.r5.large")]))
    autoscaled.clear_faults()
    autoscaled.advance(6 * MINUTE)
    assert (autoscaled.limits(), autoscaled.all_scaling().keys()) == ((4, 30), autoscaled.before.keys())


@pytest.mark.slow
def test_a_renamed_variant_loses_its_scaling_as_the_plan_says_and_keeps_it_if_the_update_fails(autoscaled):
    renamed = declaration(variants=[variant("b")])
    assert "ends with this rollout" in " ".join(autoscaled.plan(renamed)["notes"])
    autoscaled.fault({"update_outcome": "silent_rollback"})
    autoscaled.deploy(renamed, "?allow_removal=true")
    assert autoscaled.all_scaling() == autoscaled.before

    autoscaled.post("rollouts", retry=True)
    autoscaled.advance(ROLLOUT)
    assert (autoscaled.serves("b"), autoscaled.all_scaling(), autoscaled.kinds()) == ("v1", {}, [])


def test_a_type_that_cannot_be_autoscaled_is_refused_before_anything_is_detached(autoscaled):
    assert (
        "ml.t2.medium"
        in autoscaled.declare(declaration(variants=[variant(kind="ml.t2.medium")]), 409)["error"]["message"]
    )


@pytest.mark.slow
def test_a_config_led_heal_to_another_instance_type_detaches_once(world):
    world.build()
    world.autoscale(3, 5)
    world.declare(config_led(OnDrift="heal"))
    world.advance(2 * MINUTE)
    before = world.all_scaling()
    world.replace_config("new", kind="ml.c5.large")
    world.advance(3 * ROLLOUT)
    assert (world.serves(), world.all_scaling(), world.live("CurrentInstanceCount")) == (
        "new",
        before,
        {"a": 3},
    )
    assert world.writes().count("DeregisterScalableTarget") == 1


@pytest.mark.slow
def test_an_endpoint_at_zero_is_healthy_and_its_alarm_still_wakes_it_after_a_detach(world):
    def document(kind):
        queue = {"AsyncInferenceConfig": {"OutputConfig": {"S3OutputPath": "s3://answers"}}}
        return declaration(
            variants=[variant(kind=kind)],
            config=queue,
            blocks=scaled(step_policy(AlarmNames=["backlog"]), low=0),
        )

    world.create_alarm("backlog")
    world.deploy(document("ml.m5.large"))
    world.set_count(0)
    assert world.stays_quiet(10 * MINUTE)
    assert world.status()["sync"] == "in_sync"

    world.deploy(document("ml.c5.large"))
    world.set_count(0)
    world.advance(2 * MINUTE)
    world.set_alarm("backlog")
    world.advance(2 * MINUTE)
    assert (world.live("CurrentInstanceCount"), world.kinds()) == ({"a": 1}, [])


class TestDeclared:
    def document(self, *policies, **more):
        policies = policies or (tracking_policy(), step_policy(AlarmNames=["backlog"]))
        return declaration(
            blocks=scaled(*policies, **{"low": 2, "ScheduledActions": [NIGHT], **more}), OnDrift="heal"
        )

    @pytest.fixture
    def declared(self, world):
        world.create_alarm("backlog")
        world.deploy(self.document())
        world.advance(2 * MINUTE)
        world.forget_the_past()
        world.target = {
            "ServiceNamespace": "sagemaker",
            "ResourceId": "endpoint/churn/variant/a",
            "ScalableDimension": "sagemaker:variant:DesiredInstanceCount",
        }
        return world

    @pytest.mark.slow
    @pytest.mark.parametrize("events", ["normal", "drop"])
    def test_it_is_created_and_each_kind_of_tampering_is_healed(self, declared, events):
        before, scaling, target = declared.all_scaling(), declared.scaling, declared.target
        assert [name for _, name in before] == [None, "load", "wake", "night"]
        declared.fault({"events": events})
        for path, tamper in {
            "AutoScaling[a].MaxCapacity": lambda: scaling.register_scalable_target(**target, MaxCapacity=99),
            "AutoScaling[a].Policies[load]": lambda: scaling.put_scaling_policy(
                **target, **tracking_policy(5)
            ),
            "AutoScaling[a].Policies[wake].AlarmNames": lambda: declared.create_alarm("backlog"),
            "variant a is not autoscaled": lambda: scaling.deregister_scalable_target(**target),
        }.items():
            tamper()
            declared.advance(6 * MINUTE)
            assert (len(declared.alerts(path)) >= 1, declared.all_scaling(), declared.kinds()) == (
                True,
                before,
                [],
            )
        assert "UpdateEndpoint" not in declared.writes()

    def test_limits_that_a_scheduled_action_moves_are_not_drift(self, declared):
        soon = NIGHT | {"Schedule": "cron(0 12 * * ? *)"}
        declared.deploy(self.document(ScheduledActions=[soon]))
        assert declared.stays_quiet(HOUR)
        assert (declared.limits(), declared.status()["sync"]) == ((1, 3), "in_sync")

        declared.deploy(self.document(ScheduledActions=[soon | {"ScalableTargetAction": {"MaxCapacity": 4}}]))
        assert (declared.limits(), declared.alerts("Drift")) == ((1, 3), [])

    def test_a_new_limit_is_written_even_if_an_action_gives_the_old_one_too(self, declared):
        same = [NIGHT | {"ScalableTargetAction": {"MinCapacity": 2, "MaxCapacity": 10}}]
        for limits in ({}, {"low": 5, "high": 30}):
            declared.deploy(self.document(ScheduledActions=same, **limits))
        assert declared.limits() == (5, 30)

    def test_the_endpoints_tags_follow_onto_it(self, declared):
        for tags in ({"old": "yes"}, {"team": "risk"}):
            declared.deploy(self.document() | {"Tags": tags})
        assert declared.all_scaling()["endpoint/churn/variant/a", None]["Tags"] == {"team": "risk"}

    def test_a_policy_changes_its_type(self, declared):
        declared.deploy(self.document(step_policy("load")))
        assert (
            declared.all_scaling()["endpoint/churn/variant/a", "load"]["PolicyType"],
            declared.kinds(),
        ) == ("StepScaling", [])

    def test_a_removal_that_fails_is_a_finding_and_can_be_retried(self, declared):
        declared.fault({"operation": "DeregisterScalableTarget", "effect": "deny"})
        declared.deploy(declaration(variants=[variant(count=2)]))
        assert "is still there" in declared.status()["findings"][0]["message"]
        declared.post("rollouts", retry=True)
        declared.advance(MINUTE)
        assert (declared.all_scaling(), declared.kinds()) == ({}, [])

    def test_what_is_taken_out_is_removed_and_what_was_never_listed_stays(self, declared):
        declared.scaling.put_scaling_policy(**declared.target, **step_policy("theirs"))
        declared.deploy(self.document(tracking_policy(50), ScheduledActions=[]))
        assert [name for _, name in declared.all_scaling()] == [None, "load", "theirs"]
        assert declared.kinds() == []
        declared.deploy(declaration(), "?allow_removal=true")
        assert (declared.all_scaling(), "UpdateEndpoint" in declared.writes()) == ({}, False)

    def test_an_entry_that_was_only_observed_is_not_removed(self, autoscaled):
        autoscaled.deploy(
            declaration(
                blocks=scaled(low=2, SuspendedState={"DynamicScalingInSuspended": True}), Mode="observe"
            )
        )
        autoscaled.deploy(declaration())
        assert (autoscaled.writes(), autoscaled.alerts()) == ([], [])

    def test_a_change_applies_while_a_version_is_blocked(self, declared):
        declared.release("v2-broken")
        declared.forget_the_past()
        declared.deploy(self.document(high=20))
        assert (declared.limits(), declared.writes()) == ((2, 20), ["RegisterScalableTarget"])

    @pytest.mark.slow
    def test_a_missing_alarm_is_a_finding_that_undoes_nothing(self, world):
        world.deploy(self.document())
        [finding] = world.status()["findings"]
        assert (world.serves(), "no alarm named backlog" in finding["message"]) == ("v1", True)
        assert world.stays_quiet()
        world.create_alarm("backlog")
        world.post("rollouts", retry=True)
        world.advance(MINUTE)
        assert world.kinds() == []

    def test_a_config_led_declaration_may_scale_its_owners_variant(self, world):
        world.build()
        world.deploy(config_led() | scaled(tracking_policy(), low=2))
        assert (world.limits(), world.kinds(), world.config_name()) == ((2, 10), [], "churn-config")

    def test_provisioned_concurrency_is_scaled_too(self, world):
        serverless = {"MemorySizeInMB": 2048, "MaxConcurrency": 10, "ProvisionedConcurrency": 1}
        variants = [{"VariantName": "a", "ModelName": "main", "ServerlessConfig": serverless}]
        world.deploy(declaration(variants=variants, blocks=scaled(low=3, high=5)))
        world.advance(2 * MINUTE)
        world.release("v2")
        assert (world.serves(), world.kinds()) == ("v2", [])
        assert world.live("CurrentServerlessConfig")["a"]["ProvisionedConcurrency"] == 3
