"""Writes a first input or two for each fuzz target, as FOLDER/TARGET/seed-N."""

import collections
import io
import json
import pickle
import struct
import sys
import zipfile
from pathlib import Path

import numpy as np
import safetensors.numpy
import sentencepiece
import tokenizers
import torch


def torch_file():
    file = io.BytesIO()
    torch.save({"a": torch.ones(2, 3).T, "b": torch.arange(4)[1:]}, file, _use_new_zipfile_serialization=False)
    return file.getvalue()


def npy(array):
    file = io.BytesIO()
    np.save(file, array)
    return file.getvalue()


def files(*contents):
    """Binary files, some of them absent. An array becomes a .npy file, without the padding of its header."""

    def stored(content):
        if content is None or isinstance(content, bytes):
            return content or b""
        array = np.array(content)
        header = repr({"descr": array.dtype.str, "fortran_order": False, "shape": array.shape}).encode() + b"\n"
        return b"\x93NUMPY\x01\x00" + struct.pack("<H", len(header)) + header + array.tobytes()

    return b"\f\f\f\f".join(map(stored, contents))


def npz(method):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("edges.npy", files([[0, 1], [1, 2], [2, 0]]))
        archive.writestr("features.npy", files([[1.0], [2.0], [3.0]]))
    return file.getvalue()


def old_pickle(array):
    """An array's opcodes as Python 2 wrote them."""
    array = np.array(array, "<i4")
    shape = b"(" + b"".join(b"K" + bytes([extent]) for extent in array.shape) + b"t"
    return (
        b"cnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\0\x85U\1b\x87R(K\1" + shape
        + b"cnumpy\ndtype\nU\2i4K\0K\1\x87R(K\3U\1<NNNK\0K\0K\0tb\x89U"
        + bytes([array.nbytes]) + array.tobytes() + b"tb"
    )  # fmt: skip


def planetoid():
    members = {b"indptr": [0, 1, 2], b"indices": [0, 1], b"data": [1, 1]}
    state = b"".join(b"U" + bytes([len(name)]) + name + old_pickle(values) for name, values in members.items())
    sparse = b"\x80\2cscipy.sparse.csr\ncsr_matrix\n)\x81}(U\6_shapeK\2K\2\x86" + state + b"ub."
    dense = b"\x80\2" + old_pickle([[1, 0], [0, 1]]) + b"."
    graph = pickle.dumps(collections.defaultdict(list, {0: [1, 3], 1: [], 2: [0], 3: [], 4: []}), 2)
    return files(graph, b"4\n2\n", sparse, dense, dense, dense, dense)


def tokenizer_json(tokenizer, **options):
    tokenizer.train_from_iterator(["ab ab ba"], vocab_size=12, show_progress=False, **options)
    return "{}\f" + tokenizer.to_str()


def sentence_piece():
    model = io.BytesIO()
    options = {"vocab_size": 8, "hard_vocab_limit": False, "normalization_rule_name": "identity", "minloglevel": 2}
    sentencepiece.SentencePieceTrainer.train(sentence_iterator=iter(["ab ab ba"]), model_writer=model, **options)
    return model.getvalue()


def converted():
    folder = Path(__file__).parent.parent / "formats/converted-v1"
    arrays = ["offsets", "sources", "graph_offsets", *(f"column-{number}" for number in range(4))]
    description = json.dumps(json.loads((folder / "graphfit.json").read_text()), separators=(",", ":")).encode()
    return files(description, *((folder / f"{name}.npy").read_bytes() for name in arrays))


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
        '<gexf><graph><attributes class="node"><attribute id="0" title="x" type="boolean">'
        '<default>1</default></attribute></attributes><node id="a" label="A"><attvalue for="0" value="true"/></node>'
        '<edge source="a" target="a"/></graph></gexf>'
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
    "ogb": [
        "2\n1\n\f1\n0\n\f0,1\n\f1,2\n3,4\n5,6\n\f0.5\n\f1,\n0,1\n\f\f0\n\f1\n\f\fsmiles\nC\nO\n",
        "3\n\f2\n\f0,1\n1,2\n\f0.5\n1\n2\n\f\f\f0\n1\nnan\n\f0\n\f1\n\f2\n",
    ],
    "planetoid": [planetoid()],
    "npz": [npz(zipfile.ZIP_STORED), npz(zipfile.ZIP_DEFLATED)],
    "npz_sparse": [
        files([2, 2], [0, 1, 2], [1, 0], [0.5, 1], [2, 9], [0, 0, 2], [3, 8], [1, 2], [0, 1], ["a", "b"], [True, False])
    ],
    "npz_arrays": [
        files([[0, 1], [1, 2], [2, 0]], [[1.0], [2.0], [3.0]], [0, 1, -1], [0, 1, 2], [1.0, 2.0, 3.0]),
        files([[0, 1]], *[None] * 4, [[1.0], [2.0]]),
        files(*[None] * 6, "csr", [2, 2], [1, 2], [0, 1, 2], [1, 0], [0, 1], [1, 0]),
    ],
    "converted": [converted()],
    "temporal_json": ['{"edges": [[0, 1]], "weights": [2], "FX": [[1, 2], [3, null]], "node_ids": {"a": 0, "b": 1}}'],
    "class_files": ["a b\n\nc\r\n\fé\n"],
    "split_file": [
        '[{"train": ["a", 1], "model_selection": [{"validation": [2]}], "test_idx": ["b"]}, {"train": [0]}]',
        "\fid,split\n1,train\n2,Valid\n",
        "\f\f1\n\fid\n2\n",
    ],
    "tokenizer": [
        tokenizer_json(tokenizers.BertWordPieceTokenizer({"[UNK]": 0, "[CLS]": 1, "[SEP]": 2})),
        tokenizer_json(tokenizers.SentencePieceUnigramTokenizer(), special_tokens=["<unk>"], unk_token="<unk>"),
        '{"do_lower_case": false, "added_tokens_decoder": {"7": {"content": "b\'"}}}\f\f[UNK]\n[CLS]\n[SEP]\na\n##b\n',
        '{"add_prefix_space": true}\f\f\f{"<s>": 0, "</s>": 1, "<unk>": 2, "A": 3, "b": 4, "Ab": 5}\f#version\nA b\n',
    ],
    "sentence_piece": [
        files(b"{}", sentence_piece()),
        files(b"{}", None, sentence_piece()),
        files(b'{"model_type": "camembert"}', None, sentence_piece()),
    ],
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
