"""Takes one job through plan, train, resume, evaluate and predict."""

import json
import random
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from sweep_check.catalogue import Catalogue, Setting
from sweep_check.jobs import Job, draw_job
from sweep_check.watch import MIB, Outcome, watch

SLACK_BYTES = 32 * MIB
MOST_DRAWS = 200
BAD_INPUT, DOES_NOT_FIT = 2, 3


@dataclass(frozen=True)
class Bench:
    folder: Path
    programs: dict[str, str]  # by device
    idle_bytes: dict[str, int]
    catalogue: Catalogue


class Failure(Exception):
    pass


@dataclass
class Trial:
    bench: Bench
    number: int
    seed: int
    parts: set[tuple[str, str]] = field(default_factory=set)
    refusals: list[str] = field(default_factory=list)
    excess_bytes: int = -SLACK_BYTES  # the most that a process grew by, beyond its budget and what the plan listed
    failure: str = ""

    @property
    def config(self) -> str:
        return f"job-{self.number}.yaml"

    def run(self) -> "Trial":
        try:
            job, plan = self.find_job()
            self.go_through(job, plan)
            self.parts = job.parts()
            shutil.rmtree(self.bench.folder / f"run-{self.number}")
        except Failure as failure:
            self.failure = str(failure)
        return self

    def call(self, job: Job, *words: str) -> Outcome:
        return watch([self.bench.programs[job.choices["device"]], *words], self.bench.folder)

    def plan(self, job: Job) -> Outcome:
        config: Setting = job.config | {"data": dict(job.config["data"]), "output": f"run-{self.number}"}
        for key, part in job.extras.items():
            section, _, name = key.rpartition(".")
            (config[section] if section else config)[name] = part
        (self.bench.folder / self.config).write_text(json.dumps(config))
        return self.call(job, "plan", self.config, "--json", "memory.budget=2GiB")

    def find_job(self) -> tuple[Job, Outcome]:
        """The task stays, so that those which refuse much are not run less."""
        chance = random.Random(f"{self.seed} {self.number}")
        task = self.bench.catalogue.draw("task", chance)
        job = draw_job(self.bench.catalogue, task, chance)
        for _ in range(MOST_DRAWS):
            outcome = self.plan(job)
            if outcome.status == 0:
                return job, outcome
            if outcome.status not in (BAD_INPUT, DOES_NOT_FIT):
                raise Failure(f"plan ended with status {outcome.status}: {outcome.err}")
            message = outcome.err[outcome.err.rfind("error:") :]
            self.refusals.append(message.strip())
            kept = {key: part for key, part in job.extras.items() if key not in message and part["type"] not in message}
            job = (
                Job(job.config, job.choices, kept)
                if kept != job.extras
                else draw_job(self.bench.catalogue, task, chance)
            )
        raise Failure(f"no job with the task {task['type']} was accepted. The last refusal: {self.refusals[-1]}")

    def go_through(self, job: Job, roomy: Outcome) -> None:
        budget = json.loads(roomy.out)["min_budget_bytes"]
        run, setting = f"run-{self.number}", f"memory.budget={budget}"
        outcomes = []

        def step(*words: str) -> Outcome:
            outcome = self.call(job, *words)
            if words[0] == "predict" and outcome.status == BAD_INPUT and "--embeddings" in outcome.err:
                outcome = self.call(job, *words, "--embeddings")
            if outcome.status != 0:
                raise Failure(f"`{' '.join(words)}` ended with status {outcome.status}: {outcome.err[-1500:]}")
            outcomes.append((words, outcome))
            return outcome

        outside = json.loads(step("plan", self.config, "--json", setting).out)["outside_bytes"]
        step("train", self.config, setting, "train.epochs=1")
        summary = json.loads(step("train", self.config, setting, "--resume").out)
        step("evaluate", run)
        step("predict", run, job.config["data"]["path"], "-o", f"{run}/predictions.csv")

        epochs = (self.bench.folder / run / "metrics.jsonl").read_text().splitlines()
        if len(epochs) != 2 or summary["peak_bytes"] > budget:
            raise Failure(f"the run has {len(epochs)} epochs, and took {summary['peak_bytes']} of {budget} bytes")
        words, largest = max(outcomes, key=lambda pair: pair[1].peak_bytes)
        growth = largest.peak_bytes - self.bench.idle_bytes[job.choices["device"]]
        self.excess_bytes = growth - budget - outside
        if self.excess_bytes > SLACK_BYTES:
            raise Failure(
                f"`{' '.join(words)}` grew by {growth / MIB:.1f} MiB, with a budget of {budget / MIB:.1f} MiB "
                f"and {outside / MIB:.0f} MiB outside it"
            )
