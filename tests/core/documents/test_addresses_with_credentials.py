import pytest

from chalicelib.core.documents.secrets import HIDDEN, masked


@pytest.mark.parametrize(
    ("value", "hidden"),
    [
        ("https://user:password@host/model", True),
        ("https://host/model?token=abc", True),
        ("https://host/models/@team/one", False),
        ("s3://bucket/what?.tar.gz", False),
        ("team/model", False),
    ],
)
def test_an_address_with_credentials_is_hidden_under_a_harmless_key(value, hidden):
    assert masked({"Environment": {"HF_MODEL_ID": value}}) == {
        "Environment": {"HF_MODEL_ID": HIDDEN if hidden else value}
    }
