from chalicelib.domain.views.report import standings
from tests.tables import HOUR, MINUTE, NOW, bad, soaking_for, state, table

SOAKING = {"soaks": soaking_for(2 * HOUR, 2), "checked_at": NOW - HOUR}


@table(
    {
        "the sweeps go on": (({}, NOW - 5 * MINUTE), (7200, True)),
        "they stopped half an hour ago": (({}, NOW - 30 * MINUTE), (5400, False)),
        "it cannot be read": (({"unknown": "denied", "unknown_since": NOW - HOUR}, NOW), (3600, False)),
        "it is bad, and no look has stopped its clock yet": (({"bad": (bad(2),)}, NOW), (None, False)),
    }
)
def test_how_long_a_stack_vouches_for(given, answer):
    [build] = standings(state(**SOAKING | given[0]), NOW, given[1])
    assert (build.soaked_seconds, build.soaking_since is not None) == answer
