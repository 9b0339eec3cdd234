"""The parts that a program has registered, as `graphfit list` prints them."""

import random
import re
from collections.abc import Container
from typing import Any

Setting = dict[str, Any]


class Catalogue:
    def __init__(self, listing: str) -> None:
        self.defaults: dict[str, dict[str, str]] = {}
        parts: dict[str, str] = {}
        for line in listing.splitlines():
            name, _, rest = line.partition(":")
            if line.startswith(" "):
                parts[name.strip()] = rest
            else:
                parts = self.defaults[name] = {}

    def names(self, kind: str) -> list[str]:
        return list(self.defaults[kind])

    def draw(self, kind: str, chance: random.Random, without: Container[str] = ()) -> Setting:
        """Any part of that kind, with some of its switches turned over."""
        name = chance.choice([name for name in self.names(kind) if name not in without])
        switches = re.findall(r"(\w+): (true|false)\b", self.defaults[kind][name])
        return {"type": name} | {key: value == "false" for key, value in switches if chance.random() < 0.25}

    def has_option(self, kind: str, name: str, option: str) -> bool:
        return re.search(rf"\b{option}:", self.defaults[kind][name]) is not None
