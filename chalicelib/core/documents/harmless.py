"""The one rule for what may be shown: a value that could hold a secret does, unless its key is listed here."""

import re

# Settings that AWS's serving containers define. A prefix would not do: HF_TOKEN stands beside HF_TASK.
_ENVIRONMENT = frozenset(
    """
    AWS_DEFAULT_REGION AWS_REGION ENDPOINT_SERVER_TIMEOUT HF_MODEL_ID HF_MODEL_QUANTIZE HF_MODEL_REVISION HF_TASK
    MAX_BATCH_PREFILL_TOKENS MAX_BATCH_TOTAL_TOKENS MAX_CONCURRENT_REQUESTS MAX_INPUT_LENGTH MAX_INPUT_TOKENS
    MAX_TOTAL_TOKENS MESSAGES_API_ENABLED MMS_DEFAULT_RESPONSE_TIMEOUT MODEL_CACHE_ROOT OMP_NUM_THREADS OPTION_DTYPE
    OPTION_MAX_MODEL_LEN OPTION_MAX_ROLLING_BATCH_SIZE OPTION_QUANTIZE OPTION_ROLLING_BATCH
    OPTION_TENSOR_PARALLEL_DEGREE SAGEMAKER_CONTAINER_LOG_LEVEL SAGEMAKER_DEFAULT_INVOCATIONS_ACCEPT SAGEMAKER_ENV
    SAGEMAKER_MODEL_SERVER_TIMEOUT SAGEMAKER_MODEL_SERVER_WORKERS SAGEMAKER_PROGRAM SAGEMAKER_REGION
    SAGEMAKER_SUBMIT_DIRECTORY SAGEMAKER_TRITON_DEFAULT_MODEL_NAME SM_NUM_GPUS TS_DEFAULT_RESPONSE_TIMEOUT
    TS_MAX_REQUEST_SIZE TS_MAX_RESPONSE_SIZE
    """.split()  # noqa: SIM905 - a list would take a line for each.
)

_REQUEST = frozenset(
    [
        "Accept",
        "ContentType",
        "InferenceComponentName",
        "TargetContainerHostname",
        "TargetModel",
        "TargetVariant",
    ]
)

_CREDENTIALS = re.compile(r"(?!s3:)[\w+]+://(?:[^/@]*@|[^?]*\?)")
_HARMLESS = {"Environment": _ENVIRONMENT, "Invoke": _REQUEST}


def is_secret(block: str, key: str) -> bool:
    """Whether the value under this key of this block may be a secret."""
    return block in _HARMLESS and key not in _HARMLESS[block]


def carries_credentials(value: object) -> bool:
    """An address with a password or a query is a secret under any key."""
    return isinstance(value, str) and "://" in value and bool(_CREDENTIALS.match(value))
