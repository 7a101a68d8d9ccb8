"""The serving record: what an endpoint really loaded.

DescribeEndpoint gives only a config's name, and a config or model can be deleted and created again
under its name without the endpoint noticing. So the content is noted when the endpoint loads it.
"""

from collections.abc import Mapping

from chalicelib.core.documents.filled import Filled
from chalicelib.core.resources.content import Content
from chalicelib.core.resources.packages import Package
from chalicelib.core.resources.sources import Loads
from chalicelib.core.values import Json, Value


class ServingRecord(Value):
    config_name: str
    content: Content | None
    """None when the config under that name is not the one that was loaded, and we never saw that one."""
    packages: dict[str, Package] = {}
    loads: Loads = Loads()
    ours: tuple[str, ...] = ()
    """Which of the names, as `config/NAME` and `model/NAME`, this installation created."""
    stands_in_for: str | None = None
    """The owner's config, while a config-led endpoint is on our temporary copy of it."""
    filled: Filled | None = None
    """What of the content AWS filled in. None until that has been worked out."""
    kept: Filled = {}
    """Those of them that its first owner may have set. They go into each new one, so that none is lost."""

    def read_back(self, config: Json | None, models: Mapping[str, Json | None]) -> "ServingRecord":
        """The record of what we sent, with AWS's description of the same in its place."""
        assert self.content is not None
        described = self.content.as_described(config, models)
        return self.but(content=described, filled=self.content.added_in(described) | self.kept)

    @property
    def known(self) -> bool:
        return self.content is not None and self.content.known

    @property
    def models(self) -> dict[str, Json | None]:
        return self.content.models if self.content else {}
