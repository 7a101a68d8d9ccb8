from contextlib import suppress

from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.rollout import GOING_BACK, Trigger
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.rollouts.rollback.automatic import aim
from chalicelib.domain.rollouts.rollback.target import RuledOut
from chalicelib.domain.state.blocks import Cause
from tests.tables import (
    AFTER_STAGING,
    SWAP_AND_BAKE,
    bad,
    block,
    declare,
    pinned,
    revision,
    running,
    situation,
    split,
    table,
    version_of,
)

POLICY = {"OnRejection": "rollback"}


def retreat(**given):
    now = situation(**{"policy": POLICY, "serves": 3, "served_before": [2, 1]} | given)
    with suppress(RuledOut):
        return aim(now)
    return None


@table(
    {
        "the last that served well": ({}, 2),
        "not one that is merely approved": ({"served_before": [1]}, 1),
        "not a newer one either": ({"approved": [1, 2, 4]}, 2),
        "past one that is rejected too": ({"approved": [1]}, 1),
        "past one that was rolled back": ({"bad": [bad(2)]}, 1),
        "to one that only met a shortage": ({"blocks": [block(2, blame=Blame.CAPACITY)]}, 2),
        "through holds and soaks": ({"policy": POLICY | AFTER_STAGING | {"OnApproval": "hold"}}, 2),
        "nothing served before": ({"served_before": []}, None),
        "everything is rejected": ({"approved": []}, None),
        "it is still approved": ({"approved": [1, 2, 3]}, None),
        "the policy is to alert": ({"policy": {}}, None),
        "only observed": ({"policy": POLICY | {"Mode": "observe"}}, None),
        "it is pinned": ({"pins": pinned(3)}, None),
        "it is fixed": ({"declared": declare(track={"Version": 3}, policy=POLICY)}, None),
        "past one that would not start on the way back": (
            {"blocks": [block(2, trigger=Trigger.REJECTION)]},
            1,
        ),
        "a person has cancelled it": ({"blocks": [block(2, Cause.CANCELLED, scope=GOING_BACK)]}, None),
        "it is bad, whatever the policy": ({"policy": {}, "approved": [1, 2, 3], "bad": [bad(3)]}, 2),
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
        "which has been rejected meanwhile": ({"approved": [1, 3]}, 1),
        "which had failed its own verification": ({"bad": [bad(3), bad(2)]}, 1),
        "and nothing before that": ({"bad": [bad(3), bad(2)], "served_before": [2]}, None),
    }
)
def test_where_a_failed_verification_lands(given, answer):
    turned = running(to=3, steps=SWAP_AND_BAKE, done=2).turning_round(
        revision(2), revision(3), "It is wrong."
    )
    found = retreat(**{"running": turned, "approved": [1, 2, 3], "bad": [bad(3)]} | given)
    assert (found and version_of(found.target)) == answer


def test_weights_set_by_hand_go_back_too():
    assert retreat(declared=split(9, 1, policy=POLICY), live={"a": (0, 2), "b": (1, 2)}).scope.weights
