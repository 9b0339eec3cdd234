"""`train`, `Run`, and parts that are written in Python."""

import gc
import io
import os
import re
import signal
import threading
import time
import traceback
from pathlib import Path

import pandas as pd
import pytest
import torch
import torch.nn.functional as F
from jobs import command, losses, molecules, node_job, people
from torch import nn

import graphfit as gf

pytestmark = [pytest.mark.usefixtures("as_a_user"), pytest.mark.filterwarnings("ignore::UserWarning")]


@pytest.fixture
def data():
    return gf.Dataset.from_frames(*people())


def test_each_side_opens_the_others_run(data):
    run = gf.train(node_job(), data=data, output="ours")
    data.save("saved")
    printed = pd.read_csv(io.StringIO(command("predict", "ours", "saved")), dtype={"id": str})
    pd.testing.assert_frame_equal(run.predict(), printed, check_dtype=False)
    command("predict", "ours", "saved", "-o", "rows.parquet")
    command("predict", "ours", "saved", "-o", "rows.parquet")  # it knows its own file
    pd.testing.assert_frame_equal(run.predict(), pd.read_parquet("rows.parquet"), check_dtype=False)
    assert run.evaluate()["test_accuracy"] == run.summary["test_accuracy"]
    with pytest.raises(gf.InputError, match="was in the memory of a program"):
        gf.load("ours").evaluate()

    command("train", "ours/config.yaml", "data.path=saved", "output=theirs")
    theirs = gf.load("theirs")
    assert losses(theirs) == losses(run) == losses(gf.train(run.config | {"output": None}, data=data))
    pd.testing.assert_frame_equal(theirs.predict(data), run.predict("saved"))
    assert theirs.embed(data).shape == (200, 9) and len(theirs.predict(data, split="test")) == 20
    assert "<iframe" in run._repr_html_() and "Learning" in run._repr_html_()


def test_a_loaded_run_reads_nothing_again(data):
    run = gf.train(node_job(), data=data)
    other = gf.Dataset.from_frames(*people(50, seed=1))
    expected = gf.load(run.path).predict(other)
    run.predict(data)
    for file in run.path.iterdir():
        file.unlink()
    pd.testing.assert_frame_equal(run.predict(other), expected)


def test_with_no_config_it_beats_the_majority_class(data):
    run = gf.train(data=gf.Dataset.from_frames(*people(600)), target="label", overrides={"train.epochs": 60})
    assert run.config["task"] == "node_classification" and run.summary["test_accuracy"] > 0.8


def test_seeds_links_and_pairs(data):
    run = gf.train(node_job(task="link_prediction", seed=[0, 1]), data=data)
    assert run.history.run.nunique() == 2
    scored = run.predict(pairs=pd.DataFrame({"source": [100, 103], "target": [106, 100]}))
    assert list(scored.id) == ["100>106", "103>100"]


def test_molecules_from_a_table_to_predictions():
    run = gf.train(data=gf.Dataset.from_smiles(molecules()), target="exp", overrides={"train.epochs": 30})
    by_table, alone = run.predict(molecules().drop(columns="exp")), run.predict(molecules().smiles[7])
    assert by_table.id[7] == "M7" and alone.prediction[0] == pytest.approx(by_table.prediction[7], abs=1e-4)
    assert (by_table.prediction - molecules().exp).abs().mean() < 0.5 * molecules().exp.std()


def test_errors_have_the_commands_words(data):
    with pytest.raises(gf.InputError, match='has no option "widht".*Did you mean "width"'):
        gf.train(node_job({"type": "sage", "widht": 3}), data=data)
    with pytest.raises(gf.DoesNotFit, match="memory.budget"):
        gf.train(node_job(memory={"budget": "20KiB"}), data=data)
    with pytest.raises(gf.InputError, match="Dataset.from_frames"):
        gf.train(node_job(), data=people()[0])
    assert not Path("runs").exists()


