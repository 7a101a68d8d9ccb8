"""Draws a walk from a seed, as plain data that can be printed and played again."""

import random

from tests.reliability.fleet.estate import ADOPTED, HOSTED, NAMES, PRODUCTION, STAGING
from tests.reliability.fleet.witness import OPEN

PAUSES = [0, 0, 2, 3, 10, 70, 200, 400, 450, 700, 1500]
EDITS = [
    *({"Mode": mode} for mode in ("observe", "manage", "manage")),
    *({"OnApproval": value} for value in ("hold", "deploy")),
    *({"OnRejection": value} for value in ("rollback", "alert")),
    *({"OnDrift": value} for value in ("heal", "alert")),
    *({"size": size} for size in ("xlarge", "2xlarge", "4xlarge")),
    *({"count": count} for count in (1, 2)),
    {"SlackChannel": "other"},
    {"track": True},
]
OUTCOMES = ["rolling_back", "silent_rollback", "no_capacity", "stuck"]
READS = ["DescribeEndpoint", "DescribeModelPackage", "ListModelPackages", "ListTags", "InvokeEndpoint"]
WRITES = ["CreateModel", "CreateEndpointConfig", "UpdateEndpoint", "UpdateInferenceComponent"]


def _fault(draw):
    return draw.choice(
        [
            {"update_outcome": draw.choice(OUTCOMES)},
            {"component_outcome": draw.choice(["failed", "no_capacity", "stuck"])},
            {"events": draw.choice(["drop", "duplicate", "shuffle"])},
            {
                "operation": draw.choice(READS + WRITES),
                "effect": "throttle",
                "times": draw.choice([1, 4, 12]),
            },
            {
                "operation": draw.choice(WRITES),
                "effect": draw.choice(["crash_before", "crash_after", "lose_reply"]),
            },
        ]
    )


# Each move's weight, and how its arguments are drawn.
MOVES = {
    "approve": (5, lambda draw, name: [draw.choice(["good"] * 5 + ["wrong", "broken"])]),
    "reject": (1, lambda draw, name: [draw.choice([0, 0, 1, 2])]),
    "reject_what_serves": (3, lambda draw, name: [name]),
    "approve_again": (1, lambda draw, name: [draw.choice([0, 1, 2])]),
    "apply": (5, lambda draw, name: [name, draw.choice(EDITS)]),
    "forget": (1, lambda draw, name: [name]),
    "roll_out": (2, lambda draw, name: [name, draw.choice([0, 0, 1, 2])]),
    "sync": (1, lambda draw, name: [name, draw.random() < 0.5]),
    "roll_back": (3, lambda draw, name: [name]),
    "resume": (2, lambda draw, name: [name]),
    "promote": (3, lambda draw, name: [draw.randrange(3)]),
    "cancel": (4, lambda draw, name: [draw.sample(OPEN, draw.randint(1, 3)), draw.choice([0, 0, 1])]),
    "freeze": (2, lambda draw, name: [draw.choice([None, name]), draw.choice([None, None, 900])]),
    "unfreeze": (2, lambda draw, name: []),
    "tamper": (2, lambda draw, name: [name, draw.choice(["move", "replace", "scale"])]),
    "alarm": (1, lambda draw, name: [name, draw.choice([70, 450])]),
    "fault": (2, lambda draw, name: [_fault(draw)]),
    "mend": (2, lambda draw, name: []),
}


def _start(draw):
    endpoints = {
        name: {
            "OnApproval": draw.choice(["deploy", "deploy", "hold"]),
            "OnRejection": draw.choice(["rollback", "rollback", "alert"]),
            "OnDrift": draw.choice(["heal", "alert"]),
            "verify": draw.random() < (0.8 if name == STAGING else 0.3),
        }
        for name in NAMES
    }
    endpoints[PRODUCTION]["after"] = draw.choice([STAGING, None, HOSTED])
    endpoints[ADOPTED]["track"] = draw.random() < 0.5
    return {"limit": draw.choice([1, 1, 2]), "endpoints": endpoints}


def draw_walk(seed, steps, moves=None):
    """Gives the fleet's start, and steps of a move, its arguments and the pause that follows.

    Each walk leaves out some kinds of move and favours some endpoints, so that the rest meet more often.
    """
    draw = random.Random(seed)
    start = _start(draw)
    ramps = "ramp" in moves if moves else seed % 3 == 1
    moves = moves and [kind for kind in moves if kind != "ramp"]
    kinds = moves or [kind for kind in MOVES if kind in ("approve", "mend") or draw.random() < 0.6]
    if "fault" not in kinds:
        kinds = [kind for kind in kinds if kind != "mend"]
    names = [*NAMES, *draw.sample(NAMES, 2) * 4]
    pauses = PAUSES + draw.choice([[], [], [0, 2] * 6])
    chosen = draw.choices(kinds, [MOVES[kind][0] for kind in kinds], k=steps)
    walk = [(kind, *MOVES[kind][1](draw, draw.choice(names)), draw.choice(pauses)) for kind in chosen]
    # A second version gives the rollbacks that follow somewhere to go.
    walk = [("approve", "good", 1500), *walk[1:]] if draw.random() < 0.6 else walk
    start["endpoints"][PRODUCTION]["ramps"] = ramps
    for _ in range(steps // 5 * ramps):
        shares = sorted(draw.sample(range(10, 100, 10), 2))
        ramp = ("ramp", shares, draw.choice([0.001, 0.3, 0.3]), draw.choice([0, 10, 70, 200, 400]))
        walk.insert(draw.randrange(len(walk)), ramp)
    return start, walk
