"""What plans, warnings and errors say is so."""

import pytest

from chalicelib.core.errors import suggestion
from chalicelib.domain.requests.choices import _fit_to_artifact, _Unusable
from tests.world import ROLLOUT, component, declaration, hosting, model, tracked, two_variants, variant

slow = pytest.mark.slow


@slow
def test_a_components_plan_names_its_copies_and_refuses_a_name_that_is_taken(world, cli, write):
    world.deploy(hosting({"chat": component(copies=2)}, {"main": model()}))
    update = hosting({"chat": component(copies=2)}, {"main": model("v2")})

    plan = cli(f"plan {write(update)}").out
    assert "needs room for 2 copies on variant gpu (ml.g5.xlarge), beside those that run" in plan
    assert "second fleet" not in plan

    world.forget_the_past()
    result = cli(f"apply -y {write(update | {'EndpointName': 'other'})}")
    assert (result.code, world.writes()) == (1, [])
    assert "The endpoint churn has a component named chat" in result.err


@slow
def test_a_shadows_share_is_mirrored_and_not_taken_from_the_live_variant(world, cli):
    world.deploy(declaration(config={"ShadowProductionVariants": [variant("shadow")]}))
    assert "a 100%, with 25% mirrored to shadow" in cli("rollout churn --weight shadow=0.25 --dry-run").out

    world.set_weights(shadow=0.25)
    world.advance(ROLLOUT)
    assert [(one["expected"], one["actual"]) for one in world.status()["findings"]] == [(1, 0.25)]


@slow
def test_a_plan_names_misspelt_names_and_shows_a_first_declaration(deployed, cli, write):
    policy = {"After": {"EndpointName": "chrun"}, "SlackChannel": "defualt"}
    plan = cli(f"plan --markdown {write(declaration(tracked('churm'), name='risk', **policy))}").out
    assert (plan.count("did you mean churn?"), plan.count("did you mean default?")) == (2, 1)
    assert "ml.m5.large" in plan

    right = declaration(name="risk", After={"EndpointName": "churn"})
    assert deployed.plan(right)["warnings"] == []


@slow
def test_a_plan_shows_what_a_pin_overrides_and_the_whole_of_an_added_variant(world, cli, write):
    world.deploy(document := two_variants())
    cli("rollout churn --weight a=0 --weight b=1")
    plan = cli(f"plan {write(document)}").out
    assert "[a].InitialVariantWeight: 0.0 → 0.9" in plan
    assert "sagekeeper resume churn" in plan

    cli("resume churn")
    document["EndpointConfig"]["ProductionVariants"].append(variant("c", "other", 3, 10))
    plan = cli(f"plan {write(document)}").out
    assert all(words in plan for words in ("other.tar.gz", "InitialInstanceCount = 3", "a 45%, b 5%, c 50%"))


@slow
def test_what_adopt_says_of_track_and_of_a_stale_endpoint(world, cli, write):
    world.sm.create_model(
        ModelName="m", **model() | {"PrimaryContainer": {"ModelPackageName": world.register("v1")}}
    )
    world.build(variants=[variant("a", "m")], tags=[{"Key": "team", "Value": "x"}])
    lines = cli("adopt churn").out.splitlines()
    followed = [line.replace("# Track", "Track") for line in lines if "ModelPackageName:" not in line]
    file = write("\n".join(followed).replace("Mode: observe", "Mode: manage"))
    assert "nothing is deployed" in cli(f"plan {file}").out

    world.replace_config("new")
    world.advance(60)
    assert "switching may deploy" in cli("adopt churn").out


@slow
def test_forgetting_a_drifted_endpoint_clears_nothing(deployed, cli):
    deployed.move_by_hand("hand")
    deployed.advance(ROLLOUT)
    cli("forget churn")
    deployed.advance(60)
    assert (len(deployed.alerts("No longer checked")), deployed.alerts("Cleared")) == (1, [])


def source(url, kind="S3Prefix", packed="None", **more):
    return {
        "ModelDataSource": {
            "S3DataSource": {"S3Uri": url, "S3DataType": kind, "CompressionType": packed, **more}
        }
    }


