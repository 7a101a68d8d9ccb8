"""With every event lost, the next sweep notices each kind of change."""

import pytest

from chalicelib.service.jobs import resumable
from tests.scenarios.test_monitors import monitored
from tests.world import MINUTE, component, hosting

SCALED = {"AutoScaling": [{"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 4}]}


def model_created_again(world):
    name = world.model_name()
    world.sm.delete_model(ModelName=name)
    world.create_model(name, "other")


def schedule_stopped(world):
    world.sm.stop_monitoring_schedule(MonitoringScheduleName="data")


def target_changed(world):
    world.autoscale(high=99)


def endpoint_moved(world):
    world.move_by_hand("other")
    world.until(lambda: world.endpoint()["EndpointStatus"] == "InService", 30)


def copies_changed(world):
    world.sm.update_inference_component_runtime_config(
        InferenceComponentName="chat", DesiredRuntimeConfig={"CopyCount": 3}
    )
    world.until(lambda: world.components() == {"chat": "InService"}, 10)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("document", "change", "words"),
    [
        (monitored(blocks=SCALED), model_created_again, "other.tar.gz"),
        (monitored(blocks=SCALED), schedule_stopped, "data is stopped"),
        (monitored(blocks=SCALED), target_changed, "MaxCapacity is 99"),
        (monitored({}), endpoint_moved, "other.tar.gz"),
        (hosting({"chat": component()}), copies_changed, "CopyCount is 3"),
    ],
    ids=lambda value: getattr(value, "__name__", ""),
)
def test_the_next_sweep_notices(world, document, change, words):
    world.deploy(document)
    world.advance(6 * MINUTE)
    world.forget_the_past()
    world.fault({"events": "drop"})
    change(world)
    world.advance(5 * MINUTE + 15)
    assert len(world.alerts(words)) == 1


def test_a_sweep_that_runs_out_of_time_after_every_page_goes_on_and_reads_only_what_changed(
    world, monkeypatch
):
    world.build("calm")
    world.build()
    run = resumable.run
    monkeypatch.setattr(resumable, "run", lambda *arguments: run(*arguments[:-1], lambda: False))
    world.fault({"events": "drop", "empty_pages": True})
    world.forget_the_past()
    world.replace_config("new")
    world.advance(6 * MINUTE)
    assert [call.operation for call in world.calls()][:2] == ["ListEndpoints", "ListEndpointConfigs"]
    looked_at = {call.params["EndpointName"] for call in world.calls("DescribeEndpoint")}
    assert (world.kinds(), looked_at) == (["stale_config"], {"churn"})
