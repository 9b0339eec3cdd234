"""The record of a call."""

from dataclasses import dataclass, field


@dataclass
class Step:
    """What the latest call of a wrapped model did. Its backward updates it."""

    packs: int = 1
    peak_bytes: int = 0
    """The most that the call and its backward added to the tensors on the model's device."""
    retries: int = 0
    """Allocations that failed, after each of which the work was done again in smaller packs."""
    exact: bool = True
    """False if the call was split, and it could not be confirmed that splitting leaves the result alone."""
    replaced: list[str] = field(default_factory=list)
    """The modules that ran on graphfit's kernels."""
    in_ranges: list[str] = field(default_factory=list)
    """The modules that ran over ranges of target nodes."""
