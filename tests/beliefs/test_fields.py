from datetime import UTC, datetime

import pytest

from sagekeeper.beliefs.fields import compare


@pytest.mark.parametrize(
    ("sent", "described", "filled", "altered"),
    [
        ({"A": 1}, {"A": 1.0}, {}, {}),
        ({"V": [{"N": "a"}]}, {"V": [{"N": "a", "New": {"X": 0}}]}, {"V[0].New.X": 0}, {}),
        ({}, {"Block": {}, "Items": []}, {"Block": {}, "Items": []}, {}),
        ({"A": 1, "B": False}, {"A": 2}, {}, {"A": (1, 2), "B": (False, None)}),
        ({"Tags": [{"Key": "k"}]}, {"ModelArn": "arn", "At": datetime.now(UTC)}, {}, {}),
        ({}, {"Cache": {"Status": "On"}}, {"Cache.Status": "On"}, {}),
        ({"RuntimeConfig": {"CopyCount": 1}}, {"RuntimeConfig": {"DesiredCopyCount": 1}}, {}, {}),
    ],
)
def test_a_request_is_compared_with_its_description(sent, described, filled, altered):
    comparison = compare("thing", sent, described)
    assert (comparison.filled, comparison.altered) == (filled, altered)
