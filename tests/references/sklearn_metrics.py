"""Score the cases that tests/train/metrics_test.cpp wrote with scikit-learn, and print the scores as JSON.

usage: sklearn_metrics.py FOLDER
"""

import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file
from scipy.special import softmax
from scipy.stats import rankdata
from sklearn import metrics


def by_column(metric, targets, outputs):
    """scikit-learn has no missing targets, so each column is scored on the rows that it has."""
    known = ~np.isnan(targets)
    return np.mean([metric(targets[rows, i], outputs[rows, i]) for i, rows in enumerate(known.T)])


def classes(targets, outputs):
    chances, predicted = softmax(outputs, axis=1), outputs.argmax(1)
    is_binary = outputs.shape[1] == 2
    ranked = outputs[:, 1] - outputs[:, 0] if is_binary else chances
    of_positives = {"average": "binary" if is_binary else "macro", "zero_division": 0}
    return {
        "precision": metrics.precision_score(targets, predicted, **of_positives),
        "recall": metrics.recall_score(targets, predicted, **of_positives),
        "f1": metrics.f1_score(targets, predicted, **of_positives),
        "accuracy": metrics.accuracy_score(targets, predicted),
        "macro_f1": metrics.f1_score(targets, predicted, average="macro"),
        "macro_recall": metrics.balanced_accuracy_score(targets, predicted),
        "roc_auc": metrics.roc_auc_score(targets, ranked, multi_class="ovr"),
        "average_precision": metrics.average_precision_score(targets, ranked),
    }


def labels(targets, outputs):
    known = ~np.isnan(targets)
    return {
        "accuracy": metrics.accuracy_score(targets[known], outputs[known] > 0),
        "macro_f1": by_column(metrics.f1_score, targets, outputs > 0),
        "precision": by_column(metrics.precision_score, targets, outputs > 0),
        "macro_recall": by_column(metrics.recall_score, targets, outputs > 0),
        "roc_auc": by_column(metrics.roc_auc_score, targets, outputs),
        "average_precision": by_column(metrics.average_precision_score, targets, outputs),
    }


def links(targets, outputs):
    """scikit-learn has no Hits@K or MRR of this kind, so they come from SciPy's ranks."""
    positives, negatives = outputs[targets == 1], outputs[targets == 0]

    def ranks(method):
        return np.array([partial(rankdata, method=method)(-np.append(negatives, output))[-1] for output in positives])

    return labels(targets, outputs) | {"hits_at_50": np.mean(ranks("max") <= 50), "mrr": np.mean(1 / ranks("average"))}


def values(targets, outputs):
    return {
        "rmse": by_column(metrics.root_mean_squared_error, targets, outputs),
        "mae": by_column(metrics.mean_absolute_error, targets, outputs),
    }


if __name__ == "__main__":
    scores = {}
    for path in Path(sys.argv[1]).glob("*.case"):
        case = load_file(path)
        scores[path.stem] = globals()[path.stem.split("-")[0]](case["targets"], case["outputs"])
    print(json.dumps(scores))
