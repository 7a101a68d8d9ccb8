from chalicelib.core.changes.rollout import GOING_BACK, Asker, Scope, passes_of
from chalicelib.gates import rollout_wait
from chalicelib.gates.facts import GateFacts, Shared
from chalicelib.gates.gate import Waiting
from tests.tables import DAY, FULL, HOUR, NOW, freeze, table

ASKERS = {
    "an approval": passes_of(Asker.SERVICE, Scope()),
    "a request": passes_of(Asker.PERSON, Scope()),
    "a rejection": passes_of(Asker.SERVICE, GOING_BACK),
    "a rollback": passes_of(Asker.PERSON, GOING_BACK),
}
MOMENTS = ("starting", "at any other")
FORWARD = ("an approval", "a request")


def stopped(**facts):
    """Who waits, when, and why."""
    facts = GateFacts(endpoint="churn", **facts)
    return {
        (who, moment): wait.reason
        for who, passes in ASKERS.items()
        for moment in MOMENTS
        if (wait := rollout_wait(passes, facts, NOW, starting=moment == "starting"))
    }


def always(reason, askers):
    return {(who, moment): reason for who in askers for moment in MOMENTS}


@table(
    {
        "open gates stop nobody": ({}, {}),
        "no grant stops everybody": ({"granted": False}, always(Waiting.GRANT, ASKERS)),
        "a freeze stops all but rollbacks": ({"own_freeze": freeze()}, always(Waiting.FROZEN, FORWARD)),
        "so does the fleet's": ({"shared": Shared(freeze=freeze())}, always(Waiting.FROZEN, FORWARD)),
        "a freeze is over at its end": ({"own_freeze": freeze(until=NOW)}, {}),
        "one that is over hides no other": (
            {"own_freeze": freeze(until=NOW), "shared": Shared(freeze=freeze())},
            always(Waiting.FROZEN, FORWARD),
        ),
        "the limit stops only the start of automatic work": (
            {"shared": FULL},
            {("an approval", "starting"): None},
        ),
        "one place is left": ({"shared": FULL, "places": 2}, {}),
        "it holds the place itself": ({"shared": Shared(running={"churn": NOW})}, {}),
        "a freeze is told before the limit": (
            {"shared": FULL, "own_freeze": freeze()},
            always(Waiting.FROZEN, FORWARD),
        ),
    }
)
def test_who_waits_at_which_moment(given, answer):
    assert stopped(**given) == answer


@table(
    {
        "its own is longer": ((NOW + DAY, NOW + HOUR), NOW + DAY),
        "the fleet's is longer": ((NOW + HOUR, NOW + DAY), NOW + DAY),
        "one has no end": ((NOW + HOUR, None), None),
    }
)
def test_two_freezes_last_as_long_as_the_longer(given, answer):
    facts = GateFacts(own_freeze=freeze(given[0]), shared=Shared(freeze=freeze(given[1])))
    assert rollout_wait(frozenset(), facts, NOW).until == answer