def test_the_fields_that_depend_on_an_artifact_follow_it():
    def fitted(container, url):
        _fit_to_artifact(container := container | {"ModelDataUrl": url})
        return container

    archive = source("s3://m/1.tar.gz", "S3Object", "Gzip")
    from_hub = source(
        "s3://hub/p/", HubAccessConfig={"HubContentArn": "arn"}, ModelAccessConfig={"AcceptEula": True}
    )
    assert fitted(from_hub, "s3://m/1.tar.gz") == archive
    assert fitted(archive, "s3://m/2/") == source("s3://m/2/")
    for container, url in [
        (source("s3://m/1/"), "s3://m/2"),
        ({}, "s3://m/2/"),
        ({"Mode": "MultiModel"}, "s3://m/2.tgz"),
    ]:
        with pytest.raises(_Unusable):
            fitted(container, url)


def test_letter_case_and_outer_spaces_are_read_with_a_warning(offline, write):
    typed = declaration(variants=[variant("a ", " main", kind="ML.m5.large")], name="churn ", OnDrift="Heal")
    result = offline(f"validate --json {write(typed | {'Tags': {'team': ' x '}})}")
    assert result.json["items"] == [declaration(OnDrift="heal") | {"Tags": {"team": " x "}}]
    assert result.err.count("Warning") == 5


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (
            "Resources:\n  E:\n    Type: AWS::SageMaker::Endpoint\n    Properties: {A: !Ref B}",
            "CloudFormation",
        ),
        ("apiVersion: sagemaker.services.k8s.aws/v1alpha1\nkind: Endpoint", "Kubernetes"),
        ('{"EndpointName": "a", "EndpointArn": "arn", "EndpointConfigName": "b"}', "describe"),
        ('resource "aws_sagemaker_endpoint" "e" {\n  name = "e"\n}', "Terraform"),
    ],
)
def test_another_tools_file_is_named(offline, write, content, kind):
    result = offline(f"validate {write(content)}")
    assert all(words in result.err for words in (kind, "sagekeeper adopt", "1 fault"))


@pytest.mark.parametrize(
    "typed", ["TOKEN: *hunter2", "TOKEN: !hunter2", "TOKEN=hunter2: ", "{TOKEN hunter2}"]
)
def test_a_mistyped_secret_is_not_echoed(offline, write, typed):
    file = write(f"EndpointName: a\nModels:\n m:\n  PrimaryContainer:\n   Environment:\n    {typed}\n")
    result = offline(f"validate {file}")
    assert (result.code, ":6" in result.err, "hunter2" in result.out + result.err) == (1, True, False)


def test_a_package_arn_must_end_in_a_name_or_a_version(world):
    arn = "arn:aws:sagemaker:us-east-1:123456789012:model-package/churn///"
    world.post("rollouts", 400, models={"main": arn}, dry_run=True)


def test_a_components_name_in_two_files_is_a_warning_unless_they_are_for_other_places(offline, write):
    first = hosting({"chat": component()}) | {"Region": "us-east-1"}
    for region, warned in (("us-east-1", True), ("eu-west-1", False)):
        second = first | {"EndpointName": "other", "Region": region}
        result = offline(f"validate {write(first)} {write(second, 'other.yaml')}")
        assert (result.code, "chat is also a component of churn" in result.err) == (0, warned)


def test_two_swapped_letters_in_a_short_name_get_a_suggestion():
    assert (suggestion("gup", ["gpu", "cat"]), suggestion("gup", ["cat"])) == ("; did you mean gpu?", "")


@slow
def test_a_freeze_says_which_one_it_replaces(cli, deployed):
    assert cli("freeze --reason everything").err == ""
    assert cli("freeze churn --reason audit --for 1d").err == ""
    assert "lasts longer, so it stays: audit" in cli("freeze churn --reason lunch --for 1h").out
    assert "until 2026-01-06" in cli("freeze churn --reason sale --for 2d").err
    assert "with no end: everything" in cli("freeze --all --reason launch").err
