"""Stop runs with SIGINT, SIGHUP or SIGTERM at random moments, behind a pipe that closes, and resume them.

usage: signal_check.py GRAPHFIT RUNS

Each must have saved the step that it had reached, go on from there, and end as an undisturbed run does, bit for bit.
"""

import json
import random
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from crash_check import CONFIG, Run, require

SIGNALS = (signal.SIGINT, signal.SIGHUP, signal.SIGTERM)


def lines_in(path: Path) -> list[str]:
    return path.read_text().splitlines() if path.exists() else []


def saved_position(run: Run) -> tuple[int, int]:
    """The epoch under way, and how many of its steps are done."""
    checkpoint = (run.folder / "checkpoint.safetensors").read_bytes()
    header = json.loads(checkpoint[8 : 8 + int.from_bytes(checkpoint[:8], "little")])
    epoch = json.loads(header["__metadata__"]["graphfit"])["position"]["epoch"]
    return epoch["epoch"], epoch["steps"]


def interrupt(run: Run, how: signal.Signals, seconds: float, lag: float) -> int:
    """The reader of the pipe dies first, as `tee` may. Returns the exit status."""
    process = subprocess.Popen(run.command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert process.stdout is not None
    with process.stdout as pipe:
        require(any(b"budget" in line for line in pipe), "the run did not begin")
        time.sleep(seconds)
    time.sleep(lag)
    process.send_signal(how)
    return process.wait(timeout=60)


def check_stop(run: Run, expected: tuple[bytes, list[dict[str, float]]]) -> None:
    epochs, packs = lines_in(run.folder / "metrics.jsonl"), lines_in(run.folder / "memory.csv")
    epoch, step = map(int, packs[-1].split(",")[:2])
    reached = (epoch + 1, 0) if len(epochs) == epoch else (epoch, step)
    require(saved_position(run) == reached, f"{run.folder.name} reached {reached}, and saved {saved_position(run)}")
    require(run.finish() == expected, f"{run.folder.name} differs from the undisturbed one")
    # The lines hold timings, so an epoch that ran again would differ.
    require(lines_in(run.folder / "metrics.jsonl")[: len(epochs)] == epochs, f"{run.folder.name} repeated an epoch")


def main() -> None:
    program, wanted = sys.argv[1], int(sys.argv[2])
    signal.signal(signal.SIGHUP, signal.SIG_DFL)  # under nohup, the runs would inherit that it is ignored
    chance = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "job.yaml").write_text(CONFIG)
        # Only a signal and the end save.
        command = [program, "train", f"{scratch}/job.yaml", "checkpoint={epochs: 1000}"]
        undisturbed = Run(command, Path(scratch, "undisturbed"))
        expected = undisturbed.finish()
        seconds = sum(json.loads(line)["train_seconds"] for line in lines_in(undisturbed.folder / "metrics.jsonl"))
        stopped = runs = 0
        while stopped < wanted:
            runs += 1
            run, how = Run(command, Path(scratch, f"run-{runs}")), SIGNALS[stopped % len(SIGNALS)]
            status = interrupt(run, how, chance.uniform(0.01, 0.7 * seconds), chance.choice([0, seconds / 5]))
            if (run.folder / "summary.json").exists():
                seconds *= 0.8  # the signal came too late
                continue
            require(status == 1, f"{how.name} gave the status {status}")
            check_stop(run, expected)
            stopped += 1
    print(f"{stopped} runs were stopped behind a closed pipe, and went on from their step: all equal bit for bit")


if __name__ == "__main__":
    main()
