import pytest

from chalicelib.core.errors import Invalid
from chalicelib.core.resources.packages import Version
from chalicelib.gates import soak, suspect, version_wait
from chalicelib.gates.facts import GateFacts, Soak, Suspect
from chalicelib.gates.gate import After, Candidate, Waiting
from tests.tables import (
    DAY,
    HOUR,
    MINUTE,
    NOW,
    failed_on,
    package,
    soaking_for,
    table,
)

AFTER = {"after": [After(endpoint="staging", seconds=3600)]}
HOLD = {"needs_promotion": True}
PROMOTED = {"released": True}
VERSION = Version(number=2, arn=package(2), stage="Staging", stage_status="Passed")


def wait(asked, facts):
    facts = facts | ({"upstream": {"staging": facts["upstream"]}} if "upstream" in facts else {})
    return version_wait(Candidate(**{"version": VERSION} | asked), GateFacts(endpoint="churn", **facts), NOW)


@table(
    {
        "nothing is asked of it": (({}, {}), None),
        "at the stage": (({"stage": "Staging"}, {}), None),
        "at the stage and status": (({"stage": "Staging", "stage_status": "Passed"}, {}), None),
        "at another stage": (({"stage": "Production"}, {}), Waiting.SOAK),
        "at another status": (({"stage": "Staging", "stage_status": "Failed"}, {}), Waiting.SOAK),
        "the upstream is unknown": ((AFTER, {}), Waiting.SOAK),
        "another version has soaked": ((AFTER, {"upstream": soaking_for(DAY, 1)}), Waiting.SOAK),
        "a minute short": ((AFTER, {"upstream": soaking_for(59 * MINUTE, 2)}), Waiting.SOAK),
        "just long enough": ((AFTER, {"upstream": soaking_for(HOUR, 2)}), None),
        "the upstream has moved on since": ((AFTER, {"upstream": {package(2): Soak(longest=3600)}}), None),
        "two stretches do not add up": (
            (AFTER, {"upstream": {package(2): Soak(longest=3000, since=NOW - 50 * MINUTE)}}),
            Waiting.SOAK,
        ),
        "a soak of no time must still be served": (
            ({"after": [After(endpoint="staging", seconds=0)]}, {"upstream": {}}),
            Waiting.SOAK,
        ),
        "an ARN in another case": (
            (
                AFTER | {"version": Version(number=2, arn=package(2).upper())},
                {"upstream": soaking_for(DAY, 2)},
            ),
            None,
        ),
        "held": ((HOLD, {}), Waiting.HELD),
        "promoted": ((HOLD | PROMOTED, {}), None),
        "a soak comes before a hold": ((HOLD | AFTER, {"upstream": {}}), Waiting.SOAK),
        "a promotion does not pass a soak": ((AFTER | PROMOTED, {"upstream": {}}), Waiting.SOAK),
        "it failed elsewhere": (({}, {"shared": failed_on("other", 2)}), Waiting.HELD),
        "it failed elsewhere and is then promoted": (
            (PROMOTED | {"trusted": True}, {"shared": failed_on("other", 2)}),
            None,
        ),
        "it was promoted before it failed elsewhere": (
            (PROMOTED, {"shared": failed_on("other", 2)}),
            Waiting.HELD,
        ),
        "it failed here, which is a block's business": (({}, {"shared": failed_on("churn", 2)}), None),
        "another version failed": (({}, {"shared": failed_on("other", 3)}), None),
    }
)
def test_why_a_version_waits(given, answer):
    found = wait(*given)
    assert (found and found.reason) == answer


def test_a_soak_under_way_says_when_it_ends():
    assert wait(AFTER, {"upstream": soaking_for(20 * MINUTE, 2)}).until == NOW + 40 * MINUTE


def test_the_first_failure_is_the_one_remembered():
    first = failed_on("first", 2)
    assert suspect.suspecting(first, [package(2).upper()], Suspect(endpoint="second", rollout="1")) == first


@table(
    {
        "it works where it failed": (("staging", [package(2)]), []),
        "it works somewhere else": (("other", [package(2)]), [package(2)]),
        "another version works there": (("staging", [package(1)]), [package(2)]),
    }
)
def test_which_suspects_remain(given, answer):
    assert list(suspect.clearing(failed_on("staging", 2), *given).suspects) == answer


def check_chain(chain):
    afters = {name: [After(endpoint=other, seconds=0) for other in others] for name, others in chain.items()}
    return soak.check_no_cycle("a", afters["a"], lambda name: afters.get(name, ()))


@pytest.mark.parametrize(
    "chain",
    [{"a": "a"}, {"a": "b", "b": "A"}, {"a": "b", "b": "c", "c": "a"}, {"a": "bc", "c": "da"}],
    ids=str,
)
def test_a_cycle_of_afters_is_refused(chain):
    with pytest.raises(Invalid):
        check_chain(chain)


@pytest.mark.parametrize("chain", [{"a": "b", "b": "c"}, {"a": "b", "b": "c", "c": "b"}], ids=str)
def test_a_chain_that_does_not_come_back_is_accepted(chain):
    assert check_chain(chain) is None
