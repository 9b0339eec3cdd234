"""The tests that need a GPU. A rehearsal runs their counterparts for the CPU."""

import os
import re
import shutil
import sys
from collections.abc import Iterator

from .host import Host, Row, verdict

CUDA_HOME = os.environ.get("CUDA_HOME", "/usr/local/cuda")
# What a row is called, its tests on a GPU, and those in a rehearsal. A test runs in the first row that names it.
SELECTIONS = [
    ("ops on our kernels", "*/cuda", "Reductions.*:DropoutMask.*:EdgeOps.*:Epilogues.*:StepKernels.*"),
    ("every task, whole and in parts", "TaskOnAGpu.*", "EveryTask.HasTheSameGradient*/graph_*"),
    ("every layer and encoder", "LayerOnAGpu.*:EncoderOnAGpu.*:*/EncoderOnAGpu.*", "StreamedLayer.*"),
    ("bfloat16 and tf32", "OnAGpu.ShortPrecisions*:StagePrecision.*OnAGpu", "Models.InBfloat16*"),
    ("resume", "OnAGpu.Resume*", "Resume.UnderOtherCaps*"),
    ("predict", "OnAGpu.Predict*", "EveryTask.LearnsWithin*/node_classification"),
    ("packs, budgets and the rest", "*OnAGpu*", "Recovery.Packs*"),
    ("ops through cuSPARSE", "*/cusparse", "Shortcuts.*"),
]


def run_tests(host: Host, name: str, selection: str, under: tuple[str, ...] = ()) -> Row:
    done = host.run("graphfit_tests", f"--gtest_filter={selection}", "--gtest_brief=1", under=under)
    counts = re.search(r"(\d+) passed, \d+ failed, \d+ skipped", done.stdout)
    if done.returncode != 0 or counts is None:
        print(done.stdout[-4000:], done.stderr[-2000:], file=sys.stderr)
    if counts is None:
        return name, "FAIL", f"exit status {done.returncode}"
    return name, verdict(done.returncode == 0 and int(counts[1]) > 0), counts[0]


def tests(host: Host) -> Iterator[Row]:
    earlier: list[str] = []
    for name, on_gpu, on_cpu in SELECTIONS:
        selection = on_gpu if host.device == "cuda" else on_cpu
        yield run_tests(host, name, f"{selection}-{':'.join(earlier)}")
        earlier.append(selection)


def sanitizer(host: Host) -> Iterator[Row]:
    tool = shutil.which("compute-sanitizer", path=f"{os.environ['PATH']}:{CUDA_HOME}/bin")
    if tool is None or host.device == "cpu":
        yield "compute-sanitizer", "skip", "it is not installed" if tool is None else "it needs a GPU"
        return
    for check in ("memcheck", "synccheck"):
        under = ("env", "PYTORCH_NO_CUDA_MEMORY_CACHING=1", tool, f"--tool={check}", "--error-exitcode=1")
        yield run_tests(
            host, f"compute-sanitizer {check}", "*/cuda:*Duplicate*/cusparse:-*Widths1To300*:*20000*", under
        )
