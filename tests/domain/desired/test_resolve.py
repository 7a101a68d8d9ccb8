import pytest

from chalicelib.core.changes.rollout import Trigger
from chalicelib.core.resources.packages import Version
from chalicelib.core.resources.traffic import weights
from chalicelib.domain.desired.resolve import resolve
from chalicelib.domain.state.pins import Pins
from chalicelib.gates.gate import Waiting
from tests.tables import (
    AFTER_STAGING,
    HOUR,
    MINUTE,
    block,
    declare,
    failed_on,
    package,
    pinned,
    revision,
    situation,
    soaking_for,
    split,
    table,
    variant,
    version_of,
)

HOLD, RETREAT = {"OnApproval": "hold"}, {"OnRejection": "rollback"}
STAGED = {"churn": (Version(number=2, arn=package(2), stage="Production"), Version(number=3, arn=package(3)))}


def resolved(given):
    now = situation(**given)
    return resolve(now.state, now.seen)


@table(
    {
        "the highest approved": ({"approved": [1, 2, 3]}, (3, None)),
        "nothing new": ({"approved": [1]}, (1, None)),
        "nothing approved yet": ({"serves": None, "approved": []}, (None, Waiting.APPROVAL)),
        "never backwards": ({"serves": 3, "approved": [1, 2]}, (3, None)),
        "the only version is rejected": ({"approved": []}, (1, None)),
        "a fixed version": ({"declared": declare(track={"Version": 2}), "approved": [1, 2, 3]}, (2, None)),
        "a fixed lower version": ({"declared": declare(track={"Version": 1}), "serves": 2}, (1, None)),
        "a fixed version that is not approved": (
            {"declared": declare(track={"Version": 3})},
            (1, Waiting.APPROVAL),
        ),
        "a cancelled version": ({"approved": [1, 2, 3], "cancelled": [package(3)]}, (2, None)),
        "the highest at the stage": (
            {
                "declared": declare(track={"ModelLifeCycle": {"Stage": "Production"}}),
                "seen": {"approved": STAGED},
            },
            (2, Waiting.SOAK),
        ),
        "held": ({"policy": HOLD}, (1, Waiting.HELD)),
        "held before the first creation": ({"policy": HOLD, "serves": None}, (None, Waiting.HELD)),
        "promoted": ({"policy": HOLD, "promoted": [package(2)]}, (2, None)),
        "a promotion is for one version": (
            {"policy": HOLD, "approved": [1, 2, 3], "promoted": [package(2)]},
            (2, Waiting.HELD),
        ),
        "promoted and then rejected": (
            {"policy": HOLD, "approved": [1], "promoted": [package(2)]},
            (1, None),
        ),
        "soaking": ({"policy": AFTER_STAGING, "upstream": soaking_for(MINUTE, 2)}, (1, Waiting.SOAK)),
        "soaked": ({"policy": AFTER_STAGING, "upstream": soaking_for(HOUR, 2)}, (2, None)),
        "the highest that has soaked": (
            {"policy": AFTER_STAGING, "approved": [1, 2, 3], "upstream": soaking_for(HOUR, 2)},
            (2, Waiting.SOAK),
        ),
        "soaked and then held": (
            {"policy": AFTER_STAGING | HOLD, "upstream": soaking_for(HOUR, 2)},
            (1, Waiting.HELD),
        ),
        "a fixed version soaks too": (
            {"declared": declare(track={"Version": 2}, policy=AFTER_STAGING), "upstream": {}},
            (1, Waiting.SOAK),
        ),
        "suspect": ({"shared": failed_on("other", 2)}, (1, Waiting.HELD)),
        "suspect and promoted": ({"shared": failed_on("other", 2), "trusted": [package(2)]}, (2, None)),
        "the version after a suspect": ({"shared": failed_on("other", 2), "approved": [1, 2, 3]}, (3, None)),
        "pinned": ({"pins": pinned(1)}, (1, Waiting.PINNED)),
        "a pin passes holds and soaks": ({"pins": pinned(2), "policy": AFTER_STAGING | HOLD}, (2, None)),
        "blocked": ({"blocks": [block(2)]}, (1, Waiting.BLOCKED)),
        "blocked, and so not offered for promotion": (
            {"blocks": [block(2)], "policy": HOLD},
            (1, Waiting.BLOCKED),
        ),
        "blocked before the first creation": (
            {"blocks": [block(2)], "serves": None},
            (None, Waiting.BLOCKED),
        ),
        "pinned and blocked": ({"blocks": [block(2)], "pins": pinned(2)}, (1, Waiting.BLOCKED)),
        "the version after a blocked one": ({"blocks": [block(2)], "approved": [1, 2, 3]}, (3, None)),
        "rejected, with another approved": ({"policy": RETREAT, "serves": 3}, (2, None)),
        "rejected, and the other is held": ({"policy": RETREAT | HOLD, "serves": 3}, (3, Waiting.HELD)),
        "rejected, and the other has not soaked": (
            {"policy": RETREAT | AFTER_STAGING, "serves": 3, "upstream": {}},
            (3, Waiting.SOAK),
        ),
        "rejected, and the other is suspect": (
            {"policy": RETREAT, "serves": 3, "approved": [2], "shared": failed_on("other", 2)},
            (3, Waiting.HELD),
        ),
        "rejected, and the next is blocked": (
            {"policy": RETREAT, "serves": 3, "blocks": [block(2)]},
            (1, None),
        ),
        "rejected, and a retreat has failed": (
            {"policy": RETREAT, "serves": 3, "blocks": [block(2, trigger=Trigger.REJECTION)]},
            (3, Waiting.BLOCKED),
        ),
        "rejected and pinned": ({"policy": RETREAT, "serves": 3, "pins": pinned(3)}, (3, Waiting.PINNED)),
        "rejected and fixed": (
            {"declared": declare(track={"Version": 3}, policy=RETREAT), "serves": 3},
            (3, None),
        ),
    }
)
def test_which_version_should_serve_and_why_no_newer(given, answer):
    result = resolved(given)
    assert (version_of(result.target), result.wait and result.wait.reason) == answer


