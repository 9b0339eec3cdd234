"""A search with Optuna over one loaded dataset, which prunes weak trials after a few epochs.

usage: python examples/sweep.py DATA TARGET [TRIALS]    For example: datasets/papers field
"""

import sys
from typing import Any

import optuna

import graphfit as gf

data = gf.Dataset(sys.argv[1])


def objective(trial: Any) -> float:
    def on_epoch(scores: dict[str, Any]) -> None:
        trial.report(scores["val_accuracy"], scores["epoch"])
        if trial.should_prune():
            raise optuna.TrialPruned

    layer = {"type": trial.suggest_categorical("layer", ["gcn", "sage"]), "width": trial.suggest_int("width", 16, 128)}
    config = {
        "task": "node_classification",
        "data": {"target": sys.argv[2]},
        "model": {"layers": [layer, layer], "dropout": trial.suggest_float("dropout", 0, 0.6)},
        "optimizer": {"type": "adam", "lr": trial.suggest_float("lr", 1e-3, 1e-1, log=True)},
        "train": {"epochs": 50},
    }
    run = gf.train(
        config, data=data, output=f"runs/sweep/{trial.number}", overwrite=True, on_epoch=on_epoch, progress=False
    )
    return float(run.summary["val_accuracy"])


study = optuna.create_study(direction="maximize", pruner=optuna.pruners.MedianPruner(n_warmup_steps=10))
study.optimize(objective, n_trials=int(sys.argv[3]) if len(sys.argv) > 3 else 30)
print(study.best_params, gf.load(f"runs/sweep/{study.best_trial.number}").summary["test_accuracy"])
