"""Related tables: speed beside PyG and RelBench, and ten million rows.

build/python benchmarks/related.py build/graphfit dblp DATA_DIR
build/python benchmarks/related.py build/graphfit f1 DATA_DIR PYTHON_WITH_RELBENCH
build/python benchmarks/related.py build/graphfit scale EMPTY_DIR
"""

import json
import shutil
import statistics
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from measure import train, watch

ROOT = Path(__file__).resolve().parent.parent


def compare(name: str, ours: list[dict[str, float]], python: str, *arguments: str) -> None:
    """Each side's first epoch is left out."""
    script = ROOT / "benchmarks/workloads/related_peers.py"
    own_packages = [] if python == sys.executable else ["-E"]  # another Python must not see this one's PYTHONPATH
    peer = subprocess.run(
        [python, *own_packages, str(script), *arguments], stdout=subprocess.PIPE, text=True, check=True
    )
    own = statistics.median(epoch["train_seconds"] for epoch in ours[1:])
    theirs = statistics.median(json.loads(peer.stdout.splitlines()[-1])[1:])
    print(f"{name}: {own:.3f} s an epoch, and the peer {theirs:.3f} s: {theirs / own:.1f}x", flush=True)


def dblp(program: str, data: Path) -> None:
    path = str(data / "related/DBLP.zip")
    for layer, options in (("sage", ""), ("hgt", ", heads: 4")):
        model = f"model={{layers: [{{type: {layer}, width: 64, repeat: 2{options}}}]}}"
        settings = [f"data={{path: '{path}'}}", model, "seed=0", "optimizer=adam", "train={epochs: 12}"]
        compare(layer, train(program, ROOT / "configs/dblp.yaml", *settings)[0], sys.executable, "dblp", path, layer)


def f1(program: str, data: Path, python: str) -> None:
    folder, questions = str(data / "related/f1"), str(data / "related/f1-questions/driver-dnf.csv.gz")
    settings = [f"data.path={folder}", f"data.examples.file={questions}", "seed=0", "train={epochs: 3}"]
    settings += [
        "model={layers: [{type: sage, width: 128, repeat: 2, reduce: sum}], norm: layer}",
        "memory.budget=auto",
    ]
    settings += ["sampler={type: neighbor, fanout: [128, 64]}", "batch={size: 512}"]
    compare("f1", train(program, ROOT / "configs/f1_dnf.yaml", *settings)[0], python, "f1", folder, questions)


SHOP = """
data:
  path: tables
  tables:
    customers: {key: id}
    products: {key: id}
    orders: {key: id, links: {customer: customers}, time: at}
    items: {links: {order: orders, product: products}, time: {from: order}}
    reviews: {links: {customer: customers, product: products}, time: at}
  examples: {table: customers, file: asked.csv, id: customer, time: at}
task: node_classification
model: {layers: [{type: sage, width: 64, repeat: 2}], norm: layer}
sampler: {type: neighbor, fanout: 16, pick: latest}
batch: {size: 512}
memory: {budget: 1GiB}
train: {epochs: 2}
"""


def write_shop(folder: Path, rows: int) -> None:
    """Each table grows with the rows, so a customer's past is as long at any size. There are 100,000 questions."""
    rng = np.random.default_rng(0)
    customers, products, orders, items, reviews = (rows * share // 100 for share in (3, 1, 26, 50, 20))

    def write(name: str, count: int, **columns: np.ndarray) -> None:
        numbers = {own: rng.normal(size=count).round(3) for own in ("a", "b", "c") if name != "asked"}
        kinds = {} if name == "asked" else {"kind": rng.choice(list("stuvwxyz"), count)}
        pd.DataFrame(columns | numbers | kinds).to_csv(folder / f"{name}.csv", index=False)

    def times(count: int) -> np.ndarray:
        return np.datetime64("2020-01-01") + rng.integers(0, 10**8, count).astype("timedelta64[s]")

    folder.mkdir()
    write("customers", customers, id=np.arange(customers))
    write("products", products, id=np.arange(products))
    write("orders", orders, id=np.arange(orders), customer=rng.integers(0, customers, orders), at=times(orders))
    write("items", items, order=rng.integers(0, orders, items), product=rng.integers(0, products, items))
    reviewed = {"customer": rng.integers(0, customers, reviews), "product": rng.integers(0, products, reviews)}
    write("reviews", reviews, **reviewed, at=times(reviews))
    asked = 100_000
    write("asked", asked, customer=rng.integers(0, customers, asked), at=times(asked), label=rng.integers(0, 2, asked))


def scale(program: str, folder: Path) -> None:
    config = folder / "shop.yaml"
    config.write_text(SHOP)

    def report(name: str, *overrides: str) -> None:
        epochs, outside = train(program, config, *overrides)
        step, peak = 1000 * epochs[-1]["train_seconds"] / epochs[-1]["steps"], epochs[-1]["peak_bytes"] / 2**20
        print(f"{name}: {step:.1f} ms a step, peak {peak:.0f} MiB; the run took {outside}", flush=True)

    for rows in (1_000_000, 10_000_000):
        write_shop(folder / "tables", rows)
        report(f"{rows} rows")
        print(f"converted in {watch([program, 'convert', str(config), str(folder / 'converted')])}")
        report("from there in 64 MiB", f"data.path={folder}/converted", "memory.budget=64MiB")
        for own in ("tables", "converted"):
            shutil.rmtree(folder / own)


if __name__ == "__main__":
    match sys.argv[1:]:
        case [program, "dblp", folder]:
            dblp(program, Path(folder).resolve())
        case [program, "f1", folder, python]:
            f1(program, Path(folder).resolve(), python)
        case [program, "scale", folder]:
            scale(program, Path(folder).resolve())
        case _:
            sys.exit(__doc__)
