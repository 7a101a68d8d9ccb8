"""A place in a declaration, such as `EndpointConfig.ProductionVariants[a].InstanceType`."""

from collections.abc import Sequence
from fnmatch import fnmatchcase

from chalicelib.core.documents import harmless

# The keys under these fields are the user's own words, whatever field of AWS's they may look like.
_USERS_MAPS = ("Environment", "Tags", "Models", "InferenceComponents", "Monitoring")


class Path(str):
    field: str
    """The name of AWS's field that it ends in. Empty for a user's key, and for an item of any list but Invoke."""
    is_secret: bool
    """Whether what is there must not be shown."""

    def __new__(cls, text: str = "", field: str | None = None, is_secret: bool = False) -> "Path":
        path = super().__new__(cls, text)
        path.field, path.is_secret = text if field is None else field, is_secret
        return path

    def __truediv__(self, name: str) -> "Path":
        field = "" if self.field in _USERS_MAPS else name
        return Path(f"{self}.{name}" if self else name, field, is_secret=harmless.is_secret(self.field, name))

    def item(self, label: object) -> "Path":
        return Path(f"{self}[{label}]", "Invoke" if self.field == "Invoke" else "")


ROOT = Path()


def within(path: str, block: str) -> bool:
    """Whether the path is that block, or anything in it."""
    return path == block or path.startswith((f"{block}.", f"{block}["))


def overlap(one: str, other: str) -> bool:
    return within(one, other) or within(other, one)


def ignores(patterns: Sequence[str], path: str) -> bool:
    """Like `within`, for patterns in which only `*` is special."""
    for pattern in patterns:
        stem = pattern.removesuffix(".*").replace("[", "[[]").replace("?", "[?]")
        if any(fnmatchcase(path, stem + rest) for rest in ("", ".*", "[[]*")):
            return True
    return False
