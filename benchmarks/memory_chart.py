"""Draw the memory of each step, with and without a budget. It needs matplotlib.

usage: memory_chart.py CHART.svg BUDGET_MIB PROGRAM CONFIG [key=value ...]
"""

import sys

import matplotlib.pyplot as plt

from memory import MIB, Job, Run

EPOCHS = 8
RESIDENT_PARTS = ("data", "parameters", "gradients", "optimizer_state", "best_weights")


def step_peaks(run: Run, resident: int) -> list[float]:
    peaks: dict[tuple[int, int], int] = {}
    for pack in run.packs:
        step = pack["epoch"], pack["step"]
        peaks[step] = max(peaks.get(step, 0), pack["measured_bytes"])
    return [(resident + peak) / MIB for peak in peaks.values()]


def main() -> None:
    if len(sys.argv) < 5:
        sys.exit(__doc__)
    chart, budget = sys.argv[1], int(sys.argv[2])
    job = Job.from_command_line(sys.argv[3:])
    parts = job.plan()["parts"]
    resident = sum(parts[name] for name in RESIDENT_PARTS)

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "graphfit"})
    figure, axes = plt.subplots(figsize=(8, 3.2), layout="constrained")
    axes.plot(step_peaks(job.train("auto", EPOCHS), resident), color="#c0504d", linewidth=1, label="uncapped")
    capped = step_peaks(job.train(budget * MIB, EPOCHS), resident)
    axes.plot(capped, color="#1f5fa8", linewidth=1, label="the same steps under the budget")
    axes.axhline(budget, color="black", linestyle="--", linewidth=0.8, label=f"budget, {budget} MiB")
    axes.set(xlabel="optimizer step", ylabel="peak of live tensors, MiB", xlim=(0, len(capped)), ylim=(0, None))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(loc="lower center", ncols=3, frameon=False)
    figure.savefig(chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
