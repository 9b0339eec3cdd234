"""The same data gives the same run, from files and from each library."""

import datetime
import decimal
import json
import zipfile
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.sparse
import torch
from jobs import command, losses, molecules, node_job, people
from torch_geometric.data import Data

import graphfit as gf

pytestmark = [pytest.mark.usefixtures("as_a_user"), pytest.mark.filterwarnings("ignore::UserWarning")]


def as_csv(nodes, edges, folder="csv"):
    Path(folder).mkdir()
    nodes.to_csv(f"{folder}/nodes.csv", index=False)
    edges.to_csv(f"{folder}/edges.csv", index=False)
    return folder


def losses_by_command(data, *overrides, job=None):
    Path("job.yaml").write_text(json.dumps(job or node_job("gcn")))
    command("train", "job.yaml", f"data.path={data}", "output=by-command", "--overwrite", *overrides)
    return losses(gf.load("by-command"))


@pytest.mark.parametrize("ids", [lambda own: own, lambda own: "n" + own.astype(str), lambda own: own * 10**12])
def test_csv_parquet_pandas_polars_and_arrow_give_the_same_losses(ids):
    nodes, edges = people()
    nodes.id, edges.source, edges.target = ids(nodes.id), ids(edges.source), ids(edges.target)
    expected = losses_by_command(as_csv(nodes, edges))
    Path("parquet").mkdir()
    nodes.to_parquet("parquet/nodes.parquet")
    edges.to_parquet("parquet/edges.parquet")
    assert losses_by_command("parquet") == expected
    tables = [(nodes, edges), (nodes.set_index("id"), edges), (pl.from_pandas(nodes), pl.from_pandas(edges))]
    tables.append([pa.concat_tables([own[:7], own[7:]]) for own in map(pa.Table.from_pandas, (nodes, edges))])
    for data in ["parquet", gf.Dataset("csv"), *(gf.Dataset.from_frames(*own) for own in tables)]:
        assert losses(gf.train(node_job("gcn"), data=data)) == expected


def test_part_files_partitions_archives_and_a_stray_file():
    nodes, edges = people()
    nodes = nodes.sort_values("team")[["id", "income", "noise", "label", "team"]]
    expected = losses_by_command(as_csv(nodes, edges))
    Path("parts/edges").mkdir(parents=True)
    nodes.to_parquet("parts/nodes.parquet", partition_cols=["team"], index=False)
    for number, first in enumerate(range(0, len(edges), 50)):
        edges[first : first + 50].to_parquet(f"parts/edges/part.{number}.parquet")
    Path("parts/edges/_SUCCESS").touch()
    assert losses_by_command("parts") == expected

    with zipfile.ZipFile("both.zip", "w") as archive:
        archive.writestr("nodes.csv", nodes.to_csv(index=False))
        archive.writestr("Edges.PARQUET", edges.to_parquet())
    assert losses_by_command("both.zip") == expected
    edges[:3].to_parquet("csv/edges.parquet")
    edges[:3].to_parquet("csv/other.parquet")
    assert losses_by_command("csv") == expected
    assert json.loads(command("inspect", "parts/edges", "data.edges={source: source}", "--json"))["edges"] == len(edges)


def columns_of(folder):
    """As they are stored in a converted dataset."""
    found = {}
    for number, column in enumerate(json.loads(Path(folder, "graphfit.json").read_text())["columns"]):
        values = np.load(next(Path(folder).glob(f"*[!0-9]{number}.npy")))
        names = [*column["categories"], None]
        cells = (
            [names[code] for code in values] if values.ndim == 1 else np.where(np.isnan(values), None, values).tolist()
        )
        found[column["name"]] = column["type"], cells
    return found


