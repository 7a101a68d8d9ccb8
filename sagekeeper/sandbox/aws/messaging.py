"""What the service publishes to: EventBridge's default bus, and SNS topics."""

import json

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.catalog import Asked
from sagekeeper.sandbox.aws.wire import AwsError, Json, Response, invalid, not_simulated

_LARGEST_CALL = 1024 * 1024
_LARGEST_MESSAGE = 256 * 1024
_LONGEST_SUBJECT = 99


class Messaging:
    def __init__(self, account: Account) -> None:
        self._account = account
        self.topics: set[str] = set()

    def put_events(self, request: Json) -> Json:
        """A call succeeds although entries in it fail."""
        if len(json.dumps(request["Entries"], default=str)) >= _LARGEST_CALL:
            raise invalid("Total size of the entries in the request is over the limit.")
        results = [self._put(entry) for entry in request["Entries"]]
        return {"FailedEntryCount": sum("ErrorCode" in one for one in results), "Entries": results}

    def sns(self, asked: Asked) -> Response:
        if asked.operation != "Publish":
            raise not_simulated(f"{asked.operation} of sns")
        request = asked.params or {}
        subject, message = request.get("Subject", "none"), request.get("Message", "")
        if request.get("TopicArn") not in self.topics:
            raise AwsError("NotFound", "Topic does not exist", 404)
        if not (0 < len(subject) <= _LONGEST_SUBJECT and subject.isprintable()):
            raise AwsError("InvalidParameter", "Invalid parameter: Subject")
        if not 0 < len(message.encode()) <= _LARGEST_MESSAGE:
            raise AwsError("InvalidParameter", "Invalid parameter: Message")
        result = f"<PublishResult><MessageId>{self._account.new_id()}</MessageId></PublishResult>"
        return Response(
            200, f"<PublishResponse>{result}</PublishResponse>".encode(), {"Content-Type": "text/xml"}
        )

    def _put(self, entry: Json) -> Json:
        account = self._account
        if not all(entry.get(field) for field in ("Source", "DetailType", "Detail")):
            return _failure("InvalidArgument", "Source, DetailType and Detail are required.")
        if entry["Source"].startswith("aws."):
            return _failure("NotAuthorizedForSourceException", "Not authorized for the source.")
        try:
            detail = json.loads(entry["Detail"])
        except ValueError:
            detail = None
        if not isinstance(detail, dict):
            return _failure("MalformedDetail", "Detail is malformed.")
        if account.service_is_calling and account.faults.failed_entries:
            account.faults.failed_entries -= 1
            return _failure("InternalFailure", "An internal error occurred.")
        event = account.event(entry["Source"], entry["DetailType"], entry.get("Resources", []), detail)
        # An event for a bus that does not exist is accepted, and lost.
        if entry.get("EventBusName", "default").rpartition("/")[2] == "default":
            account.publish(event)
        return {"EventId": event["id"]}


def _failure(code: str, message: str) -> Json:
    return {"ErrorCode": code, "ErrorMessage": message}
