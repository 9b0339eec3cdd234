"""Runs random jobs through train, resume, evaluate and predict, each at the minimum budget that its plan gives.

A job fails if a command crashes or refuses it, or if a process grows by more than the budget, what the plan lists
outside the budget, and 32 MiB. Jobs on a GPU run on the simulated card.
"""

import argparse
import os
import shutil
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from sweep_check import datasets
from sweep_check.catalogue import Catalogue
from sweep_check.jobs import every_part
from sweep_check.trial import Bench, Trial
from sweep_check.watch import MIB, watch

ENOUGH_FOR_EVERY_PART = 1000


def set_up(built: Path, folder: Path) -> Bench:
    programs = {"cpu": str(built / "graphfit"), "simulated": str(built / "graphfit_simulated")}
    datasets.write_all(folder)
    converted = watch([programs["cpu"], "convert", "unconverted", "converted"], folder)
    if converted.status != 0:
        sys.exit(converted.err)
    listings = {device: watch([program, "list"], folder) for device, program in programs.items()}
    idle_bytes = {device: listing.peak_bytes for device, listing in listings.items()}
    return Bench(folder, programs, idle_bytes, Catalogue(listings["cpu"].out))


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/sweep-check", description=__doc__)
    parser.add_argument("count", type=int, nargs="?", default=24, help="how many jobs")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", type=int, nargs="+", metavar="JOB", help="runs these jobs again")
    parser.add_argument("--refusals", action="store_true", help="also prints why combinations were drawn anew")
    parser.add_argument("--programs", type=Path, required=True, help=argparse.SUPPRESS)
    arguments = parser.parse_args()

    bench = set_up(arguments.programs.resolve(), Path(tempfile.mkdtemp(prefix="graphfit-sweep-")))
    trials = [Trial(bench, number, arguments.seed) for number in arguments.only or range(arguments.count)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for trial in pool.map(Trial.run, trials):
            if trial.failure:
                print(f"FAILED {bench.folder / trial.config}: {trial.failure}", flush=True)

    refusals = Counter(refusal for trial in trials for refusal in trial.refusals)
    for refusal, count in refusals.most_common() if arguments.refusals else []:
        print(f"{count:5} {refusal}")
    parts = every_part(bench.catalogue)
    unused = parts.difference(*(trial.parts for trial in trials))
    failures = sum(bool(trial.failure) for trial in trials)
    print(
        f"{len(trials) - failures} of {len(trials)} jobs passed, with {len(parts - unused)} of {len(parts)} parts; "
        f"{refusals.total()} other combinations were refused by plan. The largest growth beyond a budget and what plan "
        f"listed was {max(trial.excess_bytes for trial in trials) / MIB:.1f} MiB."
    )
    if failures:
        sys.exit(f"The failed jobs and their data are in {bench.folder}.")
    shutil.rmtree(bench.folder)
    if unused and len(trials) >= ENOUGH_FOR_EVERY_PART:
        sys.exit("No job ran with " + ", ".join(" ".join(part) for part in sorted(unused)) + ".")


main()
