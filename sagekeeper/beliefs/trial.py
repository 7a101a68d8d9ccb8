"""One run of the checks: its settings, what the stories share, and what they have found."""

from collections.abc import Callable
from dataclasses import dataclass, field

from botocore.exceptions import ClientError

from sagekeeper.beliefs.account import CONSISTENT_SECONDS, Account, code_of, is_busy, message_of
from sagekeeper.beliefs.belief import Belief, Result, Verdict
from sagekeeper.beliefs.cleanup import delete
from sagekeeper.beliefs.fields import Comparison, Json, compare
from sagekeeper.beliefs.resources import CONFIG, ENDPOINT, MODEL, OBJECT, Kind, Resource

TAG = "sagekeeper-check"
VARIANT = "live"


@dataclass(frozen=True)
class Settings:
    prefix: str
    """Begins every name, and belongs to one run."""
    role: str
    image: str
    artifact: str
    bucket: str
    instance_type: str
    other_instance_type: str
    environment: dict[str, str] = field(default_factory=dict)


def refusal_of(write: Callable[[], object]) -> str | None:
    """AWS's words if it finds the request wrong. A denial, a quota or a busy resource is no answer, and raises."""
    try:
        write()
    except ClientError as error:
        if code_of(error) not in ("ValidationException", "ValidationError") or is_busy(error):
            raise
        return message_of(error) or code_of(error)
    return None


class Trial:
    def __init__(self, account: Account, settings: Settings) -> None:
        self.account = account
        self.settings = settings
        self.tags = [{"Key": TAG, "Value": settings.prefix}]
        self.results: dict[Belief, Result] = {}
        self.comparisons: list[Comparison] = []
        self.problems: list[str] = []
        """Why checks were not reached."""
        self.notes: list[str] = []

    def record(self, belief: Belief, holds: bool, seen: str) -> None:
        result = self.results[belief] = Result(Verdict.HOLDS if holds else Verdict.WRONG, seen)
        self.account.say(f"{belief.value}: {result.verdict.value}")

    def record_refused(self, belief: Belief, refusal: str | None, *words: str) -> None:
        """The words are those by which the service knows this refusal from others."""
        holds = refusal is not None and all(each in refusal for each in words)
        self.record(belief, holds, f"refused: {refusal}" if refusal else "accepted")

    def record_accepted(self, belief: Belief, refusal: str | None) -> None:
        self.record(belief, refusal is None, f"refused: {refusal}" if refusal else "accepted")

    def compare(self, subject: str, request: Json, reply: Json) -> None:
        self.comparisons.append(compare(subject, request, reply))

    def name(self, label: str) -> str:
        return f"{self.settings.prefix}-{label}"

    def s3_url(self, label: str) -> str:
        return f"s3://{self.settings.bucket}/{self.settings.prefix}/{label}"

    def make(self, kind: Kind, label: str, body: Json) -> Resource:
        """Names, tags and creates it, and compares the request with its description at rest."""
        request = {kind.key[0]: self.name(label), "Tags": self.tags} | body
        resource, _ = self.account.create(kind, request)
        described = self.account.watch(resource)[-1] if kind.status else self.account.describe(resource)
        self.compare(f"{kind.label} {label}", request, described)
        return resource

    def container(self, **environment: str) -> Json:
        container: Json = {"Image": self.settings.image, "ModelDataUrl": self.settings.artifact}
        variables = self.settings.environment | environment
        return container | ({"Environment": variables} if variables else {})

    def model(self, label: str, container: Json | None = None) -> Resource:
        body = {"ExecutionRoleArn": self.settings.role, "PrimaryContainer": container or self.container()}
        return self.make(MODEL, label, body)

    def broken_model(self) -> Resource:
        """Fails to load in any image. AWS looks for the artifact when a model is made, so it goes afterwards."""
        key = {"Bucket": self.settings.bucket, "Key": f"{self.settings.prefix}/broken.tar.gz"}
        artifact, reply = self.account.create(OBJECT, key | {"Body": b"not an archive"})
        if "VersionId" in reply:
            artifact.key["VersionId"] = reply["VersionId"]
        model = self.model("broken", self.container() | {"ModelDataUrl": self.s3_url("broken.tar.gz")})
        delete(self.account, artifact)
        return model

    def variant(self, model: Resource | None, **changes: object) -> Json:
        variant = {"VariantName": VARIANT, "InstanceType": self.settings.instance_type}
        return variant | {"InitialInstanceCount": 1} | ({"ModelName": model.name} if model else {}) | changes

    def config(self, label: str, variant: Json, **rest: object) -> Resource:
        role = {} if "ModelName" in variant else {"ExecutionRoleArn": self.settings.role}
        return self.make(CONFIG, label, {"ProductionVariants": [variant]} | role | rest)

    def endpoint(self, label: str, config: Resource) -> Resource:
        endpoint = self.make(ENDPOINT, label, {"EndpointConfigName": config.name})
        self.account.in_service(endpoint)
        return endpoint

    def update(self, endpoint: Resource, config: str, **rest: object) -> tuple[str | None, list[Json]]:
        """The refusal, or else every description until the update ended."""
        # A config that AWS cannot see yet is refused in the same words as one that is deleted.
        self.account.sleep(CONSISTENT_SECONDS)
        self.account.say(f"Updating {endpoint} to {config}")
        request = endpoint.key | {"EndpointConfigName": config} | rest
        refusal = refusal_of(lambda: self.account.call("sagemaker", "update_endpoint", request))
        return refusal, [] if refusal else self.account.watch(endpoint)
