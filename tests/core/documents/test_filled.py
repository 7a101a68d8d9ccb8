import pytest

from chalicelib.core.documents.filled import Described, added, completed, could_be, includes
from tests.tables import table, variant

SENT = {"Type": "large"}


@table(
    {
        "a field": ((SENT, SENT | {"Size": 30}), {"Size": 30}),
        "a block": ((SENT, SENT | {"Stop": {"Seconds": 60}}), {"Stop": {"Seconds": 60}}),
        "a field in a block": (({"Stop": {"A": 1}}, {"Stop": {"A": 1, "B": False}}), {"Stop.B": False}),
        "a field of a variant": (({"V": [variant()]}, {"V": [variant(Size=30)]}), {"V[a].Size": 30}),
        "not another variant": (({"V": [variant()]}, {"V": [variant(), variant("b")]}), {}),
        "not another value": ((SENT, {"Type": "small"}), {}),
    }
)
def test_what_a_reply_adds(given, answer):
    assert added(*given) == answer


@table(
    {
        "it keeps its value": ((SENT, SENT | {"Size": 30}), SENT | {"Size": 30}),
        "another value in it will differ": ((SENT, SENT | {"Size": 99}), SENT | {"Size": 30}),
        "a declared value wins": (({"Size": 50}, {"Size": 30}), {"Size": 50}),
        "the reply no longer has it": ((SENT, SENT), SENT),
        "a field that was not learnt will differ": ((SENT, SENT | {"Other": 1}), SENT),
    }
)
def test_a_request_completed_with_a_learnt_size(given, answer):
    assert completed(*given, {"Size": 30}) == answer


@pytest.mark.parametrize("name", ["MetricsConfig", "Environment", "StoppingCondition"])
def test_a_whole_block_may_be_filled_in(name):
    assert includes(SENT | {name: {"Seconds": "60"}}, SENT)


@table(
    {
        "the same": (SENT, True),
        "with a size": (SENT | {"VolumeSizeInGB": 30}, True),
        "with another value": ({"Type": "small"}, False),
        "without what was sent": ({"VolumeSizeInGB": 30}, False),
        "with a key": (SENT | {"KmsKeyId": "key"}, False),
        "with a network": (SENT | {"VpcConfig": {"Subnets": ["one"]}}, False),
        "with an environment": (SENT | {"Environment": {"A": "1"}}, False),
    }
)
def test_whether_anothers_resource_could_come_from_our_request(given, answer):
    assert could_be(given, SENT) == answer


def test_a_stale_reply_teaches_nothing():
    sent = Described().after_sending({"policy": SENT})
    assert sent.learning({"policy": SENT}, {"policy": {"Type": "small", "Size": 1}}).unread == {
        "policy": SENT
    }


def test_a_later_change_is_not_learnt_as_a_default():
    learnt = Described().after_sending({"policy": SENT})
    for size in (30, 99):
        learnt = learnt.learning({"policy": SENT}, {"policy": SENT | {"Size": size}})
    assert learnt.filled == {"policy": {"Size": 30}}
