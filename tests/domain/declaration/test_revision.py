from tests.tables import ROLE, component, declare, hosting, revision, split, table, variant

SCALING = {"VariantName": "a", "MinCapacity": 1, "MaxCapacity": 4}
SERVERLESS = {
    "VariantName": "a",
    "ModelName": "main",
    "ServerlessConfig": {"MemorySizeInMB": 1024, "MaxConcurrency": 5, "ProvisionedConcurrency": 1},
}


@table(
    {
        "one variant": (declare(), "afe6de139298"),
        "policy does not count": (declare(policy={"OnDrift": "heal"}), "afe6de139298"),
        "another count": (declare(variant(count=3)), "5382082f634a"),
        "two variants": (split(9, 1), "1a1f68d06d0b"),
        "tags": (declare(Tags={"team": "risk"}), "d95636302a8e"),
        "somebody else's model": (declare(variant(model="theirs")), "1f9335ce46df"),
        "serverless": (declare(SERVERLESS), "a9d361a3b436"),
        "a shadow": (
            declare(
                EndpointConfig={
                    "ProductionVariants": [variant()],
                    "ShadowProductionVariants": [variant("b", "fixed")],
                }
            ),
            "617685c2be1b",
        ),
        "components": (hosting(x=component(), y=component("fixed", copies=2)), "2b70a3a12abd"),
        "autoscaling": (declare(AutoScaling=[SCALING]), "cdc118166189"),
        "a monitor": (
            declare(
                Monitoring={
                    "quality": {
                        "ScheduleConfig": {"ScheduleExpression": "cron(0 * ? * * *)"},
                        "JobDefinition": {
                            "RoleArn": ROLE,
                            "DataQualityAppSpecification": {"ImageUri": "registry/analyzer"},
                        },
                    }
                }
            ),
            "a9832d86470f",
        ),
        "config-led": (declare(EndpointConfig=None, AutoScaling=[SCALING]), "6c299b426133"),
    }
)
def test_a_revision_has_the_id_that_the_first_release_gave_it(given, answer):
    """Ids are public and are stored in blocks, so these values never change."""
    assert revision(1, given).id == answer
