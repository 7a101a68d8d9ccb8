"""The one map from errors to HTTP."""

from collections.abc import Iterable

from chalice.app import Response

from chalicelib.api.replies import Error, ErrorReply
from chalicelib.aws.errors import AwsError
from chalicelib.core.errors import Conflict, Fault, Invalid, NotFound, Rejected, TooLarge
from chalicelib.domain.views.preview import PlanChanged, Preview
from chalicelib.platform import log
from chalicelib.store.documents import LostDocument
from chalicelib.store.states import Outdated
from chalicelib.store.table import NewerFormat

_STATUS = {Invalid: 400, NotFound: 404, Conflict: 409, TooLarge: 413}


def error_response(error: Exception) -> Response:
    match error:
        case PlanChanged():
            return _response(409, error.code, error.message, plan=error.plan)
        case Rejected():
            return _response(_STATUS[type(error)], error.code, error.message, error.faults)
        case NewerFormat():
            return _response(409, "newer_format", str(error))
        case LostDocument():
            return _response(500, "lost_document", str(error))
        case AwsError():
            return _response(
                503, "aws_unavailable", f"AWS could not be read, so nothing was changed. {error}"
            )
        case Outdated():
            return _response(503, "contended", "Too many changes to this endpoint at once. Try again.")
    log.exception("A request failed")
    return _response(
        500, "internal", "sagekeeper met an error of its own. The API function's log has the details."
    )


def _response(
    status: int, code: str, message: str, faults: Iterable[Fault] = (), plan: Preview | None = None
) -> Response:
    reply = ErrorReply(error=Error(code=code, message=message, details=tuple(faults)), plan=plan)
    return Response(reply.model_dump(mode="json"), status_code=status)
