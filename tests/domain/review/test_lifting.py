from chalicelib.core.changes.outcome import Blame
from chalicelib.domain.review.lifting import (
    after_declaring,
    without_ended_blocks,
    without_run_out_blocks,
    without_spent_blocks,
)
from chalicelib.domain.state.blocks import Cause
from tests.tables import (
    DRIFT,
    MINUTE,
    NOW,
    block,
    declare,
    situation,
    state,
    table,
)

REFUSED = block(2, Cause.REFUSED, Blame.UNKNOWN)
ROLLING = declare(DeploymentConfig={"RollingUpdatePolicy": {"WaitIntervalInSeconds": 0}})


@table(
    {
        "a failure": ({"blocks": [block(2)]}, False),
        "a shortage, before its time": ({"blocks": [block(2, retry_at=NOW + MINUTE)]}, False),
        "a shortage, at its time": ({"blocks": [block(2, retry_at=NOW)]}, True),
        "a refusal whose reason has gone": ({"blocks": [REFUSED]}, True),
        "a refusal whose reason stands": (
            {"blocks": [REFUSED], "policy": {"Verify": {"Alarms": ["absent"]}}},
            False,
        ),
    }
)
def test_whether_a_block_ends_by_itself(given, answer):
    now = situation(**given)
    assert (not without_ended_blocks(now.with_state(without_run_out_blocks(now))).spec.blocks) == answer


@table(
    {
        "a failed heal, in order again": ({"blocks": [block(1)]}, True),
        "a failed heal, still drifted": ({"blocks": [block(1)], "findings": [DRIFT]}, False),
        "a failed verification": ({"blocks": [block(1, Cause.UNVERIFIED)]}, False),
        "another version's failure": ({"blocks": [block(2)]}, False),
    }
)
def test_whether_serving_well_ends_a_block(given, answer):
    assert (not without_spent_blocks(situation(**given).state).spec.blocks) == answer


@table(
    {
        "a quota, and another strategy": ((block(2, blame=Blame.QUOTA), ROLLING), True),
        "a quota, and another edit": ((block(2, blame=Blame.QUOTA), declare(Tags={"a": "b"})), False),
        "a bad model, and another strategy": ((block(2), ROLLING), False),
        "a rollback, and another strategy": ((block(2, Cause.ROLLED_BACK, Blame.UNKNOWN), ROLLING), False),
        "a refusal, and any edit": ((REFUSED, declare(Tags={"a": "b"})), True),
    }
)
def test_whether_an_edit_ends_a_block(given, answer):
    assert (not after_declaring(state(blocks=[given[0]]).spec, declare(), given[1]).blocks) == answer
