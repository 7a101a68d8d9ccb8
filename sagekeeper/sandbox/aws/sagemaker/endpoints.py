"""The register of endpoints: reading, deleting, and the changes of status that other calls make."""

from collections import Counter
from collections.abc import Callable

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.records import Records
from sagekeeper.sandbox.aws.sagemaker import endpoint_views
from sagekeeper.sandbox.aws.sagemaker.conventions import announce, listing, missing
from sagekeeper.sandbox.aws.sagemaker.fleet import Endpoint, Fleet
from sagekeeper.sandbox.aws.sagemaker.stages import Stage
from sagekeeper.sandbox.aws.sagemaker.tags import Tags
from sagekeeper.sandbox.aws.wire import AwsError, Json, Operations, invalid

DELETE_SECONDS = 30


class Endpoints:
    """Other kinds of resource have their say through the three lists of hooks. A check refuses by raising."""

    def __init__(self, account: Account, tags: Tags) -> None:
        self._account = account
        self._tags = tags
        self.records: Records[Endpoint] = Records(account)
        self.update_checks: list[Callable[[Endpoint, Fleet], None]] = []
        self.delete_checks: list[Callable[[Endpoint], None]] = []
        self.on_delete: list[Callable[[Endpoint], None]] = []
        self.operations: Operations = {
            "DescribeEndpoint": self._describe,
            "ListEndpoints": self._list,
            "DeleteEndpoint": self._delete,
        }

    def find(self, name: str, *allowed: str) -> Endpoint:
        """The endpoint, if its status allows the write."""
        endpoint = self.records.usable(name)
        if endpoint is None:
            raise missing("endpoint", name)
        if endpoint.status not in allowed:
            state = "failed" if endpoint.status == "Failed" else "in-progress"
            raise invalid(f'Cannot update {state} endpoint "{endpoint.arn}".')
        return endpoint

    def enter(self, endpoint: Endpoint, status: str, *, deploying: bool = False) -> None:
        endpoint.status, endpoint.stage = status, None
        endpoint.moves += 1
        endpoint.modified_at = self._account.clock.epoch()
        detail = endpoint_views.event_detail(endpoint, self._tags.of(endpoint.arn))
        announce(self._account, "Endpoint", endpoint.arn, detail)
        if deploying:
            announce(self._account, "Endpoint Deployment", endpoint.arn, detail)

    def show_stage(self, endpoint: Endpoint, stage: Stage) -> None:
        """The status stays Updating, so only a deployment event tells of it."""
        first = endpoint.stage is None
        endpoint.stage, endpoint.stage_started_at = stage, self._account.clock.epoch()
        if first:
            # The change of status has just announced it.
            return
        detail = endpoint_views.event_detail(endpoint, self._tags.of(endpoint.arn))
        announce(self._account, "Endpoint Deployment", endpoint.arn, detail)

    def stop_capture(self, endpoint: Endpoint) -> None:
        """As AWS does when a disk fills up: with no event, and no change to the config."""
        endpoint.capture_stopped = True
        self._account.faults.on_clear.append(lambda: setattr(endpoint, "capture_stopped", False))

    def unless_overtaken(self, endpoint: Endpoint, action: Callable[[], None]) -> Callable[[], None]:
        moves = endpoint.moves
        return lambda: action() if endpoint.moves == moves else None

    def after(self, seconds: float, endpoint: Endpoint, action: Callable[[], None]) -> None:
        self._account.clock.change_after(seconds, self.unless_overtaken(endpoint, action))

    def check_quota(self, wanted: Counter[str]) -> None:
        """Counts every fleet, so an update needs room for the old and the new at once."""
        for kind, limit in self._account.faults.quota.items():
            fleets = [fleet for e in self.records.all_current() for fleet in (e.fleet, e.pending) if fleet]
            used = sum(fleet.instances()[kind] for fleet in fleets)
            if wanted[kind] > 0 and used + wanted[kind] > limit:
                raise AwsError(
                    "ResourceLimitExceeded",
                    f"The account-level service limit '{kind} for endpoint usage' is {limit} Instances, "
                    f"with current utilization of {used} Instances "
                    f"and a request delta of {wanted[kind]} Instances. "
                    "Please use AWS Service Quotas to request an increase for this quota.",
                )

    def force(self, endpoint: Endpoint, status: str) -> None:
        """Abandons what is in progress. The status holds until a call changes it or faults are cleared."""
        endpoint.pending = None
        for variant in endpoint.fleet.variants.values() if endpoint.fleet else []:
            variant.desired = variant.current
        self.enter(endpoint, status)
        normal = "InService" if endpoint.fleet else "Failed"
        if status != normal:
            restore = self.unless_overtaken(endpoint, lambda: self.enter(endpoint, normal))
            self._account.faults.on_clear.append(restore)

    def _describe(self, request: Json) -> Json:
        endpoint = self.records.visible(request["EndpointName"])
        if endpoint is None:
            raise missing("endpoint", request["EndpointName"])
        return endpoint_views.description(endpoint)

    def _list(self, request: Json) -> Json:
        summaries = [
            endpoint_views.summary(endpoint)
            for endpoint in self.records.all_visible()
            if request.get("StatusEquals") in (None, endpoint.status)
        ]
        return listing(self._account, request, "Endpoints", summaries, "EndpointName")

    def _delete(self, request: Json) -> Json:
        endpoint = self.find(request["EndpointName"], "InService", "Failed")
        for hook in self.delete_checks + self.on_delete:
            hook(endpoint)
        self.records.will_change(endpoint.name)
        self.enter(endpoint, "Deleting")
        self.after(DELETE_SECONDS, endpoint, lambda: self._vanish(endpoint))
        return {}

    def _vanish(self, endpoint: Endpoint) -> None:
        self.records.remove(endpoint.name)
        self._tags.forget(endpoint.arn)
        # Events have this status, though the API has not.
        self.enter(endpoint, "Deleted")
