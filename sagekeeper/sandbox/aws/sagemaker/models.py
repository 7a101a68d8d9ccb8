"""Models: immutable records, which an endpoint reads once, when it deploys them."""

from dataclasses import dataclass

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker.conventions import announce, listing, missing, pick, resource_arn, taken
from sagekeeper.sandbox.aws.sagemaker.packages import Packages
from sagekeeper.sandbox.aws.sagemaker.tags import Tags, requested_tags, take_tags
from sagekeeper.sandbox.aws.wire import Json, Operations, invalid


@dataclass(frozen=True)
class Loaded:
    """What one container really runs."""

    image: str | None
    model_data: str | None
    model_package: str | None
    marketplace: bool
    multi_model: bool = False

    @property
    def broken(self) -> bool:
        return "broken" in f"{self.image} {self.model_data}"


def containers_of(model: Json) -> list[Json]:
    return [model["PrimaryContainer"]] if "PrimaryContainer" in model else model.get("Containers", [])


class Models:
    def __init__(self, account: Account, packages: Packages, tags: Tags) -> None:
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

    def _resolve(self, model: Json) -> list[Loaded]:
        return [
            Loaded(
                part.get("Image"),
                part.get("ModelDataUrl")
                or part.get("ModelDataSource", {}).get("S3DataSource", {}).get("S3Uri"),
                part.get("ModelPackageName"),
                part.get("Marketplace", False),
                container.get("Mode") == "MultiModel",
            )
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
