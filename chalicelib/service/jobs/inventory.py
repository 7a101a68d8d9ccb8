"""Lists every config, model and job definition in the account, and finds out which of them nothing running uses."""

from pydantic import BaseModel, Field

from chalicelib.aws import components, sagemaker
from chalicelib.aws.client import Client
from chalicelib.aws.errors import AwsError, Meaning
from chalicelib.aws.sagemaker import CONFIGS
from chalicelib.core.documents.normal_form import COMPONENTS
from chalicelib.core.resources.content import named_models
from chalicelib.core.resources.kinds import resource_key
from chalicelib.domain import cleanup
from chalicelib.domain.cleanup import Item
from chalicelib.parts.drivers import DRIVERS, RESOURCE_TYPES


class Inventory(BaseModel):
    """Built one call at a time, so that it can be stored in between."""

    kinds: list[str] = Field(default_factory=lambda: list(RESOURCE_TYPES))
    token: str | None = None
    unread: list[Item] = []
    items: list[Item] = []
    in_use: set[str] = set()
    untagged: list[Item] | None = None
    dangling: list[Item] = []

    def proceed(self, client: Client) -> bool:
        """Makes the next call, and says whether there are more."""
        if self.kinds:
            self._list(client)
        elif self.unread:
            item = self.unread[-1]
            names = named_by(client, item.kind, item.name)
            if RESOURCE_TYPES[item.kind].disposable:
                self.items.append(item.but(names=names))
            else:
                self.in_use.update(names)
            self.unread.pop()
        elif self.untagged is None:
            self.untagged, self.items = cleanup.dangling(self.items[::-1], self.in_use)[::-1], []
        elif self.untagged:
            self._read_tags(client, self.untagged[-1])
            self.untagged.pop()
        else:
            return False
        return True

    def _list(self, client: Client) -> None:
        of = RESOURCE_TYPES[self.kinds[0]]
        driver = next((driver for driver in DRIVERS if of in driver.types), None)
        try:
            found, self.token = sagemaker.page(client, of, self.token)
        except AwsError as error:
            if driver is None or of != driver.types[0] or error.passing or self.token:
                raise
            # AWS has closed this part to the account, so all of its resources are left alone.
            self.kinds = [kind for kind in self.kinds if RESOURCE_TYPES[kind] not in driver.types]
            return
        for one in found:
            if driver and not of.disposable:
                self.in_use.update(driver.needs(one))
            else:
                name, arn = of.of_summary(one, "Name"), of.of_summary(one, "Arn")
                self.unread.append(Item(kind=of.kind, name=name, arn=arn, created=one["CreationTime"]))
        if self.token is None:
            self.kinds.pop(0)

    def _read_tags(self, client: Client, item: Item) -> None:
        try:
            self.dangling.append(item.but(tags=sagemaker.tags(client, item.arn)))
        except AwsError as error:
            if error.meaning is not Meaning.MISSING:
                raise


def named_by(client: Client, kind: str, name: str) -> tuple[str, ...]:
    """The resources that this one needs."""
    if kind == "endpoint" and (endpoint := sagemaker.endpoint(client, name)):
        return tuple(
            resource_key("config", config) for config in (endpoint.config, endpoint.pending_config) if config
        )
    if kind == "config" and (config := sagemaker.resource(client, CONFIGS, name)):
        return tuple(resource_key("model", model) for model in named_models(config.body).values())
    if kind == "component" and (component := components.component(client, name)):
        return tuple(
            resource_key("model", model)
            for model in named_models({COMPONENTS: {name: component.body}}).values()
        )
    return ()