@table(
    {
        "the newest": ({"approved": [1, 2, 3]}, 3),
        "a lower one in place of a cancelled": ({"approved": [1, 2, 3], "cancelled": [package(3)]}, 2),
        "none that has lost its approval": ({"approved": [1]}, None),
    }
)
def test_which_version_is_held(given, answer):
    assert version_of(resolved({"policy": HOLD} | given).held) == answer


@pytest.mark.parametrize(
    ("policy", "given"),
    [(HOLD, {}), (AFTER_STAGING, {}), ({}, {"shared": failed_on("other", 2)}), ({}, {"blocks": [block(2)]})],
    ids=["held", "soaking", "suspect", "blocked"],
)
def test_an_edit_applies_to_what_serves_and_does_not_carry_the_waiting_version_in(policy, given):
    edited = declare(variant(count=5), policy=policy, Tags={"team": "risk"})
    assert resolved(dict(declared=edited, was=declare(), **given)).target == revision(1, edited)


def test_settings_that_came_with_a_failed_change_wait_with_it():
    edited = declare(variant(count=5))
    failure = block(2, came_with=(revision(1).settings_id, revision(2, edited).settings_id))
    assert resolved({"declared": edited, "was": declare(), "blocks": [failure]}).target == revision(1)


def test_another_config_is_tried_with_the_version_that_failed():
    larger = declare(variant(kind="ml.m5.4xlarge"))
    failure = block(2, config=revision(2).config_id)
    assert resolved({"declared": larger, "was": declare(), "blocks": [failure]}).target == revision(2, larger)


def test_pinned_weights_override_the_declared():
    result = resolved({"declared": split(9, 1), "pins": Pins(weights={"a": 0, "b": 1})})
    assert weights(result.target.config) == {"a": 0, "b": 1}
