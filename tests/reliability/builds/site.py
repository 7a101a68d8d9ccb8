"""One endpoint with real artifacts, what can be done to it, and what its users know without asking the service.

Only the API and InvokeEndpoint are used, so that a walk can be played against any release.
"""

import json
from contextlib import suppress
from dataclasses import dataclass, field

from botocore.exceptions import ClientError

from sagekeeper.sandbox.core import Sandbox
from tests.world import HOUR, World, adapter, component, declaration, hosting, tracked, variant

SHAPES = {
    "one variant": ["a"],
    "two variants": ["a", "b"],
    "adapters": ["chat", "legal", "support"],
    "twelve components": [f"c{number}" for number in range(12)],
}
ADAPTERS = ("legal", "support")


@dataclass
class Build:
    host: str
    version: int
    etag: str
    digest: str
    """These two as they were approved."""
    bad_since: float | None = None
    served_well: bool = False
    rejected: bool = False
    allowed: set = field(default_factory=set)
    """What else has answered because a person loaded it."""


class Site(World):
    def __init__(self, shape, verify, heal, traffic=False):
        super().__init__(Sandbox({"ArtifactBuckets": "*"}))
        self.hosts, self.on_variants = SHAPES[shape], "variant" in shape
        self.policy = {"OnRejection": "rollback", "OnDrift": "heal" if heal else "alert"}
        self.policy |= {"Verify": {"Invoke": [{"Body": "1", "ExpectMatch": "good"}]}} if verify else {}
        self.builds, self.holds, self.declared, self.level = {}, {}, {}, 0
        self.troubled_until, self.mended_at, self.quota = 0, 0, False
        self.box.client("s3").create_bucket(Bucket="models")
        self.box.client("ecr").create_repository(repositoryName="churn")
        self.move_tag()
        for host in self.hosts:
            self._new_build(host, "good")
        self.traffic = traffic
        self._send_traffic()
        self.declare(self._document())
        self.settle()

    def _send_traffic(self):
        if self.traffic:
            self.fault({"traffic": {"endpoint": "churn", "per_minute": 600}})
            self.fault({"behaviour": {"match": "wrong", "error_rate": 1}})

    def has_two_fleets(self):
        """In a canary, or on a way back in batches, both answer in turn."""
        return "PendingDeploymentSummary" in self.endpoint()

    @property
    def now(self):
        return self.box.now().timestamp()

    def answers(self):
        """By host: its label, ETag and digest."""
        found = {}
        for host in self.hosts:
            target = {"TargetVariant" if self.on_variants else "InferenceComponentName": host}
            with suppress(ClientError):
                said = json.load(
                    self.box.client("sagemaker-runtime").invoke_endpoint(
                        EndpointName="churn", Body=b"1", **target
                    )["Body"]
                )
                label = said["model_data"].removeprefix("s3://models/").removesuffix(".tar.gz")
                found[host] = (label, said["etag"], None if host in ADAPTERS else said["digest"])
        return found

    def is_as_approved(self, label):
        build = self.builds[label]
        return self.holds[label] == build.etag and build.digest in (None, self.digest)

    def is_idle(self):
        statuses = {self.endpoint()["EndpointStatus"], *self.components().values()}
        return statuses == {"InService"} and (self.status()["rollout"] or {}).get("status") not in (
            "queued",
            "running",
        )

    # Moves. Each takes a host, though not each needs it.

    def approve(self, host, quality="good"):
        self._new_build(host, quality)
        if host in ADAPTERS:
            self._apply()

    def approve_a_wrong_one(self, host):
        self.approve(host, "wrong" if "Verify" in self.policy or self.traffic else "good")

    def reject(self, host):
        build = self.builds[self.answers().get(host, (self.declared[host],))[0]]
        if host not in ADAPTERS:
            self.set_approval(build.version, "Rejected", host)
            build.rejected, build.bad_since = True, build.bad_since or self.now

    def edit(self, _):
        self.level += 1
        self._apply()

    def resume(self, _):
        self.box.api("POST", "/endpoints/churn/resume", {})

    def overwrite(self, host):
        self._upload(self.answers().get(host, (self.declared[host],))[0], str(self.now))

    def move_tag(self, _=None):
        self.advance(2)
        manifest = json.dumps({"layers": [self.now]})
        reply = self.box.client("ecr").put_image(repositoryName="churn", imageTag="1", imageManifest=manifest)
        self.digest = reply["image"]["imageId"]["imageDigest"]

    def set_a_quota(self, _):
        self.fault({"quota": {"ml.m5.large": 6}})
        self.quota = True

    def throttle_for_an_hour(self, _):
        for operation in ("UpdateEndpoint", "UpdateInferenceComponent"):
            self.fault({"operation": operation, "effect": "throttle", "times": 100_000})
        self.troubled_until = self.now + HOUR

    def mend_what_is_due(self, everything=False):
        if everything or 0 < self.troubled_until <= self.now:
            self.clear_faults()
            self._send_traffic()
            self.mended_at, self.troubled_until, self.quota = self.now, 0, False

    def _new_build(self, host, quality):
        version = sum(build.host == host for build in self.builds.values()) + 1
        label = self.declared[host] = f"{host}-{version}-{quality}"
        self.builds[label] = Build(
            host, version, self._upload(label, label), None if host in ADAPTERS else self.digest
        )
        if host not in ADAPTERS:
            self.register(label, group=host)

    def _upload(self, label, content):
        self.advance(2)
        reply = self.box.client("s3").put_object(
            Bucket="models", Key=f"{label}.tar.gz", Body=content.encode()
        )
        self.holds[label] = reply["ETag"].strip('"')
        return self.holds[label]

    def _apply(self):
        self.box.api("PUT", "/endpoints/churn/declaration", self._document())

    def _document(self):
        models = {host: tracked(host) for host in self.hosts if host not in ADAPTERS}
        if self.on_variants:
            capture = {
                "InitialSamplingPercentage": 10 + self.level,
                "DestinationS3Uri": "s3://capture/",
                "CaptureOptions": [{"CaptureMode": "Input"}],
            }
            variants = [variant(host, host, 4 // len(self.hosts)) for host in self.hosts]
            return declaration(
                None, variants, models=models, config={"DataCaptureConfig": capture}, **self.policy
            )
        models[self.hosts[0]] |= {"PrimaryContainer": {"Environment": {"LEVEL": str(self.level)}}}
        parts = {
            host: adapter("chat", self.declared[host]) if host in ADAPTERS else component(host)
            for host in self.hosts
        }
        return hosting(parts, models, **self.policy)
