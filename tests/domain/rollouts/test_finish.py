from chalicelib.core.changes.outcome import Blame
from chalicelib.core.changes.plan import Plan, Refusal
from chalicelib.core.changes.rollout import RolloutStatus, StepStatus, Trigger
from chalicelib.domain.rollouts.finish import finish
from chalicelib.domain.rollouts.good_revisions import settled_on
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.running import Ending
from chalicelib.parts.autoscaling.steps import RestoreScaling
from tests.tables import (
    HOUR,
    MINUTE,
    NOW,
    SWAP,
    SWAP_AND_BAKE,
    package,
    revision,
    rollout,
    running,
    situation,
    table,
    version_of,
)

SUCCEEDED = Ending(status=RolloutStatus.SUCCEEDED)
CANCELLED = Ending(status=RolloutStatus.CANCELLED)
SUPERSEDED = Ending(status=RolloutStatus.SUPERSEDED)
BAKING, BAKED = running(steps=SWAP_AND_BAKE, done=2), running(steps=SWAP_AND_BAKE, done=3)
TURNED = BAKING.turning_round(revision(1), revision(2), "It answered wrongly.").following(Plan(steps=SWAP))
REFUSED = running().following(Plan(refusal=Refusal(code="alarm", message="It is firing.")))


def failed(blame=Blame.UNKNOWN, **fields):
    return Ending(status=RolloutStatus.FAILED, error="AWS's reason.", blame=blame, **fields)


UNVERIFIED = failed(Blame.MODEL, unverified=True)


def ended(run, ending, **world):
    return finish(situation(running=run, **world).state, ending, NOW)


@table(
    {
        "success": ((running(done=2), SUCCEEDED), ("succeeded", 2, [2, 1], [])),
        "a failed update": ((running(done=1), failed()), ("failed", 1, [1], [Cause.FAILED])),
        "a refusal": ((REFUSED, failed()), ("failed", 1, [1], [Cause.REFUSED])),
        "stopped before the update": ((running(), CANCELLED), ("cancelled", 1, [1], [])),
        "stopped in the bake": ((BAKING, CANCELLED), ("cancelled", 2, [1], [])),
        "overtaken in the bake": ((BAKING, SUPERSEDED), ("superseded", 2, [1], [])),
        "moved back by another tool in the bake": (
            (BAKING.displaced(""), failed()),
            ("failed", 1, [1], [Cause.FAILED]),
        ),
        "back after a failed verification": ((TURNED, SUCCEEDED), ("rolled_back", 1, [1], [])),
        "the way back failed too": ((TURNED, failed()), ("failed", 2, [1], [Cause.FAILED])),
    }
)
def test_an_ending_leaves_a_status_what_is_applied_what_is_good_and_blocks(given, answer):
    after = ended(*given)
    good = [version_of(one.document) for one in after.serving.good]
    causes = [one.cause for one in after.spec.blocks]
    assert (after.rollouts.finished.status, version_of(after.applied), good, causes) == answer


@table(
    {
        "the model": (Blame.MODEL, (True, [])),
        "a quota": (Blame.QUOTA, (False, [None])),
        "a shortage": (Blame.CAPACITY, (False, [NOW + 20 * MINUTE])),
        "our own calls": (Blame.OURSELVES, (False, [NOW + 20 * MINUTE])),
        "nothing known": (Blame.UNKNOWN, (False, [None])),
    }
)
def test_the_blame_decides_who_is_doubted_and_when_to_try_again(given, answer):
    after = ended(running(done=1), failed(given))
    assert (
        any(bad.everywhere for bad in after.standing.bad),
        [one.retry_at for one in after.spec.blocks],
    ) == answer


@table({"second": (1, NOW + HOUR), "third": (2, NOW + 3 * HOUR), "last": (3, None)})
def test_further_tries_back_off_and_end_with_no_more_alerts(given, answer):
    after = ended(running(attempt=given), failed(Blame.CAPACITY))
    assert after.spec.blocks[0].retry_at == answer
    assert after.history.fresh.entries[-1].next_command is None


@table(
    {
        "baked": ((BAKED, SUCCEEDED), ((package(2),), ())),
        "with no capacity to be checked on": (
            (BAKED.skipping(["a"], "it has no capacity"), SUCCEEDED),
            ((), (package(2),)),
        ),
        "cut short": ((BAKING, CANCELLED), ((), (package(2),))),
        "no check was declared": ((running(done=2), SUCCEEDED), ((), ())),
    }
)
def test_what_is_verified_and_what_is_owed_a_check(given, answer):
    standing = ended(*given).standing
    assert (standing.verified, standing.unchecked) == answer


def test_a_revision_whose_bake_was_cut_short_does_not_become_good_by_serving():
    after = settled_on(ended(BAKING, CANCELLED), revision(2), NOW + HOUR)
    assert [version_of(one.document) for one in after.serving.good] == [1]


def test_a_failed_verification_turns_the_same_rollout_round_and_finds_the_new_version_bad():
    after = ended(BAKING, UNVERIFIED)
    assert (after.running.rollout.id, after.running.target) == ("7", revision(1))
    assert [n for n in (1, 2) if after.standing.against(revision(n))] == [2]


def test_a_first_creation_that_fails_its_verification_serves_on_and_is_not_good():
    after = ended(BAKING, UNVERIFIED, serves=None)
    assert (after.rollouts.finished.status, version_of(after.applied), after.serving.good) == (
        "failed",
        2,
        (),
    )


def test_throttled_checks_cast_no_doubt_on_the_model():
    assert ended(BAKING, failed(Blame.OURSELVES, unverified=True)).spec.blocks[0].doubts == ()


def test_a_failed_way_back_alerts_the_whole_channel():
    assert ended(TURNED, failed()).history.fresh.entries[-1].loud


def test_a_failure_is_reported_once_with_its_reason():
    [entry] = ended(running(done=1), failed()).history.fresh.entries
    assert "AWS's reason." in entry.details


def test_steps_that_never_ran_are_filed_as_skipped():
    steps = ended(running(done=1), CANCELLED).rollouts.finished.steps
    assert [step.status for step in steps] == ["done", "skipped"]


def test_a_part_that_failed_after_the_switch_undoes_and_blocks_nothing():
    run = running(steps=(*SWAP, RestoreScaling(keys=("variant/a",))), done=2).past_step(
        StepStatus.FAILED, "No."
    )
    after = ended(run, SUCCEEDED)
    assert (after.rollouts.finished.status, version_of(after.applied), after.spec.blocks) == (
        "succeeded",
        2,
        (),
    )


def test_one_that_waits_again_is_behind_a_rollback_only():
    queue = [rollout(Trigger.ROLLBACK, id="9"), rollout(Trigger.REQUEST, id="8")]
    after = ended(running(), Ending(status=RolloutStatus.QUEUED), queue=queue)
    assert [one.id for one in after.rollouts.open] == ["9", "7", "8"]


@table({"first": (0, NOW + MINUTE), "fourth": (3, NOW + 40 * MINUTE), "hundredth": (99, NOW + 40 * MINUTE)})
def test_a_way_back_that_fails_is_always_tried_again(given, answer):
    assert (
        ended(running(Trigger.REJECTION, attempt=given), failed(Blame.QUOTA)).spec.blocks[0].retry_at
        == answer
    )
