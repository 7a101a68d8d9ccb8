from contextlib import nullcontext

import pytest

from chalicelib.core.changes.outcome import Blame
from chalicelib.domain.rollouts.rollback.target import RuledOut, to_revision
from chalicelib.domain.rollouts.rollback.weights import why_not_these_weights
from chalicelib.domain.state.blocks import Cause
from tests.tables import (
    bad,
    block,
    package,
    revision,
    situation,
    split,
    table,
)


@table(
    {
        "in good standing": ({}, True),
        "rejected": ({"approved": [2]}, False),
        "deleted": ({"seen": {"packages": {package(1): None}}}, False),
        "its model failed": ({"blocks": [block(1)]}, False),
        "rolled back from": ({"bad": [bad(1)]}, False),
        "it met a quota": ({"blocks": [block(1, blame=Blame.QUOTA)]}, True),
        "our own calls spoiled its verification": (
            {"blocks": [block(1, Cause.UNVERIFIED, Blame.OURSELVES)]},
            True,
        ),
        "another is blocked": ({"blocks": [block(2)]}, True),
    }
)
def test_whether_a_rollback_may_land_on_a_revision(given, answer):
    now = situation(serves=2, served_before=[1], **given)
    with nullcontext() if answer else pytest.raises(RuledOut):
        assert to_revision(now, now.state.applied, now.earlier[1]).target == revision(1)


@table(
    {
        "to a good model": ({"declared": split(9, 1)}, True),
        "to a rejected model": ({"declared": split(9, 1), "approved": [1]}, False),
        "to a bad model": ({"declared": split(9, 1), "bad": [bad(2)]}, False),
        "to a new model that has had none": ({"declared": split(1, 0)}, False),
        "away from a rejected model": ({"declared": split(1, 9), "approved": [1]}, True),
    }
)
def test_whether_earlier_weights_may_move_traffic(given, answer):
    now = situation(serves=2, **given)
    why_not = why_not_these_weights(now, now.state.applied, {"a": 1, "b": 1}, revision(1, split(1, 1)))
    assert (why_not is None) == answer
