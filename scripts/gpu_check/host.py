"""The machine under test, and the programs that run on it."""

import importlib.util
import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

MIB = 2**20
HAS_PYG = importlib.util.find_spec("torch_geometric") is not None
FILES = Path(__file__).parents[2]  # the checkout, or the part of it that a bundle has
WORKLOADS = FILES / "benchmarks/workloads"
Row = tuple[str, str, str]  # what was checked; pass, FAIL, skip or measured; the figures


class OutOfTime(Exception):
    pass


def verdict(holds: bool) -> str:
    return "pass" if holds else "FAIL"


@dataclass
class Host:
    programs: Path
    device: str
    scratch: Path
    deadline: float
    sweep: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        # The data is generated while the tests run.
        scale = "1" if self.device == "cuda" else "0.03"
        self.generator = subprocess.Popen([sys.executable, "-B", WORKLOADS / "generate.py", self.scratch, scale])

    def data_of(self, workload: str) -> Path:
        if self.generator.wait() != 0:
            raise RuntimeError("the workloads' data could not be generated")
        return next(self.scratch.glob(f"{workload}*"))

    def workload(self, name: str) -> list[str]:
        return [str(WORKLOADS / f"{name}.yaml"), f"data.path={self.data_of(name)}", f"device={self.device}"]

    def run(
        self, program: str, *arguments: str, under: tuple[str, ...] = (), with_libraries: bool = False
    ) -> subprocess.CompletedProcess[str]:
        """`program` is one of graphfit's, or an absolute path, which gets graphfit's libraries only on request."""
        seconds = int(self.deadline - time.monotonic())
        if seconds < 5:
            raise OutOfTime
        environment = dict(os.environ)
        if with_libraries or not Path(program).is_absolute():
            site = Path(torch.__file__).parent.parent
            folders = [self.programs / "lib", site / "torch/lib", *site.glob("nvidia/*/lib")]
            environment["LD_LIBRARY_PATH"] = ":".join(filter(None, [*map(str, folders), os.getenv("LD_LIBRARY_PATH")]))
        # `timeout` ends the program's children too, which might otherwise keep the card's memory.
        command = ["timeout", "--signal=KILL", str(min(150, seconds)), *under, str(self.programs / program), *arguments]
        done = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
        if done.returncode != 0 and self.deadline - time.monotonic() < 1:
            raise OutOfTime
        return done

    def result(self, program: str, *arguments: str, **options: Any) -> dict[str, Any]:
        done = self.run(program, *arguments, **options)
        if done.returncode != 0:
            raise RuntimeError(f"{Path(program).name} exited with {done.returncode}: {done.stderr[-400:]}")
        return dict(json.loads(done.stdout))

    def train(self, *arguments: str) -> tuple[dict[str, Any], list[dict[str, Any]]]:
        """The summary, and each epoch's metrics."""
        with tempfile.TemporaryDirectory() as folder:
            summary = self.result("graphfit", "train", *arguments, f"output={folder}")
            return summary, [json.loads(epoch) for epoch in Path(folder, "metrics.jsonl").read_text().splitlines()]

    def target(self, is_met: bool) -> str:
        """Speed targets hold on a GPU alone."""
        return verdict(is_met) if self.device == "cuda" else "measured"

    def memory(self) -> dict[str, Any]:
        devices = self.result("graphfit", "doctor", "--json")["devices"]
        return dict(devices[1 if self.device == "cuda" else 0])
