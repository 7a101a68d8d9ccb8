"""What the service makes of AWS's own error texts."""

import pytest
from botocore.exceptions import ClientError

from chalicelib.aws.errors import Meaning, classify
from tests.recorded import needs_recordings, recording

ARN = "arn:aws:sagemaker:eu-west-1:123456789012"
INVALID = "ValidationException"
LATER = "worth trying again"

# The operation, the code, how the text starts, how ours goes on, and what it means.
ERRORS = [
    ("CreateEndpointConfig", INVALID, 'Could not find model "', f'{ARN}:model/Ranker".', Meaning.MISSING),
    ("CreateModel", INVALID, "Could not find model data at", " s3://models/none.tar.gz.", Meaning.REFUSED),
    ("CreateModel", INVALID, "Cannot create already existing model", f' "{ARN}:model/m".', Meaning.EXISTS),
    (
        "CreateEndpoint",
        INVALID,
        "Cannot create already existing",
        f' endpoint "{ARN}:endpoint/e".',
        Meaning.EXISTS,
    ),
    ("CreateEndpoint", "ResourceLimitExceeded", "The account-level service limit", " is 0.", Meaning.QUOTA),
    ("DeleteEndpoint", INVALID, "Cannot update in-progress endpoint", f' "{ARN}:endpoint/e".', Meaning.BUSY),
    ("DeleteEndpoint", INVALID, "Could not find endpoint", f' "{ARN}:endpoint/e".', Meaning.MISSING),
    ("DescribeEndpointConfig", INVALID, "Could not find endpoint configuration", ' "c".', Meaning.MISSING),
    (
        "DeleteMonitoringSchedule",
        INVALID,
        "can't delete schedule",
        " as it has in-progress executions",
        Meaning.BUSY,
    ),
    (
        "RegisterScalableTarget",
        INVALID,
        "The status should be in 'InService'",
        " to register it as a scalable target.",
        LATER,
    ),
]


def means(operation, code, message, meaning):
    error = classify(ClientError({"Error": {"Code": code, "Message": message}}, operation), operation, {})
    assert message in str(error)
    return error.passing or error.meaning is Meaning.BUSY if meaning == LATER else error.meaning is meaning


@pytest.mark.parametrize(
    ("operation", "code", "start", "rest", "meaning"), ERRORS, ids=[row[2] for row in ERRORS]
)
def test_an_error_in_the_words_of_aws_is_understood(operation, code, start, rest, meaning):
    assert means(operation, code, start + rest, meaning)


@needs_recordings
def test_every_recorded_error_is_understood():
    misread = []
    for error in recording("errors"):
        operation, code, message = error["operation"], error["code"], error["message"]
        [meaning] = [row[-1] for row in ERRORS if row[0] == operation and message.startswith(row[2])]
        if not means(operation, code, message, meaning):
            misread.append(message)
    assert misread == []