@pytest.mark.parametrize("route", ["arrow", "polars", "parquet"])
def test_each_type_means_what_it_says(route):
    moment = datetime.datetime(1969, 12, 31, 23, 59, 58, 250000)
    table = pa.table(
        {
            "small": pa.array([0, -3, None, 7], pa.int8()),
            "price": pa.array([None, decimal.Decimal("-12.05"), None, decimal.Decimal("0.10")], pa.decimal128(9, 2)),
            "zip": ["x", "01234", None, "99"],
            "grade": pa.array(["a", "2", None, "10"]).dictionary_encode(),
            "flag": [True, True, None, False],
            "vector": [[0.0, 0], [1.5, None], None, [3, 4]],
            "series": [[0], [1, 2, 3], None, [4]],
            "tags": [[], ["a very long tag indeed", "b"], None, ["b"]],
            "seen": pa.array([None, moment, None, datetime.datetime(2024, 2, 29)], pa.timestamp("us")),
            "born": [None, datetime.date(1999, 1, 2), None, datetime.date(2000, 3, 4)],
            "wait": [None, datetime.timedelta(seconds=90), None, datetime.timedelta(days=1)],
            "nested": [{"a": 1}] * 4,
        }
    )[1:]
    if route == "parquet":
        pq.write_table(table, "table.parquet")
        command("convert", "table.parquet", "saved")
    else:
        with pytest.warns(UserWarning, match='"nested" is not read'):
            gf.Dataset.from_frames(table if route == "arrow" else pl.from_arrow(table)).save("saved")
    assert columns_of("saved") == {
        "small": ("numeric", [[-3], [None], [7]]),
        "price": ("numeric", [[-12.05], [None], [0.1]]),
        "zip": ("categorical", ["01234", None, "99"]),
        "grade": ("categorical", ["2", None, "10"]),
        "flag": ("categorical", ["true", None, "false"]),
        "vector": ("numeric", [[1.5, None], [None, None], [3, 4]]),
        "series": ("series", ["[1, 2, 3]", None, "[4]"]),
        "tags": ("categorical", ["a very long tag indeed b", None, "b"]),
        "seen": ("time", ["1969-12-31 23:59:58.250000", None, "2024-02-29 00:00:00"]),
        "born": ("time", ["1999-01-02", None, "2000-03-04"]),
        "wait": ("numeric", [[90], [None], [86400]]),
    }


def test_a_parquet_file_that_is_cut_short():
    Path("nodes.parquet").write_bytes(people()[0].to_parquet()[:-20])
    with pytest.raises(gf.InputError, match="nodes.parquet: is no whole Parquet file"):
        gf.Dataset("nodes.parquet")


def test_faults_name_their_row_and_can_be_repaired():
    nodes, edges = people()
    edges.loc[5, "target"] = 7
    with pytest.raises(gf.InputError, match=r'edges\[5\]: the edge \d+ > 7 names the node "7"'):
        gf.Dataset.from_frames(nodes, edges)
    with pytest.warns(UserWarning, match="dropping 1 edge") as caught:
        data = gf.Dataset.from_frames(nodes, edges, repair={"unknown_nodes": "drop"})
    assert caught[0].filename == __file__ and repr(data) == f"Dataset(200 nodes, {len(edges) - 1} edges)"
    with pytest.raises(gf.InputError, match='has no column "id", but person'):
        gf.Dataset.from_frames(nodes.rename(columns={"id": "person"}), edges)
    with pytest.raises(gf.InputError, match="(?s)column team.*one type"):
        gf.Dataset.from_frames(nodes.assign(team=[1, "a"] * 100))


def test_a_config_says_how_frames_are_read():
    nodes, edges = people()
    section = {
        "missing": {"team": ["red"], "income": [float(nodes.income[0])]},
        "exclude": ["noise"],
        "undirected": True,
    }
    expected = losses_by_command(as_csv(nodes, edges), job=node_job(data=section))
    renamed = nodes.rename(columns={"id": "who"}), edges.rename(columns={"source": "a", "target": "b"})
    data = gf.Dataset.from_frames(*renamed, id="who", source="a", target="b")
    assert losses(gf.train(node_job(data=section), data=data)) == expected != losses(gf.train(node_job(), data=data))


