import pytest

from chalicelib.core.documents.difference import differences
from chalicelib.core.documents.normal_form import normal_config, normal_model
from chalicelib.core.documents.path import Path, ignores
from chalicelib.core.documents.secrets import scrubbed
from chalicelib.domain.declaration.revision import Revision
from tests.world import IMAGE, ROLE, model, variant


def paths(expected, actual):
    return [difference.path for difference in differences(expected, actual, Path("M"))]


def test_what_aws_adds_to_a_described_model_is_no_difference():
    source = {
        "S3DataSource": {
            "S3Uri": "s3://models/v1.tar.gz",
            "S3DataType": "S3Object",
            "CompressionType": "Gzip",
        }
    }
    container = model("v1", Mode="SingleModel", Environment={}, ModelDataSource=source)["PrimaryContainer"]
    described = {
        "ModelName": "m",
        "ModelArn": "arn",
        "ExecutionRoleArn": ROLE,
        "EnableNetworkIsolation": False,
    }
    assert normal_model(described | {"Containers": [container]}) == normal_model(model("v1"))


def test_order_counts_in_a_pipeline_and_not_among_subnets_or_variants():
    def pipeline(images, subnets):
        return normal_model({"Containers": [{"Image": i} for i in images], "VpcConfig": {"Subnets": subnets}})

    assert paths(pipeline("ab", ["x", "y"]), pipeline("ab", ["y", "x"])) == []
    assert paths(pipeline("ab", ["x"]), pipeline("ba", ["x"])) == [
        "M.Containers[0].Image",
        "M.Containers[1].Image",
    ]
    assert paths([variant("a"), variant("b")], [variant("b"), variant("a")]) == []


def test_a_field_that_aws_adds_later_is_carried_and_compared():
    config = normal_config({"ProductionVariants": [variant()], "NewFeature": {"On": True}})
    assert paths(config, normal_config({"ProductionVariants": [variant()]})) == ["M.NewFeature"]


def test_an_environment_key_that_looks_like_a_default_is_kept():
    assert normal_model(model(Environment={"Mode": "SingleModel"}))["PrimaryContainer"]["Environment"]


def test_a_difference_in_a_whole_container_hides_its_environment():
    [found] = differences(
        {}, {"PrimaryContainer": {"Image": IMAGE, "Environment": {"TOKEN": "hunter2"}}}, Path("M")
    )
    assert found.actual == {"Image": IMAGE, "Environment": {"TOKEN": "(hidden)"}}


def test_aws_reasons_lose_environment_values_and_keep_their_own_words():
    request = model(Environment={"TOKEN": "hunter2", "PIN": "123", "WORKERS": "1"})
    said = scrubbed("1 validation error: Value '{TOKEN=hunter2, PIN=123}' failed", request)
    assert said == "1 validation error: Value '{TOKEN=(hidden), PIN=(hidden)}' failed"


@pytest.mark.parametrize(
    ("pattern", "ignored"),
    [
        ("EndpointConfig.ProductionVariants[a].InstanceType", True),
        ("EndpointConfig.ProductionVariants[*].InstanceType", True),
        ("*.InstanceType", True),
        ("EndpointConfig.ProductionVariants", True),
        ("EndpointConfig.*", True),
        ("EndpointConfig.ProductionVariants[ab].InstanceType", False),
        ("EndpointConfig.Production", False),
        ("EndpointConfig.ProductionVariants[?].InstanceType", False),
    ],
)
def test_an_ignore_pattern_names_a_path_or_a_block_and_only_the_star_is_special(pattern, ignored):
    assert ignores([pattern], "EndpointConfig.ProductionVariants[a].InstanceType") is ignored


def test_a_revision_is_identified_by_what_would_be_deployed():
    def revision(key="main", label="v1", weight=1, order=1):
        config = normal_config(
            {"ProductionVariants": [variant("a", key, weight=weight), variant("b", key)][::order]}
        )
        return Revision(config=config, models={key: normal_model(model(label))})

    assert revision().id == revision("renamed").id == revision(order=-1).id == revision(weight=1.0).id
    assert len({revision().id, revision(label="v2").id, revision(weight=2).id}) == 3
    assert revision().combination_id == revision(weight=2).combination_id


def test_versions_are_told_without_their_path():
    group = "arn:aws:sagemaker:us-east-1:123456789012:model-package/fraud"
    [found] = differences({"ModelPackageName": f"{group}/3"}, {"ModelPackageName": f"{group}/2"})
    assert (found.as_change(), str(found)) == (
        "fraud/2 → fraud/3",
        "The version is fraud/2, expected fraud/3",
    )
