"""The stack's settings, which reach each function as environment variables."""

from collections.abc import Mapping

from pydantic import Field

from chalicelib.core.values import Value

_PREFIX = "SAGEKEEPER_"


class Settings(Value):
    installation: str
    account: str
    region: str
    table: str
    urgent_queue: str
    background_queue: str
    slack_path: str
    alarm_topic: str
    allow_rollouts: bool = False
    allow_cleanup: bool = False
    max_automatic_rollouts: int = Field(5, ge=1)
    cleanup_grace_hours: float = Field(gt=0)
    cleanup_prefixes: str = ""
    artifact_buckets: str = ""
    upstream_stacks: str = ""

    @classmethod
    def read(cls, environ: Mapping[str, str]) -> "Settings":
        ours = {
            name.removeprefix(_PREFIX).lower(): v for name, v in environ.items() if name.startswith(_PREFIX)
        }
        return cls.model_validate(ours | {"region": environ.get("AWS_REGION")})