def test_pyg_networkx_and_scipy_give_the_same_losses():
    x, y = torch.randn(60, 4), torch.randint(3, (60,))
    graph = nx.gnm_random_graph(60, 200, seed=0)
    matrix = nx.to_scipy_sparse_array(graph)
    nx.set_node_attributes(graph, {node: {"x": x[node].numpy(), "label": int(y[node])} for node in graph})
    datasets = [
        gf.Dataset.from_pyg(Data(x=x, y=y, edge_index=torch.tensor(np.array(matrix.nonzero())).long())),
        gf.Dataset.from_networkx(graph),
        gf.Dataset.from_scipy(matrix, scipy.sparse.csr_array(x.numpy()), y.numpy()),
    ]
    first, *others = (losses(gf.train(node_job("gcn"), data=data)) for data in datasets)
    assert others == [first, first]
    datasets[0].save("saved")
    assert losses_by_command("saved") == first


def test_pygs_collections_masks_and_codes():
    def graph(nodes):
        edges = torch.randint(nodes, (2, nodes))
        return Data(
            x=torch.randint(3, (nodes, 2)), edge_index=edges, edge_attr=torch.randn(nodes, 2), y=torch.randn(1, 1)
        )

    graphs = [graph(3), graph(1), graph(4)]
    gf.Dataset.from_pyg(graphs).save("many")
    columns = columns_of("many")
    assert columns["x_1"] == ("categorical", [str(int(code)) for own in graphs for code in own.x[:, 1]])
    assert columns["label"] == ("numeric", [own.y[0].tolist() for own in graphs]) and len(columns["edge_attr"][1]) == 8
    masks = {"train_mask": torch.tensor([True, False, False]), "test_mask": torch.tensor([2])}
    gf.Dataset.from_pyg(Data(x=torch.randn(3, 2), **masks)).save("one")
    assert columns_of("one")["split"][1] == ["train", None, "test"]


def test_a_molecule_has_ogbs_features():
    gf.Dataset.from_smiles(["c1ccccc1[N+](=O)[O-]", "[Na+]"]).save("saved")
    columns = {name: cells for name, (_, cells) in columns_of("saved").items()}
    atom = [columns[name][6] for name in ("element", "degree", "charge", "hydrogens", "hybridization", "aromatic")]
    assert atom == ["6", "3", "6", "0", "1", "0"] and columns["hybridization"][-1] == "5"
    assert sorted(columns["bond"]) == ["0"] * 4 + ["1"] * 2 + ["3"] * 12


def test_a_scaffold_stays_in_one_part_and_a_bad_row_is_named():
    frame = molecules()
    gf.Dataset.from_smiles(frame).save("saved")
    parts = pd.Series(columns_of("saved")["split"][1])
    assert dict(parts.value_counts()) == {"train": 96, "val": 12, "test": 12}
    assert (parts.groupby(np.arange(120) % 10).nunique() == 1).all()
    frame.loc[[3, 9], "smiles"] = ["C1CC(", None]
    with pytest.raises(gf.InputError, match=r"row 3: 'C1CC\(' is no molecule .* 1 more.*drop"):
        gf.Dataset.from_smiles(frame)
    with pytest.warns(UserWarning, match="Dropping 2"):
        gf.Dataset.from_smiles(pl.from_pandas(frame), "SMILES", invalid="drop").save("rest")
    assert columns_of("rest")["exp"][1] == [[value] for value in frame.exp.drop([3, 9])]


def test_zones_escaped_partitions_and_parts_that_differ_in_their_blanks():
    times = pd.to_datetime(["2024-01-01 12:00", "2024-07-01 12:00"]).tz_localize("America/New_York")
    for place, count, time in zip(("New%20York", "S%C3%A3o"), ([1], [None]), times, strict=True):
        Path(f"nodes/city={place}").mkdir(parents=True)
        pd.DataFrame({"count": pd.Series(count, dtype=None if count[0] else float), "seen": [time]}).to_parquet(
            f"nodes/city={place}/data.parquet"
        )
    command("convert", "nodes", "saved")
    assert columns_of("saved") == {
        "count": ("numeric", [[1], [None]]),
        "seen": ("time", [str(time) for time in times]),
        "city": ("categorical", ["New York", "São"]),
    }
