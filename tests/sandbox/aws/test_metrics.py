from datetime import timedelta

import pytest

from sagekeeper.sandbox.controls import BadControl

TRAFFIC = {"traffic": {"endpoint": "churn", "per_minute": 600}}


def read(aws, name, statistic="Sum", minutes=10, period=60, unit=None, **dimensions):
    dimensions = dimensions or {"VariantName": "a"}
    if "VariantName" in dimensions:
        dimensions["EndpointName"] = "churn"
    listed = [{"Name": key, "Value": value} for key, value in dimensions.items()]
    metric = {"Namespace": "AWS/SageMaker", "MetricName": name, "Dimensions": listed}
    asked = {"Metric": metric, "Period": period, "Stat": statistic} | ({"Unit": unit} if unit else {})
    pages = (
        aws.client("cloudwatch")
        .get_paginator("get_metric_data")
        .paginate(
            MetricDataQueries=[{"Id": "m", "MetricStat": asked}],
            StartTime=aws.now() - timedelta(minutes=minutes),
            EndTime=aws.now(),
            PaginationConfig={"PageSize": 6},
        )
    )
    return [value for page in pages for value in page["MetricDataResults"][0]["Values"]]


def test_requests_follow_the_weights_and_show_late_with_the_newest_first(aws, estate):
    estate.live({"InitialVariantWeight": 3}, {"VariantName": "b"})
    aws.fault(TRAFFIC)
    aws.advance(120)
    assert set(read(aws, "Invocations")) == {0}
    estate.resize({"DesiredWeight": 1})
    aws.advance(300)
    assert read(aws, "Invocations", minutes=8) == [300, 300, 450, 450, 450, 0]
    assert read(aws, "Invocations", VariantName="b", EndpointConfigName="old")[:3] == [300, 300, 150]
    assert read(aws, "Invocations", EndpointName="churn") == read(aws, "Invocations", unit="Count") == []


def test_a_model_answers_as_told_and_the_past_stays_as_it_was(aws, estate):
    estate.live()
    aws.fault(TRAFFIC | {"behaviour": {"match": "repo/old", "error_rate": 0.2, "latency_ms": 90}})
    aws.advance(600)
    aws.clear_faults()
    aws.advance(600)
    whole = {"minutes": 20, "period": 1200}
    assert read(aws, "Invocations", **whole) == [6000]
    assert read(aws, "Invocation5XXErrors", "Average", **whole) == [pytest.approx(0.2, rel=0.1)]
    assert read(aws, "InvocationModelErrors", **whole) == [sum(read(aws, "Invocation5XXErrors", minutes=20))]
    assert read(aws, "ModelLatency", "Average", **whole) == [pytest.approx(90_000, rel=0.1)]
    assert read(aws, "ModelLatency", "p99", **whole) == [pytest.approx(190_000, rel=0.15)]


def test_two_weeks_add_up_and_a_real_call_counts(aws, estate):
    estate.live()
    estate.invoke()
    aws.fault({"traffic": {"endpoint": "churn", "per_minute": 0.5}})
    aws.advance(14 * 86400 + 150)
    assert sum(read(aws, "Invocations", minutes=15 * 1440, period=86400)) == 14 * 720 + 1


def test_a_shadow_gets_copies(aws, estate):
    shadow = {"VariantName": "s", "ModelName": "old", "InitialVariantWeight": 0.5}
    estate.live(
        ShadowProductionVariants=[shadow | {"InstanceType": "ml.m5.large", "InitialInstanceCount": 1}]
    )
    aws.fault(TRAFFIC)
    aws.advance(300)
    assert (read(aws, "Invocations")[0], read(aws, "Invocations", VariantName="s")[0]) == (600, 300)


def test_serverless_has_no_model_errors_and_no_zeros(aws, estate):
    estate.live(estate.serverless())
    aws.fault(TRAFFIC)
    aws.advance(300)
    assert (read(aws, "Invocations"), read(aws, "InvocationModelErrors")) == ([600] * 3, [])


def test_async_has_no_invocations(aws, estate):
    estate.live(AsyncInferenceConfig={"OutputConfig": {"S3OutputPath": "s3://out/"}})
    aws.fault(TRAFFIC)
    aws.advance(300)
    assert read(aws, "Invocations") == []
    assert read(aws, "InvocationsProcesssed")[0] + read(aws, "InvocationFailures")[0] == 600


def test_components_count_under_their_own_names_only(aws, estate):
    estate.host()
    estate.component("one", copies=2)
    estate.component("two")
    estate.settle()
    aws.fault(TRAFFIC)
    aws.advance(300)
    assert read(aws, "InvocationsPerCopy", InferenceComponentName="one") == [150] * 3
    assert set(read(aws, "Invocations")) == {0}


def test_a_rate_above_one_is_refused(aws):
    with pytest.raises(BadControl, match=r"behaviour\.error_rate"):
        aws.fault({"behaviour": {"match": "v2", "error_rate": 2}})
