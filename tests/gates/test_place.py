from chalicelib.gates import place
from chalicelib.gates.facts import GateFacts, Shared
from chalicelib.gates.place import Need
from tests.tables import NOW, failed_on, table


def fleet(holding="", line=""):
    """Each letter is an endpoint."""
    return Shared(running=dict.fromkeys(holding, NOW), line=tuple(line))


@table(
    {
        "a free place": (fleet("a"), fleet("ax")),
        "from the line": (fleet("a", "xy"), fleet("ax", "y")),
        "the last has gone": (fleet("ab", "y"), fleet("ab", "yx")),
        "it has one already": (fleet("ax"), fleet("ax")),
        "a package has failed since it was judged": (failed_on("a", 2), failed_on("a", 2).but(line=("x",))),
    }
)
def test_taking_one_of_two_places(given, answer):
    assert place.taking(given, GateFacts(endpoint="x", places=2), NOW) == answer


@table(
    {
        "an ending frees the place": ((fleet("ax"), Need.NONE), fleet("a")),
        "a cancel frees the turn": ((fleet("a", "xy"), Need.NONE), fleet("a", "y")),
        "a waiter keeps its turn": ((fleet("a", "xy"), Need.WAITING), fleet("a", "xy")),
        "its next rollout goes to the back": ((fleet("x", "y"), Need.WAITING), fleet("", "yx")),
        "a holder keeps its place": ((fleet("x", "y"), Need.HOLDING), fleet("x", "y")),
        "a place given up is not taken back": ((fleet("a"), Need.HOLDING), fleet("a")),
    }
)
def test_places_follow_what_an_endpoint_needs(given, answer):
    assert place.following(given[0], "x", given[1]) == answer


@table(
    {
        "two are free": (fleet("", "xyz"), "xy"),
        "one is free": (fleet("a", "xyz"), "x"),
        "none is free": (fleet("ab", "xyz"), ""),
        "the limit was lowered": (fleet("abc", "xyz"), ""),
    }
)
def test_who_is_called_to_two_places(given, answer):
    assert place.next_in_line(given, 2) == tuple(answer)
