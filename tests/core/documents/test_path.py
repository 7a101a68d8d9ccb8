from chalicelib.core.documents.path import ROOT, Path, within
from tests.tables import table

CONTAINER = ROOT / "Models" / "main" / "PrimaryContainer"


@table(
    {
        "a field": (CONTAINER / "Image", ("Image", False)),
        "an environment value": (CONTAINER / "Environment" / "TOKEN", ("", True)),
        "a tag called Environment": (ROOT / "Tags" / "Environment", ("", False)),
        "a field of a model called Environment": (
            ROOT / "Models" / "Environment" / "Image",
            ("Image", False),
        ),
        "the environment of a model called Tags": (
            ROOT / "Models" / "Tags" / "Environment" / "A",
            ("", True),
        ),
        "an item": (Path("Variants").item("Environment"), ("", False)),
    }
)
def test_which_field_a_path_ends_in_and_whether_it_is_secret(given, answer):
    assert (given.field, given.is_secret) == answer


@table(
    {
        "itself": (("A.b", "A.b"), True),
        "a field": (("A.b.c", "A.b"), True),
        "an item": (("A.b[c]", "A.b"), True),
        "a longer name": (("A.bc", "A.b"), False),
        "the block around it": (("A", "A.b"), False),
    }
)
def test_whether_a_path_is_within_a_block(given, answer):
    assert within(*given) == answer
