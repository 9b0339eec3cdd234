import pytest
import torch


@pytest.fixture(autouse=True)
def seeded_float64():
    torch.manual_seed(0)
    torch.set_default_dtype(torch.float64)
    yield
    torch.set_default_dtype(torch.float32)


@pytest.fixture
def as_a_user(seeded_float64, tmp_path, monkeypatch):
    """In an empty folder, with PyTorch's own defaults."""
    torch.set_default_dtype(torch.float32)
    monkeypatch.chdir(tmp_path)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    """No skip is expected: these tests need only what set-up installs."""
    report = yield
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"unexpected skip: {report.longrepr}"
    return report
