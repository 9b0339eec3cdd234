"""Related tables from DataFrames and from HeteroData."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from jobs import command, losses
from torch_geometric.data import HeteroData

import graphfit as gf

pytestmark = [pytest.mark.usefixtures("as_a_user"), pytest.mark.filterwarnings("ignore::UserWarning")]

EXAMPLES = {"table": "customers", "file": "churn", "id": "customer_id", "time": "asked_on"}
JOB = {
    "device": "cpu",
    "task": "node_classification",
    "data": {"target": "is_gone"},
    "model": {"layers": [{"type": "sage", "width": 16, "repeat": 2}]},
    "sampler": {"type": "neighbor", "fanout": 4, "pick": "latest"},
    "batch": {"size": 64},
    "train": {"epochs": 8},
}


def shop():
    """A customer is gone if their last order was returned."""
    rng = np.random.default_rng(0)
    orders = pd.DataFrame({"order_id": range(1200), "customer_id": np.tile(np.arange(60), 20)})
    orders["placed_on"] = pd.Timestamp("2024-01-01") + pd.to_timedelta(orders.order_id // 60 * 7, unit="D")
    orders["returned"] = rng.integers(0, 2, 1200)
    churn = orders[["customer_id"]].assign(asked_on=orders.placed_on + pd.Timedelta(days=1), is_gone=orders.returned)
    return {
        "customers": pd.DataFrame({"customer_id": range(60), "age": rng.integers(18, 80, 60)}),
        "orders": orders,
        "churn": churn,
    }


def test_frames_find_their_links_and_train_as_their_files_do():
    frames = shop()
    data = gf.Dataset.from_tables(frames, examples=EXAMPLES)
    assert "customer_id --> customers" in data.inspect()
    assert repr(data) == "Dataset(1200 questions, tables customers, orders)"
    run = gf.train(JOB, data=data)
    assert run.summary["test_accuracy"] > 0.9
    assert losses(
        gf.train(
            JOB,
            data=gf.Dataset.from_tables({name: pl.from_pandas(own) for name, own in frames.items()}, examples=EXAMPLES),
        )
    ) == losses(run)

    Path("shop").mkdir()
    frames["orders"].to_parquet("shop/orders.parquet")
    for name in ("customers", "churn"):
        frames[name].to_csv(f"shop/{name}.csv", index=False)
    section = {"path": "shop", "tables": run.config["data"]["tables"], "examples": EXAMPLES, "target": "is_gone"}
    Path("job.yaml").write_text(json.dumps(JOB | {"data": section}))
    command("train", "job.yaml", "output=by-command")
    assert losses(gf.load("by-command")) == losses(run)
    assert losses(gf.train(JOB, data=gf.Dataset("shop", examples=EXAMPLES))) == losses(run)


def test_a_run_predicts_at_a_time_from_tables_without_questions():
    frames = shop()
    run = gf.train(data=gf.Dataset.from_tables(frames), target="is_gone", overrides={"train.epochs": 1})
    assert run.config["data"]["examples"] == EXAMPLES
    listed = run.predict().query("time == '2024-03-05'")
    del frames["churn"]
    asked = run.predict(gf.Dataset.from_tables(frames), at=datetime.date(2024, 3, 5))
    assert list(asked.customer_id) == [str(own) for own in range(60)]
    np.testing.assert_allclose(asked.p_1, listed.p_1, atol=1e-6)
    with pytest.raises(gf.InputError, match="related tables"):
        run.explain(id=3)


def test_what_is_no_dictionary_of_tables_is_refused():
    with pytest.raises(gf.InputError, match="dictionary of tables"):
        gf.Dataset.from_tables(shop()["orders"])
    with pytest.raises(gf.InputError, match='no table "order"'):
        gf.Dataset.from_tables(shop(), tables={"order": {"key": "order_id"}, "customers": {"key": "customer_id"}})


def papers():
    """A paper's class is its venue's, which has no features."""
    data = HeteroData()
    data["paper"].x = torch.randn(200, 5)
    data["paper"].y = torch.arange(200) % 8 % 2
    data["paper"].train_mask, data["paper"].test_mask = torch.arange(200) < 120, torch.arange(200) >= 150
    data["venue"].num_nodes = 8
    data["venue", "prints", "paper"].edge_index = torch.stack([torch.arange(200) % 8, torch.arange(200)])
    return data


def test_hetero_data_trains_with_a_layer_written_in_python():
    class Summing(gf.NodeLayer):
        def __init__(self, width_in, width_out):
            super().__init__()
            self.linear = torch.nn.Linear(width_in, width_out)

        def forward(self, graph, x):
            return self.linear(gf.ops.spmm(graph, x))

    gf.register("summing_by_relation", Summing)
    job = {"device": "cpu", "task": "node_classification", "train": {"epochs": 40}}
    run = gf.train(
        job | {"model": {"layers": [{"type": "summing_by_relation", "width": 8}]}}, data=gf.Dataset.from_pyg(papers())
    )
    assert run.summary["test_accuracy"] == 1


def test_the_times_of_hetero_data_hide_later_edges():
    def accuracy(printed_at):
        data = papers()
        data["paper"].time = torch.arange(200) + 10
        data["venue", "prints", "paper"].time = data["paper"].time + printed_at
        job = JOB | {"data": {}, "model": {"layers": [{"type": "hgt", "width": 8}]}, "train": {"epochs": 30}}
        return gf.train(job, data=gf.Dataset.from_pyg(data)).summary["test_accuracy"]

    assert accuracy(-1) == 1
    assert accuracy(0) < 0.75
