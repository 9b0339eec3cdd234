"""Runs a program, and watches its memory from outside."""

import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
LONGEST_SECONDS = 600


@dataclass(frozen=True)
class Outcome:
    status: int
    out: str
    err: str
    peak_bytes: int  # anonymous memory, which leaves out the pages of mapped files


def anonymous_bytes(pid: int) -> int:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) << 10 for line in lines if line.startswith("RssAnon:"))


def watch(command: list[str], folder: Path) -> Outcome:
    # Emulating the CUDA kernels takes the same memory, and several times as long.
    usual = {"GRAPHFIT_SIMULATED_KERNELS": "cpu", "OMP_WAIT_POLICY": "passive"}
    environment = usual | dict(os.environ) | {"GRAPHFIT_CACHE": str(folder / "cache")}
    deadline = time.monotonic() + LONGEST_SECONDS
    peak = 0
    with tempfile.TemporaryFile("w+") as out, tempfile.TemporaryFile("w+") as err:
        process = subprocess.Popen(
            command, cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=out, stderr=err
        )
        while process.poll() is None:
            peak = max(peak, anonymous_bytes(process.pid))
            if time.monotonic() > deadline:
                process.kill()
            time.sleep(0.004)
        out.seek(0)
        err.seek(0)
        return Outcome(process.returncode, out.read(), err.read(), peak)
