"""Deletes what the checks made."""

from contextlib import suppress

from botocore.exceptions import BotoCoreError, ClientError

from sagekeeper.beliefs.account import BUSY_SECONDS, CONSISTENT_SECONDS, Account, is_busy, is_missing
from sagekeeper.beliefs.belief import CannotCheck
from sagekeeper.beliefs.resources import DELETION_ORDER, Resource

_MAX_ERRORS = 12


def delete_all(account: Account) -> None:
    """Goes on past what it cannot delete, which stays in `account.made`."""
    if account.made:
        # What was made a moment ago would look as if it were gone.
        account.sleep(CONSISTENT_SECONDS)
    for resource in in_deletion_order(account.made):
        try:
            delete(account, resource)
        except CannotCheck as error:
            account.say(str(error))


def in_deletion_order(resources: list[Resource]) -> list[Resource]:
    return sorted(resources, key=lambda resource: DELETION_ORDER.index(resource.kind))


def delete(account: Account, resource: Resource) -> None:
    """Waits while it is busy, and then until it is gone."""
    account.say(f"Deleting {resource}")
    errors: list[Exception] = []
    for _ in account.polls(BUSY_SECONDS):
        try:
            if _is_gone_after_a_try(account, resource):
                account.made.remove(resource)
                return
        except (BotoCoreError, ClientError) as error:
            if not (isinstance(error, ClientError) and is_busy(error)):
                errors.append(error)
        if len(errors) == _MAX_ERRORS:
            raise CannotCheck(f"Could not delete {resource}: {errors[-1]}")
    raise CannotCheck(f"Could not delete {resource}: it is still busy after {BUSY_SECONDS // 60} minutes")


def _is_gone_after_a_try(account: Account, resource: Resource) -> bool:
    kind = resource.kind
    try:
        if not _is_seen_busy(account, resource):
            account.call(kind.service, kind.delete, resource.key)
    except ClientError as error:
        if is_missing(error):
            return True
        raise
    return not kind.status


def _is_seen_busy(account: Account, resource: Resource) -> bool:
    """Raises only if it is missing: a read that fails is no reason to leave an endpoint running."""
    if resource.kind.status:
        try:
            with suppress(BotoCoreError):
                return resource.is_busy(account.call("sagemaker", resource.kind.describe, resource.key))
        except ClientError as error:
            if is_missing(error):
                raise
    return False
