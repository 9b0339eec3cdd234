"""The PyTorch to build against: an extension works with one minor version of it, which must be the user's own."""

import json
import os
import shutil
import subprocess
import sys
from functools import cache
from typing import Any, NamedTuple

OLDEST, NEWEST = (2, 10), (2, 14)
REQUIREMENT = f"torch>={OLDEST[0]}.{OLDEST[1]},<{NEWEST[0]}.{NEWEST[1] + 1}"

_ASK = """
import importlib.metadata as m, importlib.util as u, json
print(json.dumps([u.find_spec("torch").submodule_search_locations[0], m.version("torch")]))
"""


class PyTorch(NamedTuple):
    folder: str
    version: str

    @property
    def series(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")[:2]))


def _of(python: str | None, environment: dict[str, str]) -> PyTorch | None:
    if python is None:
        return None
    answer = subprocess.run([python, "-c", _ASK], env=environment, capture_output=True, text=True)
    return PyTorch(*json.loads(answer.stdout)) if answer.returncode == 0 else None


@cache
def find() -> PyTorch | None:
    """pip hides the user's packages from a build through two variables; uv names their environment in a third."""
    unhidden = {name: value for name, value in os.environ.items() if name not in ("PYTHONPATH", "PYTHONNOUSERSITE")}
    activated = shutil.which("python", path=os.path.join(os.environ.get("VIRTUAL_ENV", os.devnull), "bin"))
    is_pip = "pip-build-env" in os.environ.get("PYTHONPATH", "")
    found = _of(sys.executable, unhidden) or _of(None if is_pip else activated, unhidden)
    found = found or _of(sys.executable, dict(os.environ))
    if found is not None and not OLDEST <= found.series <= NEWEST:
        sys.exit(f"graphfit does not support this PyTorch {found.version}. First run: pip install '{REQUIREMENT}'")
    return found


def dynamic_metadata(field: str, settings: Any = None, project: Any = None) -> list[str]:
    """The package's dependencies, for scikit-build-core. A wheel asks for the version that it was built for."""
    found = find()
    is_source = os.environ.get("GRAPHFIT_SDIST") == "1"
    torch = REQUIREMENT if found is None or is_source else "torch=={}.{}.*".format(*found.series)
    return [torch, "pandas>=2.0", "pyarrow>=15", "tqdm"]
