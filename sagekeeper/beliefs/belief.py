"""What sagekeeper believes about AWS, though no document settles it."""

from dataclasses import dataclass
from enum import Enum


class Belief(Enum):
    VOLUME_FILLED = "A config gets a volume of 4 GB on ml.t2.medium, 16 on ml.m4.xlarge, none on ml.m5.xlarge"
    VOLUME_REFUSED = "A volume size is refused for a type that has its own disk"
    HOST_WEIGHT_REFUSED = "A weight is refused on a variant without a model"
    HOST_SSM_REFUSED = "EnableSSMAccess is refused on a variant without a model"

    SAME_CONFIG_REFUSED = "An update to the current config is refused"
    OLD_NAME_WHILE_UPDATING = "During an update the endpoint names the old config, and the new one is pending"
    FAILED_UPDATE_IN_SERVICE = "A failed update ends InService, on the old config, with a reason"
    REASON_CLEARED = "An endpoint's reason is cleared by a later success"
    REPLACED_CONFIG_IS_NEWER = "A config replaced under its name is newer than the endpoint's last change"
    DELETED_CONFIG_BLOCKS = "An update is refused while the current config is deleted"
    RESTORED_CONFIG_UNBLOCKS = "Putting the deleted config back lets an update through"
    SET_STATE_LAPSES = "An alarm whose state was merely set goes back to its real state"
    MISSING_DATA_HOLDS = "An alarm that takes missing data as breaching stays in ALARM"
    NEW_ALARM_ACCEPTED = "An update takes an alarm that was made seconds before, and has no data"
    ALARM_STOPS_UPDATE = "That alarm, tripped during an update, returns the endpoint to its old config"
    SCALING_MOVES_TIME = "Scaling moves the endpoint's LastModifiedTime"
    SCALING_IS_NOT_PENDING = "Scaling shows no pending deployment"

    SCALED_MODEL_CHANGES = "An autoscaled variant can change its model and environment"
    SCALED_COUNT_CHANGES = "An autoscaled variant can change its instance count"
    SCALED_TYPE_REFUSED = "An autoscaled variant cannot change its instance type"
    SCALED_RENAME_REFUSED = "An autoscaled variant cannot be renamed"
    POLICY_TAKES_ACTION = "Deleting a step policy leaves its alarm, without the action"
    TARGET_TAKES_ACTION = "Deregistering a target leaves its policy's alarm, without the action"
    ACTION_STAYS_LOST = "Making the policy again does not give the alarm its action back"

    DEFINITION_GETS_LIMIT = "A monitoring job definition gets a time limit of an hour"
    INLINE_GETS_LIMIT = "A schedule's inline job definition gets a time limit of an hour"

    MODEL_COMPONENT_IS_BARE = "A component made from a model gets no Container and no DataCacheConfig"
    IMAGE_COMPONENT_CACHES = "A component made from an image gets caching switched on"
    FAILED_COMPONENT_IN_SERVICE = "A component's failed update ends InService, as it was, with a reason"
    COMPONENT_REASON_STAYS = "A component's reason stays after a later success"

    SENT_COMES_BACK = "Every field that was sent is described with the value that was sent"


class Verdict(Enum):
    HOLDS = "holds"
    WRONG = "DOES NOT HOLD"
    UNCHECKED = "could not check"


@dataclass(frozen=True)
class Result:
    verdict: Verdict
    seen: str
    excused: bool = False
    """Unchecked because the account lacks the feature, which is no failure."""

    @property
    def passes(self) -> bool:
        return self.verdict is Verdict.HOLDS or self.excused


class CannotCheck(Exception):
    """Something that a story needs did not come about, which says nothing of its beliefs."""