def test_the_programs_other_tensors_are_outside_the_budget(data):
    held = torch.ones(64 << 20, dtype=torch.uint8)
    assert gf.train(node_job(memory={"budget": "8MiB"}), data=data).summary["peak_bytes"] <= 8 << 20 < held.nbytes


@pytest.mark.parametrize("raised", [ZeroDivisionError, KeyboardInterrupt])
def test_a_callbacks_exception_or_ctrl_c_leaves_a_run_that_resumes(data, raised):
    def on_epoch(scores):
        if scores["epoch"] == 2:
            assert scores.keys() >= {"epoch", "train_loss", "val_loss", "val_accuracy", "is_best"}
            return os.kill(os.getpid(), signal.SIGINT) if raised is KeyboardInterrupt else 1 / 0

    job, seen = node_job(epochs=5, checkpoint={"epochs": 100}), []
    with pytest.raises(raised) as caught:
        gf.train(job, data=data, output="run", on_epoch=on_epoch)
    assert raised is KeyboardInterrupt or traceback.extract_tb(caught.tb)[-1].name == "on_epoch"
    assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    run = gf.train(job, data=data, output="run", resume=True, on_epoch=lambda scores: seen.append(scores["epoch"]))
    assert seen == [3, 4, 5] and losses(run) == losses(gf.train(job, data=data))


def test_other_threads_run_meanwhile_and_a_bar_shows(data, capsys):
    ticks, done = [], threading.Event()

    def tick():
        while not done.wait(0.001):
            ticks.append(time.monotonic())

    threading.Thread(target=tick).start()
    moments = []
    gf.train(
        node_job({"type": "sage", "width": 1024}, 1),
        data=data,
        progress=True,
        on_epoch=lambda _: moments.append(time.monotonic()),
    )
    end = time.monotonic()
    done.set()
    assert any(moments[0] < own < end for own in ticks) and "epoch 1.0 of 1" in capsys.readouterr().err


def test_a_hundred_runs_leave_the_memory_flat():
    def anonymous_bytes():
        gc.collect()
        return int(re.search(r"RssAnon:\s+(\d+)", Path("/proc/self/status").read_text())[1]) << 10

    nodes, edges = people(3000)
    for number in range(100):
        data = gf.Dataset.from_frames(nodes, edges)
        gf.train(node_job(epochs=1), data=data, output="run", overwrite=True).predict()
        if number == 19:
            before = anonymous_bytes()
    assert anonymous_bytes() - before < 8 << 20  # a leak of the tables alone would be 25 MiB


class EdgeConv(gf.NodeLayer):
    def __init__(self, width_in, width_out, hidden=16, reduce="mean"):
        super().__init__()
        self.mlp = nn.Sequential(nn.Linear(2 * width_in, hidden), nn.Tanh(), nn.Linear(hidden, width_out))
        self.reduce = reduce

    def forward(self, graph, x):
        source, target = gf.ops.gather_source(graph, x), gf.ops.gather_target(graph, x)
        return gf.ops.aggregate(graph, self.mlp(torch.cat([target, source - target], 1)), self.reduce)


class Centered(EdgeConv):
    def forward(self, graph, x):
        return super().forward(graph, x - x.mean(0))


def test_check_layer():
    assert gf.check_layer(EdgeConv, reduce="sum") == [] != gf.check_layer(Centered)


def test_a_python_layer_has_the_same_gradient_whole_split_and_streamed(data):
    gf.register("mine", EdgeConv)
    exact = {"train": {"epochs": 3, "precision": "float64"}, "optimizer": {"type": "sgd", "lr": 0.5}}
    of_nodes = node_job({"type": "mine", "hidden": 5}) | exact
    of_graphs = of_nodes | {
        "task": "graph_regression",
        "data": {"target": "exp"},
        "optimizer": {"type": "sgd", "lr": 1e-3},
    }
    for job, dataset in ((of_nodes, data), (of_graphs, gf.Dataset.from_smiles(molecules()))):
        whole, capped = (gf.train(job | {"batch": caps}, data=dataset) for caps in ({}, {"max_edges": 90}))
        assert losses(capped) == pytest.approx(losses(whole), rel=1e-10) and len(set(losses(whole))) == 3
        assert capped.history.max_pack_edges.max() <= 90 < whole.history.max_pack_edges.max()
    assert whole.config["model"]["layers"][0]["hidden"] == 5 and len(gf.load(whole.path).predict(dataset)) == 120


