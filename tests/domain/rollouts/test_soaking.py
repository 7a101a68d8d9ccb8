from chalicelib.domain.rollouts.soaking import soaks_of, with_soaks_timed
from chalicelib.domain.state.blocks import Cause
from chalicelib.domain.state.last_look import Serving
from chalicelib.gates.facts import Soak
from tests.tables import DAY, DRIFT, HOUR, MINUTE, NOW, block, package, situation, soaking_for, state, table

VERIFY = {"policy": {"Verify": {"BakeSeconds": 60}}}
BEGUN = {"soaks": soaking_for(HOUR, 1)}


def serving(version=1, weight=1, count=2):
    return {"serving": [Serving(name="a", model_package=package(version), weight=weight, count=count)]}


@table(
    {
        "it takes traffic": ({}, Soak(since=NOW)),
        "the clock runs on": (BEGUN, Soak(since=NOW - HOUR)),
        "it has no weight": (serving(weight=0), None),
        "it has no capacity": (serving(count=0), None),
        "its rollout has not ended": ({"serves": 2}, None),
        "verified": (VERIFY | {"verified": [package(1)]}, Soak(since=NOW)),
        "not verified, though that is declared": (VERIFY, None),
        "its check was cut short": ({"unchecked": [package(1)]}, None),
        "a finding stops the clock": (BEGUN | {"findings": [DRIFT]}, Soak(longest=3600)),
        "and it starts afresh": ({"soaks": {package(1): Soak(longest=60)}}, Soak(since=NOW, longest=60)),
        "the endpoint has moved on": (BEGUN | serving(2) | {"serves": 2}, Soak(longest=3600)),
        "it was rejected": (BEGUN | {"approved": (2,)}, None),
        "it was rolled back": (BEGUN | {"blocks": [block(1, Cause.ROLLED_BACK, doubts=(package(1),))]}, None),
    }
)
def test_how_version_1_soaks(given, answer):
    assert with_soaks_timed(situation(**serving() | given)).controls.soaks.get(package(1)) == answer


def test_an_unreadable_endpoint_vouches_for_the_time_until_then():
    unreadable = state(**BEGUN, unknown="Throttled", unknown_since=NOW - 10 * MINUTE)
    assert soaks_of(unreadable)[package(1)].seconds(NOW + DAY) == 3000
