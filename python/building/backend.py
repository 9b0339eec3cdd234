"""scikit-build-core, pointed at the PyTorch of the environment that graphfit is being installed into."""

import os
from typing import Any

import pytorch
from scikit_build_core import build
from scikit_build_core.build import get_requires_for_build_sdist, prepare_metadata_for_build_wheel

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = dict[str, Any] | None


def get_requires_for_build_wheel(config_settings: Settings = None) -> list[str]:
    return [*build.get_requires_for_build_wheel(config_settings), *([] if pytorch.find() else [pytorch.REQUIREMENT])]


def build_wheel(wheel_directory: str, config_settings: Settings = None, metadata_directory: str | None = None) -> str:
    found = pytorch.find()
    if found is None:
        raise SystemExit(f"graphfit is built against PyTorch. First run: pip install '{pytorch.REQUIREMENT}'")
    # A compiler takes up to 2 GiB on LibTorch's headers.
    jobs = min(len(os.sched_getaffinity(0)), os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") >> 31)
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(max(jobs, 1)))
    settings = {"cmake.define.LibTorch_ROOT": found.folder, **(config_settings or {})}
    return str(build.build_wheel(wheel_directory, settings, metadata_directory))


def build_sdist(sdist_directory: str, config_settings: Settings = None) -> str:
    os.environ["GRAPHFIT_SDIST"] = "1"
    return str(build.build_sdist(sdist_directory, config_settings))
