from datetime import datetime

from chalicelib.core.resources.packages import Version
from chalicelib.domain.declaration.gate_validation import gate_faults
from chalicelib.gates import version_wait
from chalicelib.gates.facts import GateFacts
from chalicelib.gates.gate import Candidate
from chalicelib.gates.window import window_of
from tests.tables import package, table
from tests.world import declaration, model

PARIS = {"Days": ["Mon", "Tue", "Wed", "Thu"], "From": "09:00", "Until": "16:00", "Timezone": "Europe/Paris"}
NIGHT = {"Days": ["Fri"], "From": "22:00", "Until": "2:00"}
SMALL_HOURS = {"Days": ["Sun"], "Timezone": "Europe/Paris"}


def wait(window, time, **asked):
    candidate = Candidate(version=Version(number=2, arn=package(2)), window=window_of(window), **asked)
    return version_wait(candidate, GateFacts(), datetime.fromisoformat(f"2026-{time}Z"))


@table(
    {
        "as it opens": ((PARIS, "01-05 08:00"), None),
        "a minute early": ((PARIS, "01-05 07:59"), "01-05 08:00"),
        "as it closes": ((PARIS, "01-05 15:00"), "01-06 08:00"),
        "over a weekend": ((PARIS, "01-08 15:00"), "01-12 08:00"),
        "over the start of summer time": ((PARIS, "03-27 12:00"), "03-30 07:00"),
        "over its end": ((PARIS, "10-23 12:00"), "10-26 08:00"),
        "after midnight, on a day that is not named": ((NIGHT, "01-10 01:59"), None),
        "after midnight, on the day that is named": ((NIGHT, "01-09 01:00"), "01-09 22:00"),
        "whole days": (({"Days": ["Tue"]}, "01-06 23:59"), None),
        "the day is the zone's": (({"Days": ["Tue"], "Timezone": "Pacific/Auckland"}, "01-05 11:00"), None),
        "the clocks skip its start": ((SMALL_HOURS | {"From": "02:30"}, "03-28 12:00"), "03-29 01:00"),
        "the clocks skip all of it": (
            (SMALL_HOURS | {"From": "02:10", "Until": "02:50"}, "03-22 12:00"),
            "04-05 00:10",
        ),
        "an hour that comes twice opens it once": (
            (SMALL_HOURS | {"From": "02:00", "Until": "02:30"}, "10-25 01:10"),
            "11-01 01:00",
        ),
    }
)
def test_until_when_a_version_waits(given, answer):
    found = wait(*given)
    assert (found and f"{found.until:%m-%d %H:%M}") == answer


def test_it_says_until_when_in_both_zones():
    assert wait(PARIS, "01-08 15:00").message.endswith("2026-01-12 08:00 UTC (Mon 09:00 in Europe/Paris)")


@table(
    {
        "promoted": ({"needs_promotion": True, "released": True}, None),
        "under way": ({"started": True}, None),
        "a person can promote it at any hour": ({"needs_promotion": True}, "held"),
    }
)
def test_what_does_not_wait_for_it(given, answer):
    found = wait(PARIS, "01-10 12:00", **given)
    assert (found and found.reason) == answer


@table(
    {
        "a good one": ({"Window": PARIS}, None),
        "a misspelt zone": ({"Window": {"Timezone": "europe/paris"}}, "did you mean Europe/Paris?"),
        "a path for a zone": ({"Window": {"Timezone": "../etc"}}, "must be a time zone"),
        "no such hour": ({"Window": {"From": "25:00"}}, "Window.From must be a time of day"),
        "no length": ({"Window": {"From": "9:00", "Until": "09:00"}}, "is the same as From"),
        "nothing is tracked": ({"Window": PARIS, "main": model()}, "needs a model with Track"),
        "its own name in another stack": ({"After": [{"Stack": "staging", "EndpointName": "churn"}]}, None),
        "itself": (
            {"After": [{"EndpointName": "a"}, {"EndpointName": "Churn"}]},
            "After[1].EndpointName is the",
        ),
        "twice": ({"After": [{"EndpointName": "a"}, {"EndpointName": "A"}]}, "is already in the list"),
    }
)
def test_faults_in_a_declaration(given, answer):
    faults = [str(fault) for fault in gate_faults(declaration(**given))]
    assert [answer in fault for fault in faults] == ([True] if answer else [])
