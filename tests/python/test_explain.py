"""Explanations add up, and find what was planted."""

import json
from pathlib import Path

import numpy as np
import pytest
from jobs import command, molecules, node_job, people, with_motifs
from sklearn.metrics import roc_auc_score

import graphfit as gf

pytestmark = [pytest.mark.usefixtures("as_a_user"), pytest.mark.filterwarnings("ignore::UserWarning")]


def assert_adds_up(why):
    """Where the parts all but cancel, the change is smaller than the error of the integral."""
    change, noise = why.value - why.baseline, 1e-3 * why.nodes.attribution.abs().sum()
    assert why.features.attribution.sum() + why.edges.attribution.sum() == pytest.approx(change, rel=0.02, abs=noise)


def logit(chance):
    return np.log(chance / (1 - chance))


def test_a_planted_motif_is_found():
    model = {"layers": [{"type": "gin", "width": 32, "repeat": 3}]}
    job = {"task": "graph_classification", "model": model, "train": {"epochs": 100, "monitor": "val_loss"}}
    job["optimizer"] = {"type": "adam", "lr": 0.003}
    run = gf.train(job, data=gf.Dataset.from_networkx([graph for graph, _ in with_motifs(400)]))
    assert run.summary["test_accuracy"] > 0.95
    new = with_motifs(40, seed=1)
    data, scores = gf.Dataset.from_networkx([graph for graph, _ in new]), []
    for number in range(1, 40, 2):
        why = run.explain(data, id=number, output="house")
        assert_adds_up(why)
        ends = why.edges[["source", "target"]].astype(int)
        both_ways = why.edges.attribution.groupby([ends.min(axis=1), ends.max(axis=1)]).sum()
        scores.append(roc_auc_score([pair in new[number][1] for pair in both_ways.index], both_ways))
    assert np.mean(scores) >= 0.9


@pytest.mark.parametrize(
    "layer", ["gcn", "sage", "gat", "gatv2", "gin", "transformer", "appnp", "gcnii", "cheb", "pna", "gps"]
)
def test_a_nodes_explanation_is_of_its_prediction(layer):
    job = node_job(layer)
    job["model"] |= {"norm": "batch", "residual": True, "dropout": 0.1}
    if layer in ("appnp", "gcnii", "gps"):
        job["model"]["layers"].insert(0, {"type": "linear", "width": 8})
    run = gf.train(job, data=gf.Dataset.from_frames(*people()))
    why = run.explain(id=130, output="stays")
    assert why.value == pytest.approx(logit(run.predict().set_index("id").p_stays["130"]), abs=1e-4)
    assert_adds_up(why)
    assert why.nodes.attribution.sum() == pytest.approx(why.features.attribution.sum() + why.edges.attribution.sum())


def test_the_column_that_sets_the_label_matters_most():
    data = gf.Dataset.from_frames(*people(600))
    run = gf.train(node_job(epochs=80, optimizer={"type": "adam", "lr": 0.02}), data=data, output="run")
    page = Path("run/report.html").read_text().partition("The columns that matter most")[2]
    assert page.index("income") < page.index("noise")
    data.save("saved")
    printed = json.loads(command("explain", "run", "saved", "--id", 100, "--json", "-o", "why.html"))
    assert printed["features"] == run.explain(id=100).features.to_dict("records")
    assert "<svg" in Path("why.html").read_text()
    with pytest.raises(gf.InputError, match='has no node "5"'):
        run.explain(id=5)


def test_a_molecule_with_embeddings_edge_features_and_a_column_of_its_own():
    frame = molecules().assign(
        mass=lambda own: own.smiles.str.len() / 10, CMPD_CHEMBLID=lambda own: "<" + own.CMPD_CHEMBLID
    )
    model = {"layers": [{"type": "gine", "width": 16, "repeat": 2}], "embedding": 16, "edge_embedding": 16}
    run = gf.train(
        {"task": "graph_regression", "model": model, "train": {"epochs": 5}},
        data=gf.Dataset.from_smiles(frame),
        target="exp",
    )
    why = run.explain(id="<M17")
    assert why.value == pytest.approx(run.predict().prediction[17], abs=1e-4) and "<M17" not in why._repr_html_()
    assert {"mass", "element"} <= set(why.features.feature)
    assert_adds_up(why)
