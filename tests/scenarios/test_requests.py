"""Rolling out and back over HTTP."""

import pytest

from tests.world import (
    IMAGE,
    MINUTE,
    ROLLOUT,
    artifact,
    config_led,
    declaration,
    model,
    tracked,
    two_variants,
    variant,
)


class TestRollouts:
    @pytest.mark.slow
    def test_a_version_is_pinned_an_approval_behind_it_is_announced_and_resume_lets_it_in(self, deployed):
        deployed.release("v2")
        rollout = deployed.post("rollouts", models={"main": 1}, reason="comparing")
        assert (rollout["status"], rollout["actor"]) == ("queued", "arn:aws:iam::123456789012:user/sandbox")
        deployed.advance(ROLLOUT)
        deployed.release("v3")
        deployed.deploy()

        status = deployed.status()
        assert (deployed.serves(), status["waiting"], status["pins"]) == (
            "v1",
            "pinned",
            {"models": {"main": "churn/1"}},
        )
        [notice] = deployed.alerts("is pinned")
        assert "churn/3" in notice

        assert deployed.post("resume", 200)["pins"] == {}
        deployed.advance(ROLLOUT)
        assert (deployed.serves(), deployed.status()["rollout"]["trigger"]) == ("v3", "resume")

    def test_a_package_of_another_group_is_rolled_out_by_its_arn(self, deployed):
        deployed.post("rollouts", models={"main": deployed.register("f1", group="fraud")})
        deployed.advance(ROLLOUT)
        assert (deployed.serves(), deployed.kinds()) == ("f1", [])

    @pytest.mark.slow
    def test_an_image_and_an_artifact_are_rolled_out_one_after_the_other(self, world):
        world.deploy(declaration(model("v1")))
        for choice in ({"Image": IMAGE + "0"}, {"ModelDataUrl": artifact("v2")}):
            world.post("rollouts", models={"main": choice})
            world.advance(ROLLOUT)
        assert (world.serves(), world.status()["serving"][0]["image"]) == ("v2", IMAGE + "0")

    @pytest.mark.slow
    def test_a_pin_ends_when_the_declaration_changes_that_model_or_the_weights(self, world):
        world.deploy(two_variants())
        world.post("rollouts", models={"other": {"ModelDataUrl": artifact("pinned")}}, weights={"a": 1})
        world.advance(ROLLOUT)
        assert list(world.declare(two_variants(3, 1))["pins"]) == ["models"]
        document = two_variants(3, 1)
        document["Models"]["other"] = model("declared")
        world.deploy(document)
        assert (world.serves("b"), world.live("CurrentWeight"), world.status()["pins"]) == (
            "declared",
            {"a": 3, "b": 1},
            {},
        )

    def test_asking_for_the_declared_weights_corrects_weights_set_by_hand(self, world):
        world.deploy(two_variants())
        world.set_weights(a=1, b=1)
        world.advance(3 * MINUTE)
        world.post("rollouts", weights={"a": 9, "b": 1})
        world.advance(3 * MINUTE)
        assert (world.live("CurrentWeight"), world.kinds()) == ({"a": 9, "b": 1}, [])

    def test_restart_swaps_the_fleet_though_nothing_changed(self, deployed):
        for _ in range(2):
            deployed.post("rollouts", restart=True)
            deployed.advance(ROLLOUT)
        assert deployed.writes().count("UpdateEndpoint") == 2
        assert ("CreateModel" in deployed.writes(), deployed.kinds()) == (False, [])

    def test_a_sync_of_an_endpoint_that_is_in_sync_succeeds_and_writes_nothing(self, deployed):
        deployed.post("rollouts")
        deployed.advance(MINUTE)
        assert (deployed.status()["rollout"]["status"], deployed.writes()) == ("succeeded", [])

    def test_what_is_blocked_needs_retry(self, deployed):
        deployed.fault({"update_outcome": "silent_rollback"})
        deployed.release("v2")
        assert deployed.post("rollouts", 409, models={"main": 2})["error"]["code"] == "blocked"
        assert deployed.status()["pins"] == {}
        deployed.post("rollouts", models={"main": 2}, retry=True)
        deployed.advance(ROLLOUT)
        assert deployed.serves() == "v2"

    @pytest.mark.slow
    def test_requests_during_a_rollout_queue_and_merge_the_newer_winning(self, world):
        world.deploy(two_variants())
        world.register("v2")
        world.advance(MINUTE)
        first = world.post(
            "rollouts", weights={"a": 1, "b": 2}, models={"other": {"ModelDataUrl": artifact("new")}}
        )
        second = world.post("rollouts", weights={"b": 4})
        world.register("v3")
        world.advance(2 * ROLLOUT)

        assert (world.serves("a"), world.serves("b"), world.live("CurrentWeight")) == (
            "v3",
            "new",
            {"a": 1, "b": 4},
        )
        outcomes = {r["id"]: (r["status"], r["superseded_by"]) for r in world.listed("rollouts")}
        assert outcomes[first["id"]] == ("superseded", second["id"])
        assert outcomes[second["id"]] == ("succeeded", None)

    @pytest.mark.slow
    def test_retry_lifts_the_last_failure_and_not_a_rollback_beside_it(self, deployed):
        deployed.release("v2")
        deployed.post("rollback")
        deployed.advance(ROLLOUT)
        deployed.post("resume", 200)
        deployed.fault({"quota": {"ml.m5.large": 2}})
        deployed.deploy(declaration(variants=[variant(count=3)]))
        deployed.clear_faults()
        deployed.post("rollouts", retry=True)
        deployed.advance(ROLLOUT)
        assert (deployed.serves(), deployed.live("CurrentInstanceCount")) == ("v1", {"a": 3})

    @pytest.mark.slow
    def test_retry_after_a_failed_restart_restarts(self, deployed):
        deployed.fault({"update_outcome": "silent_rollback"})
        for body in ({"restart": True}, {"retry": True}):
            deployed.post("rollouts", **body)
            deployed.advance(ROLLOUT)
        assert deployed.writes().count("UpdateEndpoint") == 2

    def test_a_queued_request_for_what_then_fails_does_not_claim_success(self, deployed):
        deployed.register("v2-broken")
        deployed.advance(MINUTE)
        deployed.post("rollouts", models={"main": 2})
        deployed.advance(ROLLOUT)
        assert [rollout["status"] for rollout in deployed.listed("rollouts")[:2]] == ["cancelled", "failed"]

    @pytest.mark.slow
    def test_a_variant_that_is_left_out_keeps_its_live_weight_during_a_rollout_too(self, world):
        world.deploy(two_variants())
        world.set_weights(a=1, b=50)
        world.register("v2")
        world.advance(3 * MINUTE)
        world.post("rollouts", weights={"a": 2})
        world.advance(ROLLOUT)
        assert world.live("CurrentWeight") == {"a": 2, "b": 50}

    def test_ignoring_a_tracked_model_silences_it_and_approvals_still_deploy(self, world):
        world.deploy(declaration(Ignore=["Models.main"]))
        world.release("v2")
        assert world.serves() == "v2"

    def test_a_dry_run_gives_the_plan_and_changes_nothing(self, deployed):
        deployed.release("v2")
        before = deployed.status(), deployed.listed("history")
        for route, body in (("rollouts", {"models": {"main": 1}}), ("rollback", {})):
            plan = deployed.post(route, 200, dry_run=True, **body)
            assert plan["steps"][-1]["action"] == "update_endpoint"
        assert (deployed.status(), deployed.listed("history")) == before

    def test_an_expected_revision_that_is_not_serving_is_refused(self, deployed):
        assert (
            deployed.post("rollouts", 409, expected_revision="0" * 12)["error"]["code"]
            == "unexpected_revision"
        )
        deployed.post("rollouts", expected_revision=deployed.status()["revision"])

    def test_a_repeated_idempotency_key_gets_the_first_answer_and_a_misused_one_is_refused(self, deployed):
        key = {"Idempotency-Key": "once"}
        first = deployed.post("rollouts", headers=key, restart=True)
        assert deployed.post("rollouts", headers=key, restart=True)["id"] == first["id"]
        deployed.advance(ROLLOUT)
        again = deployed.post("rollouts", headers=key, restart=True)
        assert (again["id"], again["status"]) == (first["id"], "succeeded")
        assert deployed.post("rollouts", 409, headers=key)["error"]["code"] == "key_reused"
        deployed.advance(ROLLOUT)
        assert deployed.writes().count("UpdateEndpoint") == 1


