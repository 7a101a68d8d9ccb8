from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import Trigger
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.rollouts.retreat import after_failed_verification, retreat_from
from chalicelib.domain.state.blocks import Cause
from tests.tables import (
    AFTER_STAGING,
    block,
    declare,
    pinned,
    revision,
    situation,
    split,
    table,
    version_of,
)

POLICY = {"OnRejection": "rollback"}


def retreat(**given):
    now = situation(**{"policy": POLICY, "serves": 3, "served_before": [2, 1]} | given)
    return retreat_from(now, now.state.applied)


@table(
    {
        "the last that served well": ({}, 2),
        "not one that is merely approved": ({"served_before": [1]}, 1),
        "not a newer one either": ({"approved": [1, 2, 4]}, 2),
        "past one that is rejected too": ({"approved": [1]}, 1),
        "past one that was rolled back": ({"blocks": [block(2, Cause.ROLLED_BACK, Blame.UNKNOWN)]}, 1),
        "to one that only met a shortage": ({"blocks": [block(2, blame=Blame.CAPACITY)]}, 2),
        "through holds and soaks": ({"policy": POLICY | AFTER_STAGING | {"OnApproval": "hold"}}, 2),
        "nothing served before": ({"served_before": []}, None),
        "everything is rejected": ({"approved": []}, None),
        "it is still approved": ({"approved": [1, 2, 3]}, None),
        "the policy is to alert": ({"policy": {}}, None),
        "only observed": ({"policy": POLICY | {"Mode": "observe"}}, None),
        "it is pinned": ({"pins": pinned(3)}, None),
        "it is fixed": ({"declared": declare(track={"Version": 3}, policy=POLICY)}, None),
        "a retreat has failed already": ({"blocks": [block(2, trigger=Trigger.REJECTION)]}, None),
    }
)
def test_where_a_rejection_lands(given, answer):
    found = retreat(**given)
    assert (found and version_of(found.target)) == answer


@table(
    {
        "it would get more than it had": (((9, 1), (0, 1)), {"a": 9, "b": 1}),
        "it would get the same share": (((9, 1), (90, 10)), {"a": 90, "b": 10}),
        "it would get less": (((1, 1), (9, 1)), {"a": 9, "b": 1}),
    }
)
def test_a_restored_model_gets_no_more_traffic_than_it_had(given, answer):
    then, now = given
    found = retreat(declared=split(*now, policy=POLICY), served_before=[revision(2, split(*then))])
    assert weights(found.target.config) == answer


@table(
    {
        "what served before": ({}, 2),
        "which has been rejected meanwhile": ({"approved": [1], "policy": POLICY}, 1),
        "which had failed its own verification": ({"blocks": [block(2, Cause.UNVERIFIED)]}, 1),
        "and nothing before that": ({"blocks": [block(2, Cause.UNVERIFIED)], "served_before": []}, None),
        "a first creation": ({"serves": None, "served_before": []}, None),
    }
)
def test_where_a_failed_verification_lands(given, answer):
    assert (
        version_of(after_failed_verification(situation(**{"serves": 2, "served_before": [1]} | given)))
        == answer
    )


def test_weights_set_by_hand_go_back_too():
    assert retreat(declared=split(9, 1, policy=POLICY), live={"a": (0, 2), "b": (1, 2)}).shifts
