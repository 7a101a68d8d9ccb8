import pytest

from sagekeeper.sandbox.controls import BadControl


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ({}, "names no fault"),
        ({"evnts": "drop"}, "evnts"),
        ({"operation": "UpdateEndpoint"}, "give both"),
        ({"operation": "update_endpoint", "effect": "deny"}, "update_endpoint"),
        ({"operation": "UpdateEndpoint", "effect": "explode"}, "effect: Input should be 'throttle'"),
        ({"operation": "UpdateEndpoint", "effect": "deny", "code": "X"}, "go with the effect refuse"),
        ({"operation": "UpdateEndpoint", "effect": "refuse", "code": "<a b>"}, "code: String should match"),
        ({"update_outcome": "failed", "times": 0}, "times"),
        ({"latency_ms": -1}, "latency_ms"),
        ({"events": "drop", "times": 2}, "skip and times"),
        ({"quota": {"ml.m5.large": -1}}, "quota.ml.m5.large"),
        ({"endpoint_status": {"nothing": "Failed"}}, "no such endpoint"),
        ({"system_tags": {"arn:nothing": {}}}, "no resource"),
    ],
)
def test_a_wrong_fault_names_its_cause(aws, body, cause):
    with pytest.raises(BadControl, match=cause):
        aws.fault(body)


def test_a_partly_wrong_fault_changes_nothing(estate):
    with pytest.raises(BadControl):
        estate.sandbox.fault({"empty_pages": True, "endpoint_status": {"nothing": "Failed"}})
    assert "NextToken" not in estate.sm.list_models()


def test_a_refusal_meets_only_the_counted_calls_of_the_service(estate, as_service, refused):
    error = {"code": "ResourceLimitExceeded", "message": "No more."}
    estate.sandbox.fault({"operation": "CreateModel", "effect": "refuse", "skip": 1, "times": 2} | error)
    create = as_service("sagemaker").create_model
    fields = {"ExecutionRoleArn": estate.role, "PrimaryContainer": {"Image": "i"}}
    create(ModelName="first", **fields)
    estate.model("theirs")
    for _ in range(2):
        estate.settle()
        with refused("No more.", "ResourceLimitExceeded"):
            create(ModelName="second", **fields)
    estate.settle()
    create(ModelName="second", **fields)


def test_faults_add_up_until_they_are_cleared(estate):
    estate.sandbox.fault({"empty_pages": True})
    estate.sandbox.fault({"trail": False})
    assert "NextToken" in estate.sm.list_models()
    estate.sandbox.clear_faults()
    assert "NextToken" not in estate.sm.list_models()


def test_latency_slows_only_the_calls_of_the_service_which_take_effect_halfway(aws, as_service):
    def milliseconds(client):
        began = aws.now()
        client.list_models()
        return [round((at - began).total_seconds() * 1000) for at in (aws.calls[-1].at, aws.now())]

    aws.fault({"latency_ms": 100})
    assert milliseconds(as_service("sagemaker")) == [51, 101]
    assert milliseconds(aws.client("sagemaker")) == [1, 1]
    aws.clear_faults()
    assert milliseconds(as_service("sagemaker")) == [1, 1]
