"""Puts SageMaker together. A new kind of resource is a class with `operations`, added here."""

from sagekeeper.sandbox.aws.account import Account
from sagekeeper.sandbox.aws.alarms import Alarms
from sagekeeper.sandbox.aws.sagemaker.capacity import Capacity
from sagekeeper.sandbox.aws.sagemaker.component_deployments import ComponentDeployments
from sagekeeper.sandbox.aws.sagemaker.components import Components
from sagekeeper.sandbox.aws.sagemaker.configs import Configs
from sagekeeper.sandbox.aws.sagemaker.deployments import Deployments
from sagekeeper.sandbox.aws.sagemaker.endpoints import Endpoints
from sagekeeper.sandbox.aws.sagemaker.experiments import Experiments
from sagekeeper.sandbox.aws.sagemaker.groups import Groups
from sagekeeper.sandbox.aws.sagemaker.job_definitions import JobDefinitions
from sagekeeper.sandbox.aws.sagemaker.managed_scaling import ManagedScaling
from sagekeeper.sandbox.aws.sagemaker.models import Models
from sagekeeper.sandbox.aws.sagemaker.monitoring_rules import for_customers
from sagekeeper.sandbox.aws.sagemaker.monitoring_schedules import MonitoringSchedules
from sagekeeper.sandbox.aws.sagemaker.packages import Packages
from sagekeeper.sandbox.aws.sagemaker.runtime import Runtime
from sagekeeper.sandbox.aws.sagemaker.tags import Tags
from sagekeeper.sandbox.aws.server_defaults import JOB_KINDS
from sagekeeper.sandbox.aws.storage.service import Storage
from sagekeeper.sandbox.aws.wire import Operations


class SageMaker:
    def __init__(self, account: Account, alarms: Alarms, storage: Storage) -> None:
        self.tags = Tags(account)
        self.groups = Groups(account, self.tags)
        packages = Packages(account, self.groups, self.tags)
        models = Models(account, packages, self.tags, storage)
        configs = Configs(account, models, self.tags)
        self.endpoints = Endpoints(account, self.tags)
        self.capacity = Capacity(account, self.endpoints, configs)
        self.components = Components(account, self.endpoints, self.tags)
        managed = ManagedScaling(account, self.components, self.capacity)
        definitions = {kind: JobDefinitions(kind, account, self.endpoints, self.tags) for kind in JOB_KINDS}
        self.schedules = MonitoringSchedules(account, self.endpoints, definitions, self.tags)
        self.runtime = Runtime(self.endpoints, self.components)
        self.operations: Operations = {
            **self.tags.operations,
            **self.groups.operations,
            **packages.operations,
            **models.operations,
            **configs.operations,
            **self.endpoints.operations,
            **Deployments(account, self.endpoints, configs, models, self.tags, alarms).operations,
            **self.capacity.operations,
            **self.components.operations,
            **ComponentDeployments(
                account, self.components, self.endpoints, models, self.tags, managed, alarms
            ).operations,
            **for_customers(account, self.schedules.operations),
        }
        for of_kind in definitions.values():
            self.operations |= for_customers(account, of_kind.operations)
        self.operations |= Experiments(account, self.operations).operations
