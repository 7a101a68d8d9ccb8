"""Models: immutable records, which an endpoint reads once, when it deploys them."""

from dataclasses import dataclass

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import announce, listing, missing, pick, resource_arn, taken
from sagekeeper.sandbox.aws.sagemaker.packages import Packages
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.storage.service import Storage
from sagekeeper.sandbox.aws.wire import Json, Operations, invalid


@dataclass(frozen=True)
class Loaded:
    """What one container really runs."""

    image: str | None
    model_data: str | None
    model_package: str | None
    marketplace: bool
    multi_model: bool = False
    etag: str | None = None
    """Like `digest`, empty if there was nothing to load, and None if the bucket or repository does not exist."""
    digest: str | None = None

    def not_found(self, host: str) -> str | None:
        """AWS's reason, if the container cannot even be started."""
        if self.digest == "":
            return (
                f"Please make sure all images included in the model for the production variant {host} exist, "
                "and that the execution role used to create the model has permissions to access them."
            )
        if self.etag == "":
            bucket, _, key = str(self.model_data).removeprefix("s3://").partition("/")
            return (
                f"Failed to download model data(bucket: {bucket}, key: {key}). "
                "Please ensure that there is an object located at the URL."
            )
        return None

    @property
    def output(self) -> list[str]:
        last = "RuntimeError: the model could not be loaded" if self.broken else "Listening on port 8080"
        return [f"Starting {self.image}", f"Loading {self.model_data}", last]

    @property
    def broken(self) -> bool:
        return "broken" in f"{self.image} {self.model_data}"


def containers_of(model: Json) -> list[Json]:
    return [model["PrimaryContainer"]] if "PrimaryContainer" in model else model.get("Containers", [])


class Models:
    def __init__(self, account: Account, packages: Packages, tags: Tags, storage: Storage) -> None:
        self._storage = storage
        self._account = account
        self._packages = packages
        self._tags = tags
        self._records: Records[Json] = Records(account)
        self.operations: Operations = {
            "CreateModel": self._create,
            "DescribeModel": self._describe,
            "ListModels": self._list,
            "DeleteModel": self._delete,
        }

    def find(self, name: str) -> Json:
        model = self._records.usable(name)
        if model is None:
            raise missing("model", name)
        return model

    def load(self, name: str) -> list[Loaded]:
        """Refuses a model whose package has since lost its approval; AWS may or may not."""
        return self._resolve(self.find(name))

    def fetch(self, container: Json, *, multi_model: bool = False) -> Loaded:
        """Takes what S3 and ECR hold at this moment."""
        source, image = container.get("ModelDataSource", {}).get("S3DataSource", {}), container.get("Image")
        url = container.get("ModelDataUrl") or container.get("ArtifactUrl") or source.get("S3Uri")
        prefix = source.get("S3DataType") == "S3Prefix" or str(url).endswith("/")
        # A component's URL may be that of a folder, with or without the last slash.
        folder = "ArtifactUrl" in container and self._storage.s3.etag(f"{url}/", prefix=True)
        return Loaded(
            image,
            url,
            container.get("ModelPackageName"),
            container.get("Marketplace", False),
            multi_model,
            folder or self._storage.s3.etag(url, prefix=prefix) if url and not multi_model else None,
            self._storage.ecr.digest(image) if image else None,
        )

    def start(self, group: str, host: str, containers: list[Loaded]) -> str | None:
        """Writes the containers' logs; or gives the reason why none could start, and then there are no logs."""
        if reason := next(filter(None, (one.not_found(host) for one in containers)), None):
            return reason
        for one in containers:
            self._storage.logs.container_ran(f"/aws/sagemaker/{group}", host, one.output)
        return None

    def _resolve(self, model: Json) -> list[Loaded]:
        return [
            self.fetch(part, multi_model=container.get("Mode") == "MultiModel")
            for container in containers_of(model)
            for part in (
                self._packages.deployable(container) if "ModelPackageName" in container else [container]
            )
        ]

    def _create(self, request: Json) -> Json:
        name = request["ModelName"]
        requested_tags(request)
        if self._records.current(name):
            raise taken("model", name)
        if ("PrimaryContainer" in request) == bool(request.get("Containers")):
            raise invalid("Give exactly one of PrimaryContainer and Containers.")
        for container in containers_of(request):
            if ("Image" in container) == ("ModelPackageName" in container):
                raise invalid("A container needs exactly one of Image and ModelPackageName.")
            if sum(field in container for field in ("ModelDataUrl", "ModelDataSource")) > 1:
                raise invalid("A container takes ModelDataUrl or ModelDataSource, not both.")
        if len(self._resolve(request)) > 1 and "PrimaryContainer" in request:
            raise invalid("A package with several containers must be given in Containers.")
        for loaded in self._resolve(request):
            if loaded.etag == "":
                raise invalid(f"Could not find model data at {loaded.model_data}.")
        request = self._account.filled(request, "CreateModel")
        tags = take_tags(request)
        model_arn = resource_arn("model", name)
        model = request | {"ModelArn": model_arn, "CreationTime": self._account.clock.epoch()}
        self._records.put(name, model)
        self._tags.put(model_arn, tags)
        announce(self._account, "Model", model_arn, model | {"Tags": tags})
        return {"ModelArn": model_arn}

    def _describe(self, request: Json) -> Json:
        model = self._records.visible(request["ModelName"])
        if model is None:
            raise missing("model", request["ModelName"])
        recommendation = {"RecommendationStatus": "COMPLETED", "RealTimeInferenceRecommendations": []}
        described: Json = {
            "EnableNetworkIsolation": False,
            "DeploymentRecommendation": recommendation,
        } | model
        if "PrimaryContainer" in model:
            return described | {"PrimaryContainer": _with_defaults(model["PrimaryContainer"])}
        return described | {"Containers": list(map(_with_defaults, model["Containers"]))}

    def _list(self, request: Json) -> Json:
        models = [
            pick(model, "ModelName", "ModelArn", "CreationTime") for model in self._records.all_visible()
        ]
        return listing(self._account, request, "Models", models, "ModelName")

    def _delete(self, request: Json) -> Json:
        model = self.find(request["ModelName"])
        self._records.remove(model["ModelName"])
        self._tags.forget(model["ModelArn"])
        announce(self._account, "Model", model["ModelArn"], model | {"Tags": {}})
        return {}


def _with_defaults(container: Json) -> Json:
    """An artifact URL is described twice, in a form that CreateModel would refuse."""
    described: Json = {"Mode": "SingleModel"} | container
    if "ModelDataUrl" in container:
        kind = "S3Prefix" if described["Mode"] == "MultiModel" else "S3Object"
        source = {"S3Uri": container["ModelDataUrl"], "S3DataType": kind, "CompressionType": "Gzip"}
        described["ModelDataSource"] = {"S3DataSource": source}
    return described
