"""Plays a walk, lets the fleet settle, and cuts a walk that fails down to the steps that matter."""

from tests.reliability.fleet.estate import ADOPTED, NAMES, OWNED, Estate
from tests.reliability.fleet.moves import Moves
from tests.reliability.fleet.oracle import RULES, Oracle
from tests.reliability.fleet.progress import PATIENCE
from tests.reliability.fleet.witness import Broken
from tests.world import HOUR, MINUTE


def play(start, steps, rules=RULES):
    """Raises Broken, or gives a count of the rollouts that ended."""
    estate = Estate(**start)
    with estate.box:
        oracle = Oracle(estate, rules)
        moves = Moves(oracle)
        for kind, *arguments, pause in steps:
            getattr(moves, kind)(*arguments)
            oracle.wait(pause)
            if arguments and arguments[0] in NAMES:
                oracle.read(arguments[0])
        # Freezes are still on, so that what they must not stop has time to show.
        moves.mend()
        oracle.wait(PATIENCE + 10 * MINUTE)
        moves.unfreeze()
        _come_to_rest(oracle)
        seen = oracle.seen.copy()
        if "settles" in rules:
            _stay_quiet(oracle)
            _recover(oracle, moves)
        return seen


def _come_to_rest(oracle):
    """At rest, nothing has been queued, running or busy for longer than a soak and a sweep take."""
    estate, places = oracle.estate, oracle.witness.places
    began = active_at = estate.now
    while estate.now - active_at < 16 * MINUTE:
        oracle.wait(30)
        if active := [
            name for name, one in places.items() if one.busy or one.with_status("queued", "running")
        ]:
            active_at = estate.now
        if active and estate.now - began > 8 * HOUR:
            oracle.complain("settles", f"{active} never came to rest")
            break
    for name in NAMES:
        oracle.read(name)


def _stay_quiet(oracle):
    estate = oracle.estate
    if any("InsufficientInstanceCapacity" in str(one.rollouts) for one in oracle.witness.places.values()):
        oracle.wait(4 * HOUR)
        _come_to_rest(oracle)
    writes, alerts = len(estate.writes()), len(estate.alerts())
    oracle.wait(11 * MINUTE)
    if noise := estate.writes()[writes:] + estate.alerts()[alerts:]:
        oracle.complain("settles", f"a fleet at rest caused {noise}")


def _recover(oracle, moves):
    """Whatever went before, ordinary commands bring every endpoint to a new version and in sync."""
    estate, places = oracle.estate, oracle.witness.places
    moves.approve("good")
    for name in NAMES:
        moves.apply(name, {"Mode": "manage", "track": name == ADOPTED})
        moves.resume(name)
    for _ in range(4):
        _come_to_rest(oracle)
        behind = [
            name
            for name, place in places.items()
            if place.status["sync"] != "in_sync" or (name != OWNED and place.answer != estate.versions[-1])
        ]
        if not behind:
            return
        for index in reversed(range(len(NAMES))):
            moves.promote(index)
            oracle.judge()
        for name in behind:
            if places[name].status["findings"]:
                moves.sync(name, places[name].status["waiting"] == "blocked")
    oracle.complain("settles", f"{behind[0]} answers {places[behind[0]].answer}: {places[behind[0]].status}")


def failure(start, steps, rules=RULES):
    try:
        play(start, steps, rules)
    except Broken as broken:
        return broken
    return None


def shrink(start, steps, rule):
    """Drops ever smaller runs of steps for as long as the same rule is broken."""
    size = len(steps)
    while size := size // 2:
        for index in reversed(range(0, len(steps), size)):
            fewer = steps[:index] + steps[index + size :]
            if (broken := failure(start, fewer, {rule})) and broken.rule == rule:
                steps = fewer
    return steps


def script(start, steps):
    lines = "".join(f"    {step!r},\n" for step in steps)
    return f"from tests.reliability.fleet.walking import play\n\nplay({start!r}, [\n{lines}])\n"
