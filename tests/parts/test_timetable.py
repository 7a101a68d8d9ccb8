"""The limits that a scheduled action would have set while its target was detached."""

from datetime import UTC, datetime, timedelta

import pytest

from chalicelib.parts.autoscaling.spec import Target
from chalicelib.parts.autoscaling.timetable import bounds_by


@pytest.mark.parametrize(
    ("day", "fires_on"),
    [
        ("12W", "2026-08-12"),
        pytest.param("15W", "2026-08-14", id="a Saturday"),
        pytest.param("16W", "2026-08-17", id="a Sunday"),
        pytest.param("1W", "2026-08-03", id="a Saturday that begins the month"),
        pytest.param("31W", "2026-05-29", id="a Sunday that ends the month"),
        ("LW", "2026-05-29"),
    ],
)
def test_an_action_for_the_nearest_weekday_fires_on_that_day_alone(day, fires_on):
    action = {
        "ScheduledActionName": "payday",
        "Schedule": f"cron(0 8 {day} * ? *)",
        "ScalableTargetAction": {"MinCapacity": 5},
    }
    body = {"MinCapacity": 1, "MaxCapacity": 9, "ScheduledActions": [action]}
    mornings = (
        datetime.fromisoformat(fires_on).replace(hour=7, tzinfo=UTC) + timedelta(days=n) for n in range(-2, 3)
    )
    found = [
        bounds_by(Target(dimension="", created=at, body=body, read_at=at), at + timedelta(hours=2))[
            "MinCapacity"
        ]
        for at in mornings
    ]
    assert found == [1, 1, 5, 1, 1]
