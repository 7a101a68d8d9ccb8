from chalicelib.core.changes.rollout import GOING_BACK, Scope
from chalicelib.core.resources.packages import Package
from chalicelib.core.resources.sources import Sort, Source, Stored
from chalicelib.domain.door import Entrant, objection
from chalicelib.domain.state.last_look import Serving
from tests.tables import DAY, NOW, bad, package, revision, situation, table

ARTIFACT = Source(sort=Sort.OBJECT, address="s3://models/2.tar.gz")
SECOND = Package(arn=package(2), image="image", sources=(ARTIFACT,), created=NOW - DAY, modified=NOW - DAY)
APPROVED = {package(2): {ARTIFACT.key: "approved"}}
CHANGED = {"holds": Stored(version="other"), "noted": APPROVED}


def stopped(holds=None, noted=None, scope=None, described=SECOND, entrant=(), **given):
    """Whether version 2 may be loaded. Unless a row says otherwise, version 1 serves."""
    now = situation(**given)
    seen = now.seen.but(packages={package(2): described}, sources={ARTIFACT.key: holds} if holds else {})
    state = now.state.having(now.state.standing.approving(noted or {}))
    return (
        objection(state, seen, scope or Scope(), Entrant(revision(2).slots[0], **dict(entrant))) is not None
    )


@table(
    {
        "as it was approved": ({"holds": Stored(version="approved"), "noted": APPROVED}, False),
        "rewritten": (CHANGED, True),
        "rewritten, and named by a person": (CHANGED | {"scope": Scope(named={package(2): "main"})}, False),
        "rewritten, and restarted": (CHANGED | {"scope": Scope(restart=True)}, False),
        "rewritten, and ignored": (CHANGED | {"policy": {"Ignore": ["Models.main.Artifact"]}}, False),
        "rewritten, and only given traffic": (CHANGED | {"entrant": {"starts": False, "gains": True}}, False),
        "first read after it was written anew": ({"holds": Stored(version="other", written=NOW)}, True),
        "unreadable": ({"holds": Stored(unwatched="Denied"), "noted": APPROVED}, False),
        "missing from the start, which AWS will explain": ({"holds": Stored()}, False),
        "missing on the way back": ({"holds": Stored(), "scope": GOING_BACK}, True),
        "without a specification": ({"described": SECOND.but(image=None)}, True),
        "rejected": ({"described": SECOND.but(approved=False)}, True),
        "bad": ({"bad": [bad(2)]}, True),
        "bad, and restarted": ({"bad": [bad(2)], "serves": 2, "scope": Scope(restart=True)}, True),
        "bad, beside one that goes back": ({"bad": [bad(2)], "serves": 2, "scope": GOING_BACK}, False),
        "bad and drained": ({"bad": [bad(2)], "serves": 2, "serving": [Serving(name="a", weight=0)]}, False),
        "bad, drained, and given traffic": (
            {
                "bad": [bad(2)],
                "serves": 2,
                "serving": [Serving(name="a", weight=0)],
                "entrant": {"gains": True},
            },
            True,
        ),
    }
)
def test_what_the_door_stops(given, answer):
    assert stopped(**given) == answer