def test_a_python_layer_keeps_the_budget():
    gf.register("mine", EdgeConv)
    job = node_job({"type": "mine", "hidden": 512}, epochs=1)
    data = gf.Dataset.from_frames(*people(3000))
    free, tight = (gf.train(job | {"memory": {"budget": own}}, data=data) for own in ("auto", "16MiB"))
    assert tight.summary["peak_bytes"] <= 16 << 20 < free.summary["peak_bytes"] / 3
    assert losses(tight) == pytest.approx(losses(free), rel=1e-5)


def test_an_exception_in_a_layer_has_its_traceback_and_the_run_resumes(data):
    broken = []

    class Fragile(EdgeConv):
        def forward(self, graph, x):
            return {}["missing"] if broken else super().forward(graph, x)

    gf.register("fragile", Fragile)
    job = node_job("fragile", epochs=4, checkpoint={"epochs": 1})
    with pytest.raises(KeyError) as caught:
        gf.train(job, data=data, output="run", on_epoch=lambda scores: scores["epoch"] == 2 and broken.append(1))
    assert traceback.extract_tb(caught.tb)[-1].name == "forward"
    broken.clear()
    assert losses(gf.train(job, data=data, output="run", resume=True)) == losses(gf.train(job, data=data))


def test_a_python_loss_and_metric(data):
    class Smoothed(gf.Loss):
        def __init__(self, smoothing=0.1, reduction="none"):
            super().__init__()
            self.options = {"label_smoothing": smoothing, "reduction": reduction}

        def forward(self, outputs, targets):
            return F.cross_entropy(outputs, targets, **self.options)

    class Errors(gf.Metric):
        higher_is_better = False
        wrong = rows = 0

        def update(self, outputs, targets):
            self.wrong += (outputs.argmax(1) != targets).sum()
            self.rows += len(targets)

        def value(self):
            return self.wrong / self.rows

    gf.register("smoothed", Smoothed)
    gf.register("errors", Errors)
    run = gf.train(node_job(loss={"type": "smoothed", "smoothing": 0}, metrics=["errors", "accuracy"]), data=data)
    assert losses(run) == pytest.approx(losses(gf.train(node_job(), data=data)), rel=1e-5)
    assert run.summary["test_errors"] == pytest.approx(1 - run.summary["test_accuracy"])
    with pytest.raises(gf.InputError, match="must return its terms"):
        gf.train(node_job(loss={"type": "smoothed", "reduction": "mean"}), data=data)


def test_a_dataset_is_read_as_it_was_made_and_a_run_knows_its_own(data):
    nodes, edges = people()
    run = gf.train(node_job(), data=data, output="run")
    expected = run.predict()
    turned = edges.rename(columns={"source": "to", "target": "from"})
    other = gf.Dataset.from_frames(nodes.fillna(-999), turned, source="to", target="from", missing={"noise": [-999]})
    pd.testing.assert_frame_equal(run.predict(other), expected)
    assert gf.load("run").evaluate(other) == run.evaluate()
    assert "accuracy" in run.evaluate(gf.Dataset.from_frames(*people(seed=1)))
    again = gf.train(node_job(seed=1), data=data, output="run", overwrite=True)
    pd.testing.assert_frame_equal(run.predict(other), again.predict())
    with pytest.raises(gf.InputError, match="built-in layer"):
        gf.register("sage", EdgeConv)
