"""Writes a first input or two for each fuzz target, as FOLDER/TARGET/seed-N."""

import collections
import io
import pickle
import sys
from pathlib import Path

import numpy as np
import safetensors.numpy
import torch


def torch_file():
    file = io.BytesIO()
    torch.save({"a": torch.ones(2, 3).T, "b": torch.arange(4)[1:]}, file, _use_new_zipfile_serialization=False)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


GRAPHML = """<?xml version="1.0"?><graphml><key id="k" for="node" attr.name="x" attr.type="boolean">
<default>true</default>
</key><key id="y" yfiles.type="g"/><graph id="g" edgedefault="undirected"><data key="k">1</data><node id="a"><port/>
<data key="y"><y:NodeLabel>b</y:NodeLabel></data><graph><node id="b"/></graph></node>
<edge source="a" target="b" directed="true"/></graph><graph/></graphml>"""
SEEDS = {
    "csv": [
        'Title\nid,x,v,c\na,1.5,"[1, 2]",é\nb,NA,"[3]","q""\n"\nTotal,1.5,,\n\fSource,Target,Type\na,b,Undirected\n',
        "sep=;\ngraph;id;x\ng;1;1,5\nh;1;2\n\fgraph\tsource\ttarget\ng\t1\t1\n\fgraph,label\ng,a\nh,b\n",
        "Mon, 4th Mar 2024 6:30:00 pm -05:30\n1/2/03\n",
        "a:ID(P),x:int,:LABEL\n1,2,A\n\f:START_ID(P),:END_ID(Q)\n1,1.0\n",
        "1,0.5\n2,0.7\n\fuser_id,item_id\n1,2\n1,1\n",
        "id,x\na,1\n".encode("utf-16"),
    ],
    "graphml": [GRAPHML],
    "gexf": [
        '<gexf><graph><attributes class="node"><attribute id="0" title="x" type="boolean"><default>1</default></attribute>'
        '</attributes><node id="a" label="A"><attvalue for="0" value="true"/></node><edge source="a" target="a"/></graph></gexf>'
    ],
    "pajek": [
        '*Vertices 3 1\n1 "a b"\n*Arcs :1 "r"\n1 2 0.5\n*Edgeslist\n1 2 3\n*Matrix\n0 1\n*Vector v\n*Vertices 3\n1\n'
    ],
    "content_cites": ["1 0 1 x\n2 1 1 y\n\f1 2\n"],
    "dot": [
        'strict graph g {node [a=<b>]; /*c*/ subgraph cluster_a {a:p -- {b, "c\\"" + "d"} [w=1e-5]} x=y} digraph {a->b}'
    ],
    "gml": [
        'graph [directed 1 node [id 1 label "&#233;" x 1 x 2 d [e 1]] node [id 2 label "b"] edge [source 1 target 2]]'
    ],
    "matrix_market": [
        "%%MatrixMarket matrix coordinate real symmetric\n% c\n3 3 2\n2 1 1D0\n3 3 2\n",
        "%%MatrixMarket matrix array integer skew-symmetric\n3 3\n1\n0\n2\n",
        "%%MatrixMarket matrix coordinate pattern general\n2 3 1\n2 3\n",
    ],
    "edge_list": ["# Undirected\n# FromNodeId ToNodeId Sign\n1\t2\t1\n", "a b {'weight': 2}\n", "source,target\na,b\n"],
    "adjacency": [",a,b\nb,0,1\na,2,0\n", "0 1\n1 0\n"],
    "node_link": [
        '[{"directed": true, "graph": {"name": "g"}, '
        '"nodes": [{"id": 1, "x": [1, NaN], "o": {"p": "q"}}, {"name": "b"}], '
        '"links": [{"source": 1, "target": "b", "w": 2}]}, {"nodes": ["a"], "edges": []}]'
    ],
    "npy": [npy(np.eye(3, dtype=">f4").T), npy(np.arange(6).reshape(2, 3)), npy(np.array([["a", "é"]]))],
    "tu": ["1, 2\n3, 3\n\f1\n1\n2\n\f-1\n1\n\f0.5, 1\n2, 3\n4, 5\n"],
    "safetensors": [safetensors.numpy.save({"a": np.ones((2, 2), "f"), "b": np.arange(2)}, {"k": "v"})],
    "torch_checkpoint": [torch_file()],
    "character_map": [np.array([512, *[0] * 97, 0x61 | 0x100 | 1 << 10, *[0] * 30], "<u4").tobytes() + b"b\0"],
    "pickle": [pickle.dumps([np.eye(2), collections.defaultdict(list, {1: [2, 2**40]}), ("a", None, 1.5)], 2)],
}

for target, seeds in SEEDS.items():
    folder = Path(sys.argv[1], target)
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(seeds):
        (folder / f"seed-{number}").write_bytes(seed if isinstance(seed, bytes) else seed.encode())
