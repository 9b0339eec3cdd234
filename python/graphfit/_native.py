"""Loads the C++ engine, once it is clear that the PyTorch of this process is the one it was built for."""

import importlib.metadata
import json
import shlex
import sys
import threading
from pathlib import Path

import torch

__all__ = ["BUILT_FOR", "engine", "one_job_at_a_time"]

# Jobs share the process's allocator, threads and handlers. A callback may start one within another.
one_job_at_a_time = threading.RLock()


def _source() -> str:
    """What pip built this from, where it has recorded that."""
    for distribution in importlib.metadata.distributions(name="graphfit"):
        origin = json.loads(distribution.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin:
            return shlex.quote(f"git+{origin['url']}@{origin['vcs_info']['commit_id']}")
        if "dir_info" in origin:
            return shlex.quote(origin["url"])
    return "PATH/TO/graphfit"


def _check_pytorch(built_for: dict[str, str]) -> None:
    series = ".".join(torch.__version__.split(".")[:2])
    cuda = (torch.version.cuda or "").split(".")[0]
    if series == built_for["torch"] and built_for["cuda"] in ("", cuda):
        return
    pip = f"{shlex.quote(sys.executable)} -m pip install"
    needed = built_for["torch"] + (f" with CUDA {built_for['cuda']}" if built_for["cuda"] else "")
    found = torch.__version__ + (f" with CUDA {cuda}" if cuda else " without CUDA")
    raise ImportError(
        f"graphfit was built for PyTorch {needed}, but this is PyTorch {found}. Build it again from its source:\n"
        f"  {pip} --force-reinstall --no-deps --no-cache-dir {_source()}"
        + (f"\nor go back:\n  {pip} 'torch=={built_for['torch']}.*'" if series != built_for["torch"] else "")
    )


_record = Path(__file__).with_name("built_for.json")
if not _record.exists():
    raise ImportError(f"{_record.parent} is graphfit's source, which has to be built: run `pip install .` in its root.")
BUILT_FOR: dict[str, str] = json.loads(_record.read_text())
_check_pytorch(BUILT_FOR)

import graphfit._engine as engine  # noqa: E402
