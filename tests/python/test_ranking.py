import numpy as np
import pandas as pd

import graphfit as gf

JOB = {"task": "recommendation", "model": {"embedding": 8, "layers": ["lightgcn"]}, "train": {"epochs": 30}}


def ratings():
    users = np.arange(400) % 50
    return pd.DataFrame({"user": users, "item": np.random.default_rng(0).integers(0, 15, 400) * 2 + users % 2})


def test_a_frame_of_pairs_gives_the_lists_of_its_file(tmp_path):
    frame = ratings()
    frame.to_csv(tmp_path / "ratings.csv", index=False)
    run = gf.train(JOB | {"output": str(tmp_path / "run")}, data=gf.Dataset.from_frames(edges=frame))
    lists = run.predict(top=3)
    assert list(lists) == ["id", "rank", "prediction", "score", "basis"]
    assert lists["rank"].tolist() == [1, 2, 3] * 50
    assert not set(zip(lists.id.astype(int), lists.prediction.astype(int), strict=True)) & set(
        map(tuple, frame.to_numpy())
    )
    assert (lists.id.astype(int) % 2 == lists.prediction.astype(int) % 2).mean() > 0.9
    pd.testing.assert_frame_equal(gf.load(tmp_path / "run").predict(tmp_path / "ratings.csv", top=3), lists)
    assert len(run.predict(top=1)) == 50


def test_related_frames_give_their_features(tmp_path):
    users = pd.DataFrame({"user": np.arange(52), "club": ["even", "odd"] * 26})
    tables = {
        "ratings": {"links": {"user": "users", "item": "items"}, "edge": ["user", "item"]},
        "users": {"key": "user"},
    }
    data = gf.Dataset.from_tables({"ratings": ratings(), "users": users}, tables=tables)
    lists = gf.train(JOB | {"output": str(tmp_path / "run")}, data=data).predict(top=1).set_index("id")
    assert lists.basis[["0", "50", "51"]].tolist() == ["learnt", "features", "features"]
    assert (lists.prediction[["50", "51"]].astype(int) % 2).tolist() == [0, 1]
