import random

from chalicelib.store.claims import Claims
from chalicelib.store.table import Table


def table_in(aws):
    return Table(aws.client("dynamodb"), aws.environ["SAGEKEEPER_TABLE"])


def test_a_text_that_fits_no_item_even_compressed_comes_back_whole(sandbox):
    text = random.Random(1).randbytes(450_000).hex() + "é"
    table_in(sandbox).put_text("a", "b", text)
    assert table_in(sandbox).get_text("a", "b") == text


def test_many_claims_are_released_together_except_one_that_was_taken_again(sandbox):
    claims, keys = Claims(table_in(sandbox), sandbox), [f"model/m{n}" for n in range(30)]
    claims.take("churn", keys, 1)
    claims.take("churn", keys[:1], 3)
    claims.release("churn", keys, 2)
    assert [key for key in keys if claims.of(key)[0]] == keys[:1]
