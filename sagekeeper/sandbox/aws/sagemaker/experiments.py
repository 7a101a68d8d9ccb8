"""Shadow tests: SageMaker moves the endpoint to a config with a shadow, and at the end back to the one it had."""

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.sagemaker.conventions import missing, resource_arn, taken
from sagekeeper.sandbox.aws.wire import Json, Operations, not_simulated


class Experiments:
    """A test starts at once and lasts until it is stopped. It calls SageMaker as anybody else would."""

    def __init__(self, account: Account, sagemaker: Operations) -> None:
        self._account, self._sagemaker = account, sagemaker
        self._experiments: dict[str, Json] = {}
        self._configs_before: dict[str, str] = {}
        self.operations: Operations = {
            "CreateInferenceExperiment": self._create,
            "DescribeInferenceExperiment": lambda request: self._find(request["Name"]),
            "StopInferenceExperiment": self._stop,
        }

    def _create(self, request: Json) -> Json:
        name, endpoint = request["Name"], request["EndpointName"]
        if name in self._experiments:
            raise taken("inference-experiment", name)
        before = self._sagemaker["DescribeEndpoint"]({"EndpointName": endpoint})["EndpointConfigName"]
        shadows = {
            one["ShadowModelVariantName"]: one["SamplingPercentage"] / 100
            for one in request["ShadowModeConfig"]["ShadowModelVariants"]
        }
        variants = [_variant(one, shadows.get(one["VariantName"], 1)) for one in request["ModelVariants"]]
        config = f"{name}-{self._account.new_id()[:8]}"
        self._sagemaker["CreateEndpointConfig"](
            {
                "EndpointConfigName": config,
                "ProductionVariants": [one for one in variants if one["VariantName"] not in shadows],
                "ShadowProductionVariants": [one for one in variants if one["VariantName"] in shadows],
            }
        )
        self._sagemaker["UpdateEndpoint"]({"EndpointName": endpoint, "EndpointConfigName": config})
        arn, self._configs_before[name] = resource_arn("inference-experiment", name), before
        described = {"Arn": arn, "Status": "Running", "EndpointMetadata": {"EndpointName": endpoint}}
        self._experiments[name] = request | described
        return {"InferenceExperimentArn": arn}

    def _stop(self, request: Json) -> Json:
        experiment = self._find(request["Name"])
        if "Promote" in request["ModelVariantActions"].values():
            raise not_simulated("promoting a shadow")
        back = {
            "EndpointName": experiment["EndpointName"],
            "EndpointConfigName": self._configs_before[request["Name"]],
        }
        self._sagemaker["UpdateEndpoint"](back)
        experiment["Status"] = request.get("DesiredState", "Completed")
        return {"InferenceExperimentArn": experiment["Arn"]}

    def _find(self, name: str) -> Json:
        if name not in self._experiments:
            raise missing("inference-experiment", name)
        return self._experiments[name]


def _variant(given: Json, weight: float) -> Json:
    size = given["InfrastructureConfig"]["RealTimeInferenceConfig"]
    return {
        "VariantName": given["VariantName"],
        "ModelName": given["ModelName"],
        "InstanceType": size["InstanceType"],
        "InitialInstanceCount": size["InstanceCount"],
        "InitialVariantWeight": weight,
    }
