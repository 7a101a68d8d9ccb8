"""The one place that says what an error from AWS means."""

import re
from enum import Enum, auto
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError, ParamValidationError

from chalicelib.core.documents.secrets import scrubbed
from chalicelib.core.values import sentences


class Meaning(Enum):
    MISSING = auto()
    """The resource, or one that the request names, does not exist or is not visible yet."""
    EXISTS = auto()
    BUSY = auto()
    MUST_DETACH = auto()
    """AWS will not do it while autoscaling is registered."""
    THROTTLED = auto()
    UNCERTAIN = auto()
    """The call may or may not have taken effect."""
    DENIED = auto()
    QUOTA = auto()
    REFUSED = auto()


class AwsError(Exception):
    """Its text is AWS's, less any environment values."""

    def __init__(self, meaning: Meaning, operation: str, message: str, code: str = "") -> None:
        super().__init__(f"{operation}: {message}")
        self.code = code
        """AWS's, or for a call that got no reply, the name of botocore's error."""
        self.meaning = meaning
        self.operation = operation
        self.message = message

    @property
    def passing(self) -> bool:
        return self.meaning in (Meaning.THROTTLED, Meaning.UNCERTAIN)


class OutOfTime(AwsError):
    def __init__(self, operation: str, message: str = "There was no time left for this call") -> None:
        super().__init__(Meaning.THROTTLED, operation, message)


_BY_CODE = {
    "ThrottlingException": Meaning.THROTTLED,
    "Throttling": Meaning.THROTTLED,
    "TooManyRequestsException": Meaning.THROTTLED,
    "ModelNotReadyException": Meaning.THROTTLED,
    "RequestLimitExceeded": Meaning.THROTTLED,
    "AccessDeniedException": Meaning.DENIED,
    "AccessDenied": Meaning.DENIED,
    "ResourceLimitExceeded": Meaning.QUOTA,
    "ResourceNotFound": Meaning.MISSING,
    "ObjectNotFoundException": Meaning.MISSING,
    "ResourceInUse": Meaning.EXISTS,
    "ConcurrentUpdateException": Meaning.BUSY,
}

# SageMaker answers most things with ValidationException, so only the text tells them apart.
_BY_TEXT = {
    "Could not find endpoint": Meaning.MISSING,
    "Could not find model": Meaning.MISSING,
    "Could not find inference component": Meaning.MISSING,
    "Cannot create already existing": Meaning.EXISTS,
    "Cannot update in-progress": Meaning.BUSY,
    "_IN_PROGRESS": Meaning.BUSY,
    "The status should be in 'InService'": Meaning.BUSY,
    "in status Pending": Meaning.BUSY,
    "in-progress executions": Meaning.BUSY,
    "must be deregistered as scalable targets": Meaning.MUST_DETACH,
}

_FIXES = {
    "iam:PassRole": "Add the role to the stack's parameter ExecutionRoleArns.",
    "kms:": "Add the key to the stack's parameter KmsKeyArns, and admit the workers' roles in its policy.",
}

_LONGEST_MESSAGE = 1500


def classify(error: ClientError | BotoCoreError, operation: str, params: Any) -> AwsError:
    if isinstance(error, ParamValidationError):
        return AwsError(Meaning.REFUSED, operation, scrubbed(str(error), params)[:_LONGEST_MESSAGE])
    if isinstance(error, BotoCoreError):
        return AwsError(Meaning.UNCERTAIN, operation, str(error), type(error).__name__)
    code = error.response.get("Error", {}).get("Code", "")
    text = error.response.get("Error", {}).get("Message") or code
    if code == "ModelError":
        # AWS quotes the container's reply, which may hold anything that the model knows or was sent.
        text = re.sub(r'(?s) with message ".*', ". Its log may say why.", text)
    meaning = _BY_CODE.get(code) or next((m for phrase, m in _BY_TEXT.items() if phrase in text), None)
    # "Could not find model data at s3://…" is a missing artifact, which no second look will mend.
    if "Could not find model data" in text:
        meaning = Meaning.REFUSED
    elif meaning is None and text.endswith("does not exist.") and operation.startswith(("Describe", "List")):
        meaning = Meaning.MISSING
    elif meaning is None:
        server_fault = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 400) >= 500
        meaning = Meaning.UNCERTAIN if server_fault else Meaning.REFUSED
    hint = next((fix for action, fix in _FIXES.items() if action in text), None)
    return AwsError(
        meaning, operation, sentences(scrubbed(text, params)[:_LONGEST_MESSAGE], hint) or "", code
    )
