"""Runs the stories one after another, and deletes what each made however it ends."""

from collections.abc import Callable

from botocore.exceptions import BotoCoreError, ClientError

from sagekeeper.beliefs.belief import Belief, CannotCheck
from sagekeeper.beliefs.cleanup import delete_all
from sagekeeper.beliefs.stories.components import components
from sagekeeper.beliefs.stories.definitions import other_shapes, variants_without_a_model, volumes
from sagekeeper.beliefs.stories.monitors import capture, monitors
from sagekeeper.beliefs.stories.scaling import scaling
from sagekeeper.beliefs.stories.updates import updates
from sagekeeper.beliefs.trial import Trial

Story = Callable[[Trial], None]


def monitors_and_scaling(trial: Trial) -> None:
    """They share an endpoint, which saves the time that it takes to make one."""
    variant = trial.variant(trial.model("watched"))
    endpoint = trial.endpoint("watched", trial.config("watched", variant, DataCaptureConfig=capture(trial)))
    monitors(trial, endpoint)
    scaling(trial, endpoint)


STORIES: tuple[Story, ...] = (
    volumes,
    variants_without_a_model,
    other_shapes,
    updates,
    monitors_and_scaling,
    components,
)


def run(trial: Trial) -> None:
    """A first interruption ends the checks. A second one ends the deleting too."""
    try:
        for story in STORIES:
            _tell(trial, story)
            delete_all(trial.account)
            if trial.account.made:
                trial.problems.append("Stopped, so as not to make more that cannot be deleted.")
                break
    except BaseException:
        trial.account.say("Stopping, and deleting what was made. Interrupt again to leave it running.")
        delete_all(trial.account)
        raise
    finally:
        _judge_the_comparisons(trial)


def _tell(trial: Trial, story: Story) -> None:
    try:
        story(trial)
    except (CannotCheck, BotoCoreError, ClientError) as error:
        trial.problems.append(f"The checks of {story.__name__.replace('_', ' ')} ended early: {error}")
        trial.account.say(trial.problems[-1])


def _judge_the_comparisons(trial: Trial) -> None:
    altered = dict.fromkeys(
        f"{each.subject}: {path} was sent as {sent!r} and is {'missing' if seen is None else repr(seen)}"
        for each in trial.comparisons
        for path, (sent, seen) in each.altered.items()
    )
    if trial.comparisons:
        seen = "; ".join(altered) or f"so in all {len(trial.comparisons)} descriptions"
        trial.record(Belief.SENT_COMES_BACK, not altered, seen)
