"""Builds `sam.json` and `deployment.zip`."""

import json
import shutil
import sys
import zipfile
from pathlib import Path
from tempfile import TemporaryDirectory

import chalicelib
from sagekeeper.packaging import bundle, service_models
from sagekeeper.packaging.statements import Json
from sagekeeper.packaging.template import complete
from sagekeeper.packaging.tools import chalice_package, pip_install
from sagekeeper.project import project_root

TEMPLATE, ZIP = "sam.json", "deployment.zip"

_NEWEST_ON_LAMBDA = (3, 14)
# Compiled modules suit only the Python that made them, so the functions run the one that packages them.
_PYTHON = min((sys.version_info.major, sys.version_info.minor), _NEWEST_ON_LAMBDA)
RUNTIME = "python{}.{}".format(*_PYTHON)


def build(out: Path) -> None:
    """Raises PackagingError, and then leaves what `out` held as it was."""
    out.mkdir(parents=True, exist_ok=True)
    requirements = project_root() / "requirements.txt"
    with TemporaryDirectory() as scratch:
        work = Path(scratch)
        template, code = generate(work)
        pip_install(requirements, code, _PYTHON)
        bundle.check_complete(code, requirements)
        bundle.drop_pips_traces(code)
        bundle.drop_tests(code)
        service_models.trim(code)
        if sys.implementation.cache_tag == "cpython-{}{}".format(*_PYTHON):
            bundle.precompile(code)
        bundle.write_zip(code, work / ZIP)
        shutil.copyfile(work / ZIP, out / ZIP)
    (out / TEMPLATE).write_text(json.dumps(template, indent=1) + "\n")


def generate(work: Path) -> tuple[Json, Path]:
    """Gives the template, and a folder with the service's code and Chalice's runtime.

    Chalice is not shown the requirements, because it leaves out one that it cannot build and reports success.
    """
    source, project, made = project_root(), work / "project", work / "made"
    ignored = shutil.ignore_patterns("__pycache__", "deployments", "deployed")
    shutil.copytree(source / ".chalice", project / ".chalice", ignore=ignored)
    shutil.copytree(Path(chalicelib.__file__).parent, project / "chalicelib", ignore=ignored)
    shutil.copyfile(source / "app.py", project / "app.py")
    chalice_package(project, made, "--merge-template", str(project / ".chalice" / "resources.json"))
    with zipfile.ZipFile(made / ZIP) as archive:
        archive.extractall(work / "code")
    return complete(json.loads((made / TEMPLATE).read_text()), RUNTIME), work / "code"
