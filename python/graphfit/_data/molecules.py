"""Molecules as graphs, through RDKit, with the features and the scaffold split of the Open Graph Benchmark."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from graphfit._data.tables import Columns
from graphfit._errors import InputError

try:
    from rdkit import Chem, rdBase
except ImportError:
    raise InputError("SMILES need RDKit. Install it with: pip install rdkit") from None


class _Places(dict[Any, int]):
    def __missing__(self, _: Any) -> int:
        return len(self)


def _code_among(values: Sequence[Any]) -> Callable[[Any], int]:
    """A value's place, or for any other value, the place after the last. It is called for each feature of each atom."""
    return _Places({value: place for place, value in enumerate(values)}).__getitem__


_CHIRALITY, _HYBRID, _BOND, _STEREO = Chem.ChiralType, Chem.HybridizationType, Chem.BondType, Chem.BondStereo
# Each with what RDKit calls it, and its values in OGB's order.
_ATOM_FEATURES = {
    "element": (Chem.Atom.GetAtomicNum, _code_among(range(1, 119))),
    "chirality": (
        Chem.Atom.GetChiralTag,
        _code_among(
            [
                _CHIRALITY.CHI_UNSPECIFIED,
                _CHIRALITY.CHI_TETRAHEDRAL_CW,
                _CHIRALITY.CHI_TETRAHEDRAL_CCW,
                _CHIRALITY.CHI_OTHER,
            ]
        ),
    ),
    "degree": (Chem.Atom.GetTotalDegree, _code_among(range(11))),
    "charge": (Chem.Atom.GetFormalCharge, _code_among(range(-5, 6))),
    "hydrogens": (Chem.Atom.GetTotalNumHs, _code_among(range(9))),
    "radicals": (Chem.Atom.GetNumRadicalElectrons, _code_among(range(5))),
    "hybridization": (
        Chem.Atom.GetHybridization,
        _code_among([_HYBRID.SP, _HYBRID.SP2, _HYBRID.SP3, _HYBRID.SP3D, _HYBRID.SP3D2]),
    ),
    "aromatic": (Chem.Atom.GetIsAromatic, int),
    "in_ring": (Chem.Atom.IsInRing, int),
}
_BOND_FEATURES = {
    "bond": (Chem.Bond.GetBondType, _code_among([_BOND.SINGLE, _BOND.DOUBLE, _BOND.TRIPLE, _BOND.AROMATIC])),
    "stereo": (
        Chem.Bond.GetStereo,
        _code_among([_STEREO.STEREONONE, _STEREO.STEREOZ, _STEREO.STEREOE, _STEREO.STEREOCIS, _STEREO.STEREOTRANS]),
    ),
    "conjugated": (Chem.Bond.GetIsConjugated, int),
}


def parse(texts: Sequence[Any]) -> list[Any]:
    """None for each that is no molecule."""
    with rdBase.BlockLogs():
        molecules = [Chem.MolFromSmiles(text.strip()) if isinstance(text, str) else None for text in texts]
    return [own if own is not None and own.GetNumAtoms() > 0 else None for own in molecules]


def atoms_and_bonds(molecules: list[Any], ids: list[str]) -> tuple[Columns, Columns]:
    """Each bond is listed in both directions."""
    nodes: dict[str, list[Any]] = defaultdict(list)
    edges: dict[str, list[Any]] = {name: [] for name in ("graph", "source", "target", *_BOND_FEATURES)}
    for molecule, graph in zip(molecules, ids, strict=True):
        atoms = list(map(molecule.GetAtomWithIdx, range(molecule.GetNumAtoms())))
        bonds = list(map(molecule.GetBondWithIdx, range(molecule.GetNumBonds())))
        nodes["graph"] += [graph] * len(atoms)
        nodes["id"] += range(len(atoms))
        for name, (read, code) in _ATOM_FEATURES.items():
            nodes[name] += map(code, map(read, atoms))
        begins, ends = list(map(Chem.Bond.GetBeginAtomIdx, bonds)), list(map(Chem.Bond.GetEndAtomIdx, bonds))
        edges["graph"] += [graph] * 2 * len(bonds)
        edges["source"] += begins + ends
        edges["target"] += ends + begins
        for name, (read, code) in _BOND_FEATURES.items():
            edges[name] += list(map(code, map(read, bonds))) * 2
    return dict(nodes), dict(edges)


def scaffold_split(molecules: list[Any]) -> list[str]:
    """80, 10 and 10 percent. Molecules with one Bemis-Murcko scaffold stay together, and the rarest are held out."""
    from rdkit.Chem.Scaffolds import MurckoScaffold

    groups = defaultdict(list)
    for row, molecule in enumerate(molecules):
        groups[MurckoScaffold.MurckoScaffoldSmiles(mol=molecule, includeChirality=True)].append(row)
    parts = [""] * len(molecules)
    train = val = 0
    for rows in sorted(groups.values(), key=lambda rows: (len(rows), rows[0]), reverse=True):
        if train + len(rows) <= 0.8 * len(molecules):
            part, train = "train", train + len(rows)
        elif train + val + len(rows) <= 0.9 * len(molecules):
            part, val = "val", val + len(rows)
        else:
            part = "test"
        for row in rows:
            parts[row] = part
    return parts
