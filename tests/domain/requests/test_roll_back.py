from chalicelib.core.errors import Rejected
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.requests.roll_back import WayBack, roll_back
from tests.tables import bad, declare, revision, situation, split, table, variant, version_of

BIGGER = declare(variant(kind="ml.c5.large"))


def asked(way=None, **given):
    """The version and instance type that it lands on and what it finds bad; or the code of the refusal."""
    try:
        now = situation(**{"serves": 3, "served_before": [2, 1], "approved": [1, 2, 3]} | given)
        accepted = roll_back(now, way or WayBack(), "a person", None)
    except Rejected as refusal:
        return refusal.code
    kind = accepted.target.config["ProductionVariants"][0]["InstanceType"]
    return (
        version_of(accepted.target),
        kind,
        [one.name for one in accepted.state.standing.bad if one.rollout == "8"],
    )


@table(
    {
        "the last change": ({}, (2, "ml.m5.large", ["churn/3"])),
        "past a bad one": ({"bad": [bad(2)]}, (1, "ml.m5.large", ["churn/3"])),
        "past a rejected one": ({"approved": [1, 3]}, (1, "ml.m5.large", ["churn/3"])),
        "a change of config alone": (
            {"declared": BIGGER, "served_before": [revision(3), revision(2)]},
            (3, "ml.m5.large", ["the change to EndpointConfig.ProductionVariants[a].InstanceType"]),
        ),
        "one model, on today's config": (
            {
                "declared": BIGGER,
                "served_before": [revision(3), revision(2)],
                "way": WayBack(models=["main"]),
            },
            (2, "ml.c5.large", ["churn/3"]),
        ),
        "a named revision": ({"way": WayBack(revision=revision(1).id)}, (1, "ml.m5.large", ["churn/3"])),
        "a named one that is bad": (
            {"way": WayBack(revision=revision(1).id), "bad": [bad(1)]},
            "cannot_rebuild",
        ),
        "a key that nothing has": ({"way": WayBack(models=["mian"])}, "invalid"),
        "nothing before": ({"served_before": []}, "no_target"),
    }
)
def test_where_a_persons_rollback_lands_and_what_it_finds_bad(given, answer):
    assert asked(**given) == answer


def test_with_nothing_fit_to_go_back_to_the_variant_loses_its_traffic():
    now = situation(split(1, 1), serves=2, served_before=[1], approved=[2])
    accepted = roll_back(now, WayBack(), "a person", None)
    assert weights(accepted.target.config) == {"a": 1, "b": 0}
    assert [one.name for one in accepted.state.standing.bad] == ["churn/2"]
