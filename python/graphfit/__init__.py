"""Trains graph neural networks, and any PyTorch model, inside a memory budget.

>>> model = graphfit.wrap(model, budget="2GiB")
>>> run = graphfit.train(data=graphfit.Dataset.from_frames(nodes, edges), target="label")
"""

from graphfit import ops
from graphfit._data.dataset import Dataset
from graphfit._errors import DoesNotFit, Error, InputError
from graphfit._native import BUILT_FOR
from graphfit._parts import Loss, Metric, NodeLayer, check_layer, register
from graphfit._run import Explanation, Run, load
from graphfit._sampler import PackSampler
from graphfit._training import train
from graphfit._wrap.module import wrap
from graphfit._wrap.plan import Plan, plan
from graphfit._wrap.step import Step

__all__ = [
    "Dataset",
    "DoesNotFit",
    "Error",
    "Explanation",
    "InputError",
    "Loss",
    "Metric",
    "NodeLayer",
    "PackSampler",
    "Plan",
    "Run",
    "Step",
    "check_layer",
    "load",
    "ops",
    "plan",
    "register",
    "train",
    "wrap",
]
__version__: str = BUILT_FOR["version"]
