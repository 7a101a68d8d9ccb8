from chalicelib.core.changes.rollout import Ramp, Scope
from chalicelib.domain.planning.planner import make_plan
from tests.tables import bad, declare, situation, split, table


@table(
    {
        "with room on its instances": ((split(9, 1), (20,), {}), ["set_in_place", "judge"]),
        "growing before it shifts": (
            (split(9, 1), (20, 100), {}),
            ["set_in_place", "judge", "set_in_place", "set_in_place", "judge"],
        ),
        "growing by its minimum": (
            (split(9, 1), (100,), {"scaled": ["b"]}),
            [
                "raise_minimum",
                "raise_minimum",
                "await_instances",
                "set_in_place",
                "judge",
                "restore_minimums",
            ],
        ),
        "to less than it has": ((split(1, 1), (20,), {}), "impossible"),
        "with one variant": ((declare(), (50,), {}), "impossible"),
        "of a bad model": ((split(9, 1), (20,), {"bad": [bad(1)]}), "blocked"),
        "of a rejected model": ((split(9, 1), (20,), {"approved": []}), "blocked"),
    }
)
def test_the_steps_of_a_ramp(given, answer):
    declared, shares, facts = given
    now = situation(declared, **facts)
    plan = make_plan(now, now.state.applied, Scope(ramp=Ramp(variant="b", steps=shares)))
    assert (plan.refusal.code if plan.refusal else [step.action for step in plan.steps]) == answer
