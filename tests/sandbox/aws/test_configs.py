import pytest

VPC = {"VpcConfig": {"SecurityGroupIds": ["sg-1"], "Subnets": ["subnet-1"]}}
ASYNC = {"AsyncInferenceConfig": {"OutputConfig": {"S3OutputPath": "s3://b/out"}}}
TRACING = {"TracingConfig": {"EnableTracing": True, "InitialSamplingPercentage": 5}}
CAP = {
    "CrossRegionTrafficConfig": {
        "MaxInvocationsPerSecondPerInstance": 5,
        "MaxCrossRegionPercentPerEndpoint": 5,
    }
}
CAPTURE = {
    "DataCaptureConfig": {
        "InitialSamplingPercentage": 5,
        "DestinationS3Uri": "s3://b/c",
        "CaptureOptions": [{"CaptureMode": "Input"}],
    }
}
HOST = {"ExecutionRoleArn": "arn:aws:iam::123456789012:role/serving"}
SHADOW = {
    "ShadowProductionVariants": [
        {"VariantName": "s", "ModelName": "c", "InstanceType": "ml.m5.large", "InitialInstanceCount": 1}
    ]
}


def test_a_description_keeps_every_field_and_adds_the_servers_defaults(estate):
    estate.config("c", {"InitialVariantWeight": 0.8}, {"VariantName": "b"}, KmsKeyId="key", **TRACING)
    config = estate.sm.describe_endpoint_config(EndpointConfigName="c")
    assert [variant["InitialVariantWeight"] for variant in config["ProductionVariants"]] == [
        0.800000011920929,
        1,
    ]
    assert (config["KmsKeyId"], config["TracingConfig"]) == ("key", TRACING["TracingConfig"])
    assert config["EnableNetworkIsolation"] is False
    assert config["MetricsConfig"] == {"EnableDetailedObservability": True}


def test_a_serverless_variant_is_described_with_a_volume_that_creation_refuses(estate, refused):
    estate.config("c", estate.serverless())
    variants = estate.sm.describe_endpoint_config(EndpointConfigName="c")["ProductionVariants"]
    with refused("VolumeSizeInGB"):
        estate.sm.create_endpoint_config(EndpointConfigName="copy", ProductionVariants=variants)


def test_a_name_cannot_be_taken_twice(estate, refused):
    estate.config("c")
    with refused("Cannot create already existing endpoint configuration"):
        estate.config("c")


@pytest.mark.parametrize(
    ("variants", "fields", "message"),
    [
        ([{"ModelName": "nothing"}], {}, "Could not find model"),
        ([{}, {}], {}, "unique"),
        ([{"VariantName": f"v{n}"} for n in range(11)], {}, "less than or equal to 10"),
        ([{"InitialVariantWeight": 0}], {}, "weight above 0"),
        ([{"InstanceType": None}], {}, "exactly one of InstanceType"),
        ([{"InitialInstanceCount": None}], {}, "InitialInstanceCount"),
        ([{"ModelName": None}], {}, "ExecutionRoleArn"),
        ([{"ModelName": None, "InitialVariantWeight": 1}], HOST, "does not take InitialVariantWeight"),
        ([{"ModelName": None, "EnableSSMAccess": False}], HOST, "does not take EnableSSMAccess"),
        *(
            ([{"InstanceType": kind, "VolumeSizeInGB": 30}], {}, "VolumeSize parameter is not allowed")
            for kind in ("ml.g4dn.xlarge", "ml.g5.xlarge", "ml.m5d.large", "ml.trn1.2xlarge")
        ),
        ([{"ManagedInstanceScaling": {"Status": "ENABLED"}}], {}, "only supported for inference component"),
        ([{}, {"VariantName": "b"}], SHADOW, "a shadow variant with several variants"),
        ([{"InstanceType": "ml.inf1.xlarge"}], SHADOW, "a shadow variant with Inf1"),
        ([{}, {"VariantName": "b"}], ASYNC, "async inference with several variants"),
        ([{}], ASYNC | CAP, "cross-Region"),
        ([{}], TRACING | CAPTURE, "tracing with data capture"),
    ],
)
def test_some_configs_are_refused(estate, refused, variants, fields, message):
    with refused(message):
        estate.config("c", *variants, **fields)


@pytest.mark.parametrize(
    ("settings", "fields", "message"),
    [
        ({"MemorySizeInMB": 1500}, {}, "multiple of 1024"),
        ({"ProvisionedConcurrency": 6}, {}, "cannot exceed"),
        ({}, VPC, "a VPC"),
        ({}, CAPTURE, "data capture"),
        ({}, TRACING, "tracing"),
        ({}, {"EnableNetworkIsolation": True}, "network isolation"),
    ],
)
def test_serverless_lacks_many_features(estate, refused, settings, fields, message):
    with refused(message):
        estate.config("c", estate.serverless(**settings), **fields)


def test_serverless_refuses_a_model_with_a_data_source(estate, refused):
    source = {"S3Uri": "s3://b/m/", "S3DataType": "S3Prefix", "CompressionType": "None"}
    estate.model("c", {"Image": "i", "ModelDataSource": {"S3DataSource": source}})
    with refused("serverless with ModelDataSource"):
        estate.config("c", estate.serverless())


def test_the_events_of_creation_and_deletion_differ_only_in_their_tags(estate):
    estate.config("c", Tags=[{"Key": "k", "Value": "v"}])
    estate.sm.delete_endpoint_config(EndpointConfigName="c")
    created, deleted = estate.events("Endpoint Config")
    assert created["Tags"] == {"k": "v"}
    assert deleted == created | {"Tags": {}}


@pytest.mark.parametrize(
    ("variant", "volume"),
    [
        ({"InstanceType": "ml.t2.medium"}, 4),
        ({"InstanceType": "ml.m4.xlarge"}, 16),
        ({"InstanceType": "ml.m4.xlarge", "VolumeSizeInGB": 30}, 30),
        ({"InstanceType": "ml.m5.xlarge"}, None),
    ],
)
def test_some_instance_types_get_a_volume_size(estate, variant, volume):
    estate.config("c", variant)
    [described] = estate.sm.describe_endpoint_config(EndpointConfigName="c")["ProductionVariants"]
    assert described.get("VolumeSizeInGB") == volume


def test_a_host_of_components_is_described_as_it_can_be_sent_again(estate):
    estate.config("c", {"ModelName": None}, **HOST)
    variants = estate.sm.describe_endpoint_config(EndpointConfigName="c")["ProductionVariants"]
    assert "InitialVariantWeight" not in variants[0]
    estate.sm.create_endpoint_config(EndpointConfigName="copy", ProductionVariants=variants, **HOST)
