"""People, other tools and faults in any order. The promises hold throughout, and in the end it settles."""

import json
import os
from collections import Counter
from contextlib import suppress

import pytest
from botocore.exceptions import ClientError
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from sagekeeper.sandbox.core import Sandbox
from tests.world import MINUTE, World, artifact, declaration, model, tracked, tracking_policy, variant

SECRET = "s3cr3t-t0k3n"
WRITES = ["CreateModel", "CreateEndpointConfig", "UpdateEndpoint", "UpdateEndpointWeightsAndCapacities"]
WRITES += ["DeregisterScalableTarget", "RegisterScalableTarget", "PutScalingPolicy", "PutItem", "SendMessage"]
READS = ["DescribeEndpoint", "DescribeEndpointConfig", "DescribeModel", "ListModelPackages", "ListEndpoints"]
PAUSES = st.sampled_from([0, 3, 10, 70, 200, 450])


def document(kind="ml.m5.large", weight=1, **policy):
    main = tracked() | {"PrimaryContainer": {"Environment": {"TOKEN": SECRET}}}
    variants = [variant("a", "main", kind=kind), variant("b", "other", weight=weight)]
    return declaration(models={"main": main, "other": model("other")}, variants=variants, **policy)


class Machine(RuleBasedStateMachine):
    """Reads after the service's own writes are always stale for a moment in the sandbox."""

    def __init__(self):
        super().__init__()
        self.world = world = World(Sandbox())
        world.deploy(document())
        world.scaling.put_scaling_policy(**world.autoscale(), **tracking_policy())
        self.scaling, self.labels, self.strays = world.all_scaling(), ["v1"], 0
        self.observed_since, self.scaled_to = None, 1
        world.forget_the_past()

    def request(self, method, route, body):
        """Injected faults may cost a request its answer, and the endpoint's state may refuse it."""
        reply = self.world.box.api(method, f"/endpoints/churn/{route}", body)
        assert reply.status in (200, 202, 400, 409, 502, 503) or self.table_is_failing(), reply.json
        assert SECRET not in json.dumps(reply.json)
        return reply

    def table_is_failing(self):
        return any(call.error for call in self.world.box.calls[-8:] if call.service in ("dynamodb", "sqs"))

    @rule(broken=st.booleans(), pause=PAUSES)
    def approve(self, broken, pause):
        self.labels.append(f"v{len(self.labels) + 1}" + "-broken" * broken)
        self.world.register(self.labels[-1])
        self.world.advance(pause)

    @rule(back=st.integers(0, 2), pause=PAUSES)
    def reject(self, back, pause):
        self.world.set_approval(max(len(self.labels) - back, 1), "Rejected")
        self.world.advance(pause)

    @rule(
        kind=st.sampled_from(["ml.m5.large", "ml.c5.large"]),
        weight=st.integers(1, 2),
        mode=st.sampled_from(["manage", "manage", "manage", "observe"]),
        drift=st.sampled_from(["alert", "heal"]),
        rejection=st.sampled_from(["alert", "rollback"]),
        pause=PAUSES,
    )
    def declare(self, kind, weight, mode, drift, rejection, pause):
        reply = self.request(
            "PUT", "declaration", document(kind, weight, Mode=mode, OnDrift=drift, OnRejection=rejection)
        )
        self.observed_since = len(self.world.box.calls) if mode == "observe" and reply.status == 200 else None
        self.world.advance(pause)

    @rule(
        asked=st.sampled_from(
            [
                ("rollouts", {}),
                ("rollouts", {"models": {"main": 1}}),
                ("rollouts", {"models": {"other": {"ModelDataUrl": artifact("pinned")}}}),
                ("rollouts", {"weights": {"b": 5}}),
                ("rollouts", {"restart": True}),
                ("rollback", {}),
                ("resume", {}),
            ]
        ),
        pause=PAUSES,
    )
    def ask(self, asked, pause):
        self.request("POST", *asked)
        self.world.advance(pause)

    @rule(
        how=st.sampled_from(["weights", "move", "replace config", "delete config", "delete model"]),
        pause=PAUSES,
    )
    def tamper(self, how, pause):
        world, self.strays = self.world, self.strays + 1
        name = f"stray{self.strays}"
        with suppress(ClientError):
            config = world.config()
            variants = [one | {"ModelName": name} for one in config["ProductionVariants"]]
            world.create_model(name)
            if how == "weights":
                world.set_weights(a=1, b=9)
            elif how == "move":
                world.create_config(name, variants)
                world.sm.update_endpoint(
                    EndpointName="churn", EndpointConfigName=name, RetainAllVariantProperties=True
                )
            elif how == "delete model":
                world.sm.delete_model(ModelName=world.model_name())
            else:
                world.sm.delete_endpoint_config(EndpointConfigName=config["EndpointConfigName"])
                if how == "replace config":
                    world.create_config(config["EndpointConfigName"], variants)
        world.advance(pause)

    @rule(count=st.integers(1, 8), pause=PAUSES)
    def scale(self, count, pause):
        if self.world.all_scaling():
            with suppress(ClientError):
                self.world.set_count(count)
                self.scaled_to = count
        self.world.advance(pause)

    @rule(
        fault=st.one_of(
            st.builds(dict, events=st.sampled_from(["drop", "duplicate", "shuffle"])),
            st.builds(dict, slack_status=st.sampled_from([500, 429, 0])),
            st.builds(
                dict,
                operation=st.sampled_from(READS + WRITES[:7]),
                effect=st.just("throttle"),
                times=st.integers(1, 5),
            ),
            st.builds(
                dict,
                operation=st.sampled_from(WRITES),
                effect=st.sampled_from(["crash_before", "crash_after", "lose_reply"]),
            ),
        )
    )
    def break_something(self, fault):
        self.world.fault(fault)

    @invariant()
    def no_handler_fails(self):
        assert (self.world.box.errors, self.world.box.dead_letters) == ([], [])

    @invariant()
    def the_fleet_is_as_large_as_its_scaler_made_it(self):
        assert self.world.live("DesiredInstanceCount")["a"] == self.scaled_to

    @invariant()
    def nothing_is_deleted_and_observing_writes_nothing_but_a_restore(self):
        assert not [write for write in self.world.writes() if write.startswith("Delete")]
        since = self.world.box.calls[self.observed_since :] if self.observed_since is not None else []
        assert not [call for call in since if call.caller == "service" and call.operation in WRITES[:5]]

    @invariant()
    def a_broken_version_never_counts_as_deployed_and_no_config_of_it_is_tried_twice(self):
        for rollout in self.world.listed("rollouts"):
            version = int(rollout["models"].get("main", "/1").rpartition("/")[2])
            assert not (rollout["status"] == "succeeded" and "broken" in self.labels[version - 1])
        failed = [
            r["revision"] for r in self.world.listed("rollouts") if "health check" in (r["error"] or "")
        ]
        assert max(Counter(failed).values(), default=1) == 1

    @invariant()
    def in_sync_means_that_it_serves_what_the_status_says(self):
        status = self.request("POST", "check", {}).json
        if (
            status.get("sync") == "in_sync"
            and status["endpoint_status"] == "InService"
            and status["rollout"]["status"] != "running"
        ):
            assert [one["model_data"] for one in status["serving"]] == [
                artifact(self.world.serves(v)) for v in "ab"
            ]
            assert "stray" not in self.world.serves()

    def teardown(self):
        world = self.world
        world.clear_faults()
        world.advance(6 * MINUTE)
        world.settle()
        if world.all_scaling() != self.scaling:
            # AWS registers no target while what the endpoint loaded is deleted. That must be the cause, and known.
            [finding] = [one for one in world.status()["findings"] if one["actual"] == "detached"]
            assert "Could not find" in finding["message"]
            assert world.alerts("Autoscaling is detached and cannot be restored")

        # Whatever went before, a declaration, a resume, an approval and a sync bring it to the newest version.
        world.declare(document("ml.r5.large"))
        world.settle()
        world.post("resume", 200)
        world.register("final")
        world.settle()
        world.post("rollouts", retry=True) if world.status()["waiting"] else None
        world.settle()
        world.post("rollouts")
        world.settle()
        world.advance(6 * MINUTE)
        assert (world.serves("a"), world.status()["sync"], world.all_scaling()) == (
            "final",
            "in_sync",
            self.scaling,
        )
        said = "\n".join(world.alerts())
        alerts = [entry for entry in world.listed("history")[:-3] if entry["next_command"]]
        owed = [entry for entry in alerts if entry["action"] != "rollout_started"]
        assert [entry["message"] for entry in owed if entry["message"] not in said] == []
        assert SECRET not in said + "".join(world.box.logs)
        assert (world.stays_quiet(11 * MINUTE), world.box.errors) == (True, [])
        world.box.close()


def explore(start, examples, steps):
    tuned = settings(
        max_examples=examples,
        stateful_step_count=steps,
        deadline=None,
        database=None,
        suppress_health_check=list(HealthCheck),
        # A run takes seconds, so shrinking one would take hours. The steps are printed as they were.
        phases=[Phase.generate],
        report_multiple_bugs=False,
    )
    run_state_machine_as_test(seed(start)(Machine), settings=tuned)


@pytest.mark.slow
def test_a_short_exploration():
    explore(1, examples=3, steps=12)


@pytest.mark.long
def test_a_long_exploration():
    explore(int(os.environ.get("SEED", "2")), examples=int(os.environ.get("EXAMPLES", "100")), steps=25)
