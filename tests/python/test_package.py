"""Importing the package, and its command."""

import subprocess
import sys

import pytest
from support import run_python

import graphfit as gf

UNCHANGED = """
import os, signal, sys, warnings, torch
def state():
    handlers = [signal.getsignal(number) for number in signal.valid_signals()]
    settings = torch.get_num_threads(), torch.get_rng_state().tolist(), torch.cuda.is_initialized(), warnings.filters[:]
    reserved = int(open("/proc/self/statm").read().split()[0]) >> 19  # the arena's addresses would show, in 2 GiB
    return handlers, settings, dict(os.environ), len(os.listdir("/proc/self/task")), reserved
sys.modules["torch_geometric"] = None
before = state()
import graphfit
model = graphfit.wrap(torch.nn.ReLU(), max_rows=2)
after = state()
assert after[:-1] == before[:-1] and after[-1] <= before[-1] + 1
model(torch.ones(6, 1))
assert model.last_step.packs == 3 and state()[-1] > before[-1] + 1
"""


def test_importing_changes_nothing_and_needs_no_pyg():
    done = run_python(UNCHANGED)
    assert done.returncode == 0, done.stderr


def test_another_pytorch_gets_the_command_that_mends_it():
    message = run_python("import torch; torch.__version__ = '2.9.1'; import graphfit").stderr
    assert "but this is PyTorch 2.9.1" in message and "-m pip install --force-reinstall" in message


@pytest.mark.parametrize(("arguments", "status"), [(["--version"], 0), (["train", "no such.yaml"], 2)])
def test_the_command(arguments, status):
    done = subprocess.run([sys.executable, "-m", "graphfit", *arguments], capture_output=True, text=True)
    assert done.returncode == status
    assert (gf.__version__ if status == 0 else "no such.yaml") in done.stdout + done.stderr


def test_errors_share_a_base():
    assert issubclass(gf.InputError, gf.Error) and issubclass(gf.DoesNotFit, gf.Error)
