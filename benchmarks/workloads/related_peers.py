"""PyG on DBLP, and RelBench's model on Formula 1. Each prints the seconds of its training epochs, as JSON.

usage: related_peers.py dblp DBLP.zip sage|hgt
       related_peers.py f1 F1_DIR QUESTIONS.csv

The second needs relbench, pytorch-frame and pyg-lib.
"""

import json
import sys
import time
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch_geometric.nn as gnn
from torch import Tensor, nn
from torch_geometric.data import HeteroData


def timed(epoch: Callable[[], None], epochs: int) -> list[float]:
    seconds = []
    for _ in range(epochs):
        start = time.perf_counter()
        epoch()
        seconds.append(time.perf_counter() - start)
    return seconds


def read_dblp(path: str) -> HeteroData:
    data = HeteroData()
    with zipfile.ZipFile(path) as files:
        nodes = [line.split("\t") for line in files.read("node.dat").decode().splitlines()]
        links = torch.as_tensor(np.loadtxt(files.open("link.dat"), usecols=(0, 1, 2), dtype=np.int64))
        labels = np.loadtxt(files.open("label.dat"), delimiter="\t", usecols=(0, 3), dtype=np.int64, comments=None)
    types = torch.tensor([int(node[2]) for node in nodes])
    rows = torch.arange(len(nodes)) - torch.searchsorted(types, types)
    for own in types.unique().tolist():
        features = [np.array(node[3].split(","), np.float32) for node in nodes if node[2] == str(own) and node[3:]]
        data[f"t{own}"].x = torch.as_tensor(np.stack(features)) if features else torch.eye(int((types == own).sum()))
    for relation in links[:, 2].unique().tolist():
        ends = links[links[:, 2] == relation, :2].T
        source, target = types[ends[:, 0]].tolist()
        data[f"t{source}", f"r{relation}", f"t{target}"].edge_index = rows[ends]
    data["t0"].labelled, data["t0"].y = torch.as_tensor(labels[: len(labels) * 4 // 5].T)
    return data


class TwoSages(nn.Module):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = gnn.SAGEConv(64, 64), gnn.SAGEConv(64, 64)

    def forward(self, x: Tensor, edge_index: Tensor) -> Any:
        return self.second(self.first(x, edge_index).relu(), edge_index).relu()


def dblp(path: str, layer: str) -> list[float]:
    """A linear map of each type to 64, two layers with ReLU, and a linear head."""
    data = read_dblp(path)
    inputs = nn.ModuleDict({name: nn.Linear(x.size(1), 64) for name, x in data.x_dict.items()})
    sages = gnn.to_hetero(TwoSages(), data.metadata())
    hgts = nn.ModuleList(gnn.HGTConv(64, 64, data.metadata(), heads=4) for _ in range(2))
    head = nn.Linear(64, 4)
    model = nn.ModuleList([inputs, sages if layer == "sage" else hgts, head])
    optimizer = torch.optim.Adam(model.parameters(), 0.01, fused=True)

    def epoch() -> None:
        optimizer.zero_grad()
        x = {name: inputs[name](own) for name, own in data.x_dict.items()}
        if layer == "sage":
            x = sages(x, data.edge_index_dict)
        for hgt in hgts if layer == "hgt" else ():
            x = {name: own.relu() for name, own in hgt(x, data.edge_index_dict).items()}
        nn.functional.cross_entropy(head(x["t0"])[data["t0"].labelled], data["t0"].y).backward()
        optimizer.step()

    return timed(epoch, 12)


def read_f1(folder: Path) -> Any:
    """The nine tables of rel-f1, with their numbers and categories and no text."""
    from relbench.base import Database, Table

    keys = {"circuits": "circuitId", "constructors": "constructorId", "drivers": "driverId", "races": "raceId"}
    keys |= {"results": "resultId", "qualifying": "qualifyId", "driver_standings": "driverStandingsId"}
    keys |= {"constructor_results": "constructorResultsId", "constructor_standings": "constructorStandingsId"}
    frames = {name: pd.read_csv(folder / f"{name}.csv.gz", na_values="\\N") for name in keys}
    dates = pd.to_datetime(frames["races"].set_index("raceId").date)
    tables = {}
    for name, frame in frames.items():
        frame = frame[[own for own in frame if frame[own].dtype.kind in "if" or own in ("country", "nationality")]]
        frame = frame.assign(date=frame.raceId.map(dates)) if "raceId" in frame else frame
        links = {key: other for other, key in keys.items() if other != name and key in frame}
        tables[name] = Table(frame, links, keys[name], "date" if "date" in frame else None)
    return Database(tables)


def f1(folder: str, questions: str) -> list[float]:
    """The settings of RelBench's example for node tasks: two layers of 128 with sums, 128 and 64 neighbours."""
    from relbench.modeling.graph import make_pkey_fkey_graph
    from relbench.modeling.nn import HeteroEncoder, HeteroGraphSAGE, HeteroTemporalEncoder
    from relbench.modeling.utils import get_stype_proposal
    from torch_frame import stype
    from torch_geometric.loader import NeighborLoader

    database = read_f1(Path(folder))
    rows = pd.Index(database.table_dict["drivers"].df.driverId)
    database.reindex_pkeys_and_fkeys()
    kinds = {
        table: {column: stype.categorical if kind == stype.text_embedded else kind for column, kind in own.items()}
        for table, own in get_stype_proposal(database).items()
    }
    data, statistics = make_pkey_fkey_graph(database, kinds)
    asked = pd.read_csv(questions, parse_dates=["date"]).query("split == 'train'")
    labels = torch.tensor(asked.iloc[:, 2].to_numpy(), dtype=torch.float32)
    loader = NeighborLoader(
        data,
        [128, 64],
        input_nodes=("drivers", torch.tensor(rows.get_indexer(asked.driverId))),
        input_time=torch.tensor(asked.date.to_numpy().astype("datetime64[s]").astype(np.int64)),
        time_attr="time",
        batch_size=512,
        shuffle=True,
    )
    encoder = HeteroEncoder(128, {name: data[name].tf.col_names_dict for name in data.node_types}, statistics)
    ages = HeteroTemporalEncoder([name for name in data.node_types if "time" in data[name]], 128)
    sage, head = HeteroGraphSAGE(data.node_types, data.edge_types, 128, "sum", 2), nn.Linear(128, 1)
    optimizer = torch.optim.Adam(nn.ModuleList([encoder, ages, sage, head]).parameters(), 0.005)

    def epoch() -> None:
        for batch in loader:
            optimizer.zero_grad()
            seeds = batch["drivers"]
            x = encoder(batch.tf_dict)
            for name, age in ages(seeds.seed_time, batch.time_dict, batch.batch_dict).items():
                x[name] = x[name] + age
            outputs = head(sage(x, batch.edge_index_dict)["drivers"][: len(seeds.seed_time)]).flatten()
            nn.functional.binary_cross_entropy_with_logits(outputs, labels[seeds.input_id]).backward()
            optimizer.step()

    return timed(epoch, 2)


if __name__ == "__main__":
    print(json.dumps(dblp(*sys.argv[2:]) if sys.argv[1] == "dblp" else f1(*sys.argv[2:])))
