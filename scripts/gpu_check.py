"""Run every check that needs a GPU, and print one table. scripts/gpu-check starts this.

With --device cpu the same checks rehearse on the CPU. To add a check, add a function to CHECKS.
"""

import argparse
import importlib.util
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any

import torch

MIB = 2**20
CUDA_HOME = os.environ.get("CUDA_HOME", "/usr/local/cuda")
HAS_PYG = importlib.util.find_spec("torch_geometric") is not None
DEADLINE = time.monotonic() + 450
Row = tuple[str, str, str]  # what was checked; pass, FAIL, skip or measured; the figures


@dataclass
class Host:
    programs: Path
    config: Path
    device: str

    def run(self, program: str, *arguments: str, under: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
        site = Path(torch.__file__).parent.parent
        folders = [self.programs / "lib", site / "torch/lib", *site.glob("nvidia/*/lib")]
        libraries = ":".join(filter(None, [*map(str, folders), os.environ.get("LD_LIBRARY_PATH")]))
        # `timeout` ends the program's children too, which might otherwise keep the card's memory.
        seconds = max(1, int(min(150, DEADLINE - time.monotonic())))
        command = ["timeout", "--signal=KILL", str(seconds), *under, str(self.programs / program), *arguments]
        environment = os.environ | {"LD_LIBRARY_PATH": libraries}
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    def result(self, program: str, *arguments: str) -> dict[str, Any]:
        done = self.run(program, *arguments)
        if done.returncode != 0:
            raise RuntimeError(f"{program} exited with {done.returncode}: {done.stderr[-400:]}")
        return dict(json.loads(done.stdout))

    def job(self, *overrides: str) -> list[str]:
        """Wide enough that packs, and not the allocator's fixed overhead, decide the minimum."""
        width = 1024 if self.device == "cuda" else 128
        settings = ["batch={size: 128}", f"model.layers.0.width={width}", "train.epochs=2"]
        return [str(self.config), f"device={self.device}", *settings, *overrides]

    def train(self, *overrides: str) -> tuple[dict[str, Any], int]:
        """The summary, and the number of retries."""
        with tempfile.TemporaryDirectory() as folder:
            summary = self.result("graphfit", "train", *self.job(f"output={folder}", *overrides))
            epochs = Path(folder, "metrics.jsonl").read_text().splitlines()
            return summary, sum(json.loads(epoch)["retries"] for epoch in epochs)

    def target(self, is_met: bool) -> str:
        """Speed targets hold on a GPU alone."""
        return verdict(is_met) if self.device == "cuda" else "measured"

    def memory(self) -> dict[str, Any]:
        devices = self.result("graphfit", "doctor", "--json")["devices"]
        return dict(devices[1 if self.device == "cuda" else 0])


def verdict(holds: bool) -> str:
    return "pass" if holds else "FAIL"


def run_tests(host: Host, name: str, selection: str, under: tuple[str, ...] = ()) -> Row:
    done = host.run("graphfit_tests", f"--gtest_filter={selection}", "--gtest_brief=1", under=under)
    counts = re.search(r"(\d+) passed, \d+ failed, \d+ skipped", done.stdout)
    if done.returncode != 0 or counts is None:
        print(done.stdout[-4000:], done.stderr[-2000:], file=sys.stderr)
    if counts is None:
        return name, "FAIL", f"exit status {done.returncode}"
    return name, verdict(done.returncode == 0 and int(counts[1]) > 0), counts[0]


def tests(host: Host) -> Iterator[Row]:
    if host.device == "cpu":
        yield run_tests(host, "ops", "Reductions.*:DropoutMask.*:EdgeOps.*:Epilogues.*")
        return
    yield run_tests(host, "ops on our kernels", "*/cuda")
    yield run_tests(host, "ops through cuSPARSE", "*/cusparse")
    yield run_tests(host, "layers against the CPU", "*OnAGpu*")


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


def budget(host: Host) -> Iterator[Row]:
    minimum = host.result("graphfit", "plan", *host.job(), "--json")["min_budget_bytes"]
    for factor in (1, 2):
        summary, retries = host.train(f"memory.budget={factor * minimum}")
        figures = f"peak {summary['peak_bytes'] / MIB:.0f} of {factor * minimum / MIB:.0f} MiB, {retries} retries"
        holds = summary["peak_bytes"] <= factor * minimum and retries == 0
        yield f"budget at {factor}x the minimum", verdict(holds), figures
    status = host.run("graphfit", "plan", *host.job(f"memory.budget={minimum * 9 // 10}")).returncode
    yield "90% of the minimum is refused", verdict(status == 3), f"exit status {status}"


def second_process(host: Host) -> Iterator[Row]:
    before = host.memory()["free_bytes"]
    held = before - 3072 * MIB if host.device == "cuda" else before // 10
    hold = f"import torch; x = torch.ones({held}, dtype=torch.uint8, device='{host.device}'); print(); input()"
    with subprocess.Popen([sys.executable, "-uc", hold], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        try:
            if holder.stdout is None or not holder.stdout.readline():
                raise RuntimeError("the second process could not take its memory")
            sizes = [other["bytes"] for other in host.memory()["holders"] if other["bytes"] is not None]
            summary, retries = host.train("memory.budget=auto")
        finally:
            holder.kill()
    if sizes or host.device == "cpu":
        yield "doctor names a second process", verdict(max(sizes, default=0) >= held), f"it holds {held / MIB:.0f} MiB"
    else:
        yield "doctor names a second process", "skip", "the driver gives no memory by process here"
    figures = f"budget {summary['budget_bytes'] / MIB:.0f} MiB, {retries} retries"
    yield "auto leaves it its memory", verdict(summary["budget_bytes"] <= before - held and retries == 0), figures


def time_pyg(device: str, width: int, make_step: Callable[[Any], Callable[[Any, Any], Any]]) -> tuple[float, int]:
    """Milliseconds, and peak bytes on a GPU, on a graph drawn by the same law as the benchmarks'."""
    import torch_geometric

    nodes, pairs = 169_343, 1_166_243
    chances = torch.arange(1, nodes + 1, dtype=torch.float64).pow(-0.75)[torch.randperm(nodes)]
    ends = torch.stack([torch.randint(nodes, (pairs,)), chances.multinomial(pairs, True)])
    edges, x = torch_geometric.utils.to_undirected(ends).to(device), torch.randn(nodes, width, device=device)
    step, seconds, before = make_step(torch_geometric.nn), [], torch.cuda.memory_allocated()
    if device == "cuda":
        torch.cuda.reset_peak_memory_stats()
    for _ in range(5):
        start = time.perf_counter()
        step(x, edges).flatten()[0].item()  # waits for the device
        seconds.append(time.perf_counter() - start)
    return 1e3 * statistics.median(seconds), torch.cuda.max_memory_allocated() - before


def attention(host: Host) -> Iterator[Row]:
    def gat_step(layers: ModuleType) -> Callable[[Any, Any], Any]:
        layer = layers.GATConv(128, 32, heads=4, add_self_loops=False, bias=False).to(host.device)
        return lambda x, edges: torch.autograd.grad(layer(x, edges).sum(), list(layer.parameters()))[0]

    ours = host.result("benchmark_attention", host.device)
    figures = f"{ours['ms']:.4g} ms in {ours['peak_bytes'] / MIB:.0f} MiB"
    if not HAS_PYG:
        yield "GAT layer, forward and backward", "measured", f"{figures}; PyG is absent"
        return
    ms, peak = time_pyg(host.device, 128, gat_step)
    figures += f"; {ms / ours['ms']:.1f}x PyG's speed" + (
        f" in 1/{peak / ours['peak_bytes']:.1f} of its memory" if peak else ""
    )
    yield (
        "GAT layer, forward and backward",
        host.target(ms >= 3 * ours["ms"] and peak >= 5 * ours["peak_bytes"]),
        figures,
    )


def benchmarks(host: Host) -> Iterator[Row]:
    peer = "cuSPARSE" if host.device == "cuda" else "LibTorch"
    for run in host.result("benchmark_spmm", f"--device={host.device}", "--benchmark_format=json")["benchmarks"]:
        width = int(run["name"].split("/")[1])
        if run.get("error_occurred"):
            yield f"sum SpMM, width {width}", "FAIL", run["error_message"]
            continue
        pyg = f"{time_pyg(host.device, width, lambda layers: layers.SimpleConv())[0]:.4g} ms" if HAS_PYG else "absent"
        figures = f"{run['graphfit_ms']:.3g} ms; {peer} {run['libtorch_ms']:.3g} ms; PyG {pyg}"
        yield f"sum SpMM, width {width}", host.target(run["speedup"] >= 1), figures


CHECKS: list[Callable[[Host], Iterator[Row]]] = [tests, budget, second_process, benchmarks, attention, sanitizer]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--programs", type=Path, required=True)
    parser.add_argument("--config", type=Path, required=True)
    parser.add_argument("--device", choices=["cuda", "cpu"], default="cuda")
    host = Host(**vars(parser.parse_args()))
    start = time.monotonic()
    doctor = host.result("graphfit", "doctor", "--json")
    if torch.__version__.split("+")[0] != doctor["libtorch"]:
        sys.exit(f"graphfit was built with LibTorch {doctor['libtorch']}, but this Python has {torch.__version__}.")
    if host.device == "cuda" and not doctor["cuda"]["usable"]:
        sys.exit(f"No GPU can be used: {doctor['cuda']['reason']}. To rehearse, pass --device cpu.")

    print(host.memory().get("model", "a rehearsal on the CPU"), "with LibTorch", doctor["libtorch"])
    failed = False
    for check in CHECKS:
        rows: list[Row] = []
        try:
            rows.extend(check(host))
        except Exception as error:  # the other checks still count
            rows.append((check.__name__, "FAIL", str(error)))
        for name, outcome, figures in rows:
            print(f"{name:<34}{outcome:<10}{figures}", flush=True)
            failed = failed or outcome == "FAIL"
    print(f"{time.monotonic() - start:.0f} s in all")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
