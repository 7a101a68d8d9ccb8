import json

import pytest

from chalicelib.core.changes.outcome import Blame, Intent, Replan
from chalicelib.core.changes.plan import Plan
from chalicelib.core.changes.rollout import (
    RolloutStatus,
    Trigger,
)
from chalicelib.domain.state.running import Ending
from chalicelib.parts.autoscaling.steps import DetachScaling, RestoreScaling
from chalicelib.store.codec import as_json, flatten, unflatten
from tests.tables import (
    DAY,
    DRIFT,
    HOUR,
    MINUTE,
    NOW,
    SWAP,
    SWAP_AND_BAKE,
    block,
    component,
    freeze,
    hosting,
    package,
    pinned,
    revision,
    rollout,
    running,
    situation,
    soaking_for,
)

FAILED = Ending(status=RolloutStatus.FAILED, error="No room.", blame=Blame.CAPACITY, unverified=True)
BAKING = running(steps=SWAP_AND_BAKE, done=2).waiting("Baking", NOW).skipping(["b"], "it has no capacity")
TURNED = BAKING.turning_round(revision(1), revision(2), "It answered wrongly.")
DETACHING = (DetachScaling(keys=("variant/a",)), *SWAP, RestoreScaling(keys=("variant/a",)))
PHASES = {
    "no rollout": None,
    "planned": running(Trigger.REQUEST),
    "sent": running(done=1).with_intent(Intent(at=NOW, modified=NOW - DAY, accepted=True)).having_sent(),
    "retrying": running().retrying("Throttled", NOW + MINUTE),
    "detached": running(steps=DETACHING, done=1),
    "baking": BAKING,
    "planning again": BAKING.replanning(Replan("It moved", taken=("new",), must_detach=("variant/a",))),
    "unwinding": BAKING.stopping(FAILED),
    "turned round": TURNED,
    "going back": TURNED.following(Plan(steps=SWAP)),
    "unwinding on the way back": TURNED.following(Plan(steps=SWAP)).stopping(FAILED),
}


@pytest.mark.parametrize("run", PHASES.values(), ids=PHASES)
def test_a_state_comes_back_whole(run):
    before = situation(
        hosting(x=component()),
        running=run,
        queue=[rollout(Trigger.ROLLBACK, id="8")],
        rollback_to=revision(3),
        pins=pinned(1),
        blocks=[block(2, blame=Blame.CAPACITY, retry_at=NOW)],
        freeze=freeze(NOW),
        soaks=soaking_for(HOUR, 1),
        verified=[package(2)],
        findings=[DRIFT],
    ).state
    after = unflatten(json.loads(json.dumps(as_json(flatten(before)))), {})
    # A part with nothing to remember comes back with an empty memory.
    assert after.having(after.parts.forgetting()) == before
