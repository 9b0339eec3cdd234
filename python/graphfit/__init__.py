"""Keeps a PyTorch or PyG model inside a memory budget.

>>> model = graphfit.wrap(model, budget="2GiB")
"""

from graphfit import ops
from graphfit._errors import DoesNotFit, Error, InputError
from graphfit._native import BUILT_FOR
from graphfit._sampler import PackSampler
from graphfit._wrap.module import wrap
from graphfit._wrap.plan import Plan, plan
from graphfit._wrap.step import Step

__all__ = ["DoesNotFit", "Error", "InputError", "PackSampler", "Plan", "Step", "ops", "plan", "wrap"]
__version__: str = BUILT_FOR["version"]
