"""The arguments of `wrap`."""

from dataclasses import dataclass
from typing import Any

from graphfit._errors import InputError, optional_count
from graphfit._native import engine


@dataclass(frozen=True)
class Options:
    budget: int | str = "auto"
    max_nodes: int | None = None
    max_edges: int | None = None
    max_rows: int | None = None
    kernels: bool = True
    check: bool = True

    def __post_init__(self) -> None:
        self.budget_size()
        for name in ("max_nodes", "max_edges", "max_rows"):
            optional_count(name, getattr(self, name))
        for name in ("kernels", "check"):
            if not isinstance(getattr(self, name), bool):
                raise InputError(f"{name} must be True or False, but got {getattr(self, name)!r}.")

    @property
    def has_caps(self) -> bool:
        return (self.max_nodes, self.max_edges, self.max_rows) != (None, None, None)

    def budget_size(self) -> engine.BudgetSize:
        budget: Any = self.budget
        is_bytes = not isinstance(budget, str | bool) and hasattr(budget, "__float__") and 1024 <= budget < 2**62
        try:
            if is_bytes or (isinstance(budget, str) and not (budget.strip().isdigit() and int(budget) < 1024)):
                return engine.BudgetSize(str(int(budget) if is_bytes else budget))
        except InputError:
            pass
        raise InputError(
            f'budget must be a size such as "2GiB", a share of the free memory such as "80%", at least 1024 bytes or '
            f'"auto", but got {budget!r}.'
        )
