"""Runs the functions from the zip and the template that `sagekeeper package` built."""

import json
import platform
import sys
import zipfile
import zlib
from pathlib import Path
from tempfile import TemporaryDirectory

from sagekeeper.sandbox.aws.iam.policies import check_policy
from sagekeeper.sandbox.aws.wire import Json
from sagekeeper.sandbox.hosting.deployment import Api, Hosted
from sagekeeper.sandbox.hosting.lambdas import Lambdas
from sagekeeper.sandbox.hosting.processes import Processes
from sagekeeper.sandbox.hosting.source import API_FUNCTION
from sagekeeper.sandbox.hosting.stack import Function, Stack

_FUNCTION, _API_HANDLER = "AWS::Serverless::Function", "APIHandler"


class Package:
    """Raises ValueError for a folder that holds no package, or one that this machine cannot run."""

    def __init__(self, folder: Path) -> None:
        self._task = TemporaryDirectory(prefix="sagekeeper-task-")
        self._processes: list[Processes] = []
        try:
            self.template: Json = json.loads((folder / "sam.json").read_bytes())
            runtime = self.template["Resources"][_API_HANDLER]["Properties"]["Runtime"]
            with zipfile.ZipFile(folder / "deployment.zip") as archive:
                archive.extractall(self._task.name)
                if "app.py" not in archive.namelist():
                    raise zipfile.BadZipFile("it has no app.py")
        except OSError as error:
            raise self._unusable(f"{error.filename} cannot be read ({error.strerror})") from None
        except (zipfile.BadZipFile, zlib.error) as error:
            raise self._unusable(f"deployment.zip is damaged ({error})") from None
        except (ValueError, LookupError, TypeError):
            raise self._unusable("sam.json is not sagekeeper's template") from None
        _check_machine(runtime)

    def host(self, stack: Stack, lambdas: Lambdas) -> tuple[Api, list[Hosted]]:
        try:
            hosted = {name: self._hosted(stack, lambdas, name) for name in stack.unresolved(_FUNCTION)}
            definition = stack.properties("RestAPI")["DefinitionBody"]
            routes = {path: [one.upper() for one in methods] for path, methods in definition["paths"].items()}
        except (LookupError, TypeError) as error:
            raise self._unusable(
                f"a function, its role or the API is not in sam.json as it was built ({error!r})"
            ) from None
        binary_types = definition.get("x-amazon-apigateway-binary-media-types", ())
        apart = {
            path: hosted[name]
            for path, methods in definition["paths"].items()
            for name in hosted.keys() - {_API_HANDLER}
            if f"${{{name}.Arn}}" in json.dumps(methods)
        }
        return Api(hosted.pop(_API_HANDLER), routes, binary_types, apart), list(hosted.values())

    def close(self) -> None:
        for processes in self._processes:
            processes.close()
        self._task.cleanup()

    def _hosted(self, stack: Stack, lambdas: Lambdas, logical: str) -> Hosted:
        given = stack.properties(logical)
        policy = stack.policy_of(given["Role"]["Fn::GetAtt"][0])
        check_policy(policy)
        function = Function(
            API_FUNCTION if logical == _API_HANDLER else given["Handler"].rpartition(".")[2],
            int(stack.resolve(given["Timeout"])),
            int(stack.resolve(given["MemorySize"])),
            stack.resolve(given.get("RecursiveLoop")) == "Allow",
            policy,
        )
        environ = stack.environment(logical) | {"_HANDLER": given["Handler"]}
        self._processes.append(Processes(lambdas, Path(self._task.name), environ))
        return Hosted(function, self._processes[-1], list(stack.resolve(given.get("Events", {})).values()))

    def _unusable(self, why: str) -> ValueError:
        self._task.cleanup()
        return ValueError(f"{why}. Give the folder that `sagekeeper package DIR` wrote.")


def _check_machine(runtime: str) -> None:
    """The zip has compiled libraries, which load only where Lambda would load them."""
    here = "python{}.{}".format(*sys.version_info[:2])
    if (sys.platform, platform.machine(), here) != ("linux", "x86_64", runtime):
        raise ValueError(
            f"the package runs only with {runtime} on Linux for x86_64, "
            f"and this is {here} on {platform.system()} for {platform.machine()}"
        )