class TestRollback:
    @pytest.fixture
    def at_v3(self, deployed):
        deployed.release("v2", "v3")
        deployed.forget_the_past()
        return deployed

    @pytest.mark.slow
    def test_nothing_automatic_undoes_it_and_resume_leaves_the_bad_version_blocked(self, at_v3):
        at_v3.post("rollback", reason="bad scores")
        at_v3.advance(ROLLOUT)
        at_v3.declare(declaration())
        at_v3.set_approval(3, "Approved")
        assert at_v3.stays_quiet()
        assert (at_v3.serves(), at_v3.status()["sync"]) == ("v2", "in_sync")

        status = at_v3.post("resume", 200)
        assert (status["waiting"], at_v3.stays_quiet()) == ("blocked", True)
        assert "bad scores" in status["waiting_reason"]
        at_v3.release("v4")
        assert at_v3.serves() == "v4"

    @pytest.mark.slow
    def test_asking_twice_never_returns_to_the_bad_version(self, at_v3):
        first = at_v3.post("rollback")
        at_v3.advance(MINUTE)
        assert at_v3.post("rollback")["id"] == first["id"]
        at_v3.advance(ROLLOUT)
        assert at_v3.serves() == "v2"
        at_v3.post("rollback")
        at_v3.advance(ROLLOUT)
        assert at_v3.serves() == "v1"
        assert at_v3.post("rollback", 409)["error"]["code"] == "no_target"

    @pytest.mark.slow
    def test_it_passes_over_a_rejected_version_which_cannot_be_asked_for_either(self, at_v3):
        at_v3.set_approval(2, "Rejected")
        second = at_v3.listed("revisions")[1]["id"]
        assert at_v3.post("rollback", 409, revision=second)["error"]["code"] == "cannot_rebuild"
        at_v3.post("rollback")
        at_v3.advance(ROLLOUT)
        assert at_v3.serves() == "v1"

    @pytest.mark.slow
    def test_a_chosen_revision_is_rebuilt_even_if_its_config_and_model_are_gone(self, at_v3):
        oldest = at_v3.listed("revisions")[-1]["id"]
        for name in at_v3.configs() - {at_v3.config_name()}:
            at_v3.sm.delete_endpoint_config(EndpointConfigName=name)
        for name in at_v3.models() - {at_v3.model_name()}:
            at_v3.sm.delete_model(ModelName=name)
        at_v3.post("rollback", revision=oldest)
        at_v3.advance(ROLLOUT)
        assert (at_v3.serves(), at_v3.status()["revision"]) == ("v1", oldest)

    @pytest.mark.slow
    def test_it_waits_for_an_update_in_progress_and_returns_to_what_served_before(self, at_v3):
        at_v3.register("v4")
        at_v3.until_called("UpdateEndpoint")
        at_v3.post("rollouts", restart=True)
        at_v3.post("rollback")
        at_v3.advance(3 * ROLLOUT)
        assert (at_v3.serves(), at_v3.writes().count("UpdateEndpoint")) == ("v3", 2)
        assert [call.error for call in at_v3.calls("UpdateEndpoint")] == [None, None]

    @pytest.mark.slow
    def test_it_overtakes_a_rollout_whose_update_has_not_been_sent(self, at_v3):
        at_v3.register("v4")
        at_v3.until_called("CreateModel")
        at_v3.post("rollback")
        at_v3.advance(ROLLOUT)
        assert (at_v3.serves(), at_v3.calls("UpdateEndpoint")) == ("v3", [])
        assert [r["status"] for r in at_v3.listed("rollouts")[:2]] == ["succeeded", "superseded"]

    @pytest.mark.slow
    def test_it_passes_over_changes_of_weights_and_keeps_the_current_ones(self, world):
        world.deploy(two_variants())
        world.release("v2")
        for weight in range(2, 5):
            world.deploy(two_variants(1, weight))
        world.post("rollback")
        world.advance(ROLLOUT)
        assert (world.serves(), world.live("CurrentWeight"), world.kinds()) == ("v1", {"a": 1, "b": 4}, [])

    @pytest.mark.slow
    def test_a_change_of_config_is_rolled_back_and_stays_so(self, deployed):
        changed = declaration(variants=[variant(kind="ml.c5.large")])
        deployed.deploy(changed)
        deployed.post("rollback")
        deployed.advance(ROLLOUT)
        deployed.declare(changed)
        assert deployed.stays_quiet()
        deployed.post("resume", 200)
        assert deployed.stays_quiet()
        assert (deployed.config()["ProductionVariants"][0]["InstanceType"], deployed.kinds()) == (
            "ml.m5.large",
            [],
        )

    @pytest.mark.slow
    def test_going_back_to_another_instance_type_does_not_shrink_the_fleet(self, deployed):
        deployed.deploy(declaration(variants=[variant(kind="ml.c5.large", count=8)]))
        deployed.post("rollback")
        deployed.advance(ROLLOUT)
        assert (deployed.live("CurrentInstanceCount"), deployed.kinds()) == ({"a": 8}, [])

    @pytest.mark.slow
    def test_a_queued_request_about_another_model_runs_after_it(self, world):
        world.deploy(two_variants())
        world.register("v2")
        world.advance(MINUTE)
        request = world.post("rollouts", models={"other": {"ModelDataUrl": artifact("new")}})
        world.post("rollback")
        world.advance(3 * ROLLOUT)
        assert (world.serves("a"), world.serves("b")) == ("v1", "new")
        assert world.call("GET", f"/endpoints/churn/rollouts/{request['id']}")["status"] == "succeeded"

    @pytest.mark.slow
    def test_new_container_settings_do_not_bring_a_rolled_back_version_in_again(self, at_v3):
        at_v3.post("rollback")
        at_v3.advance(ROLLOUT)
        at_v3.deploy(declaration(tracked() | {"PrimaryContainer": {"Environment": {"WORKERS": "2"}}}))
        assert (at_v3.serves(), at_v3.status()["waiting"]) == ("v2", "blocked")

    @pytest.mark.slow
    def test_the_first_rollout_can_be_rolled_back_to_what_served_before_sagekeeper(self, world):
        world.build()
        world.deploy()
        world.post("rollback")
        world.advance(ROLLOUT)
        assert (world.serves(), world.kinds()) == ("old", [])

    @pytest.mark.slow
    def test_it_undoes_a_change_by_hand(self, at_v3):
        at_v3.move_by_hand("stray")
        at_v3.advance(ROLLOUT)
        at_v3.post("rollback")
        at_v3.advance(ROLLOUT)
        assert (at_v3.serves(), at_v3.kinds()) == ("v3", [])

    def test_a_config_led_endpoint_is_rolled_back_by_its_owner(self, world):
        world.build()
        world.declare(config_led())
        assert world.post("rollback", 409)["error"]["code"] == "config_led"


def test_the_history_says_who_did_what_why_and_with_what_outcome(deployed):
    deployed.release("v2")
    signed = {
        "Authorization": "AWS4-HMAC-SHA256 Credential=oncall/20260105/us-east-1/execute-api/aws4_request"
    }
    deployed.post("rollback", headers=signed, reason="<!channel> 精度が低い & falling")
    deployed.advance(ROLLOUT)

    newest, *_, oldest = deployed.listed("history")
    assert (newest["actor"], newest["reason"], newest["outcome"]) == (
        "arn:aws:iam::123456789012:user/oncall",
        "<!channel> 精度が低い & falling",
        "succeeded",
    )
    assert oldest["action"] == "declared"
    assert "&lt;!channel&gt; 精度が低い &amp; falling" in deployed.alerts()[-1]
    assert [(r["serving"], r["blocked"]) for r in deployed.listed("revisions")] == [
        (True, False),
        (False, True),
    ]
