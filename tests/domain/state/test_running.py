from chalicelib.core.changes.outcome import Intent, Replan
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import RolloutStatus, StepStatus
from chalicelib.core.changes.steps import SetInPlace
from chalicelib.domain.state.running import Ending, Executing, NeedsPlan, Unwinding
from chalicelib.parts.autoscaling.steps import DetachScaling
from tests.tables import HOUR, NOW, SWAP, revision, running, table

FAILED, CANCELLED = Ending(status=RolloutStatus.FAILED), Ending(status=RolloutStatus.CANCELLED)
INTENT = Intent(at=NOW, modified=NOW)


@table(
    {
        "planned": (running(), Executing),
        "planning again": (running().replanning(Replan("It moved")), NeedsPlan),
        "stopping": (running().stopping(FAILED), Unwinding),
        "a step while it stops": (running().stopping(FAILED).past_step(StepStatus.SKIPPED), Unwinding),
        "turned round": (
            running().stopping(FAILED).turning_round(revision(1), revision(2), "Wrong"),
            NeedsPlan,
        ),
    }
)
def test_the_phase_after_a_move(given, answer):
    assert type(given.phase) is answer


@table(
    {
        "a config was created": (running(done=1), True),
        "scaling was detached": (running(steps=(DetachScaling(keys=("variant/a",)), *SWAP), done=1), True),
        "the update may be on its way": (running(done=1).with_intent(INTENT), False),
        "the update is done": (running(done=2), False),
        "and it plans again": (running(done=2).replanning(Replan("It moved")), False),
        "weights were set": (running(steps=(SetInPlace(weights={"a": 1}), *SWAP), done=1), False),
    }
)
def test_whether_what_serves_is_untouched(given, answer):
    assert given.untouched == answer


def test_the_first_reason_to_stop_counts():
    assert running().stopping(FAILED).stopping(CANCELLED).ending == FAILED


def test_stopping_keeps_the_call_that_is_on_its_way():
    assert running(done=1).with_intent(INTENT).stopping(CANCELLED).executing.intent == INTENT


def test_a_step_leaves_nothing_of_its_own_to_the_next():
    troubled = running().with_intent(INTENT).waiting("Busy", NOW).retrying("Throttled", NOW)
    assert troubled.past_step(StepStatus.DONE).executing == running(done=1).executing


def test_a_wait_counts_from_its_beginning():
    assert running().waiting("Busy", NOW).waiting("Busy", NOW + HOUR).executing.waiting_since == NOW


def test_a_new_plan_is_reported_after_the_steps_that_are_done():
    again = running(done=1).replanning(Replan("It moved")).following(Plan(steps=SWAP[1:]))
    assert [step.status for step in again.waiting("Busy", NOW).rollout.steps] == ["done", "running"]
