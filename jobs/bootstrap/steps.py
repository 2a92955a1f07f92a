"""An expression as the SQL statements that polars runs, rewritten where its arithmetic would mislead.

Polars ranks NaN above every number, so `hits / events > 0.5` would hold for 0 / 0. Whatever can be undefined
is therefore computed in a step of its own, in which NaN becomes null.

Literals become floats. As a whole number, `pow(10, 20)` would overflow. As a decimal, `1.0 / 3` would have
seven digits, and `score > 0.5` would compare as text where a slip has made the column text.
"""

import re
from collections.abc import Iterable, Iterator

from jobs.bootstrap.sql import FUNCTIONS

SIGNS = {"+", "-"}
DIVISIONS = {"/", "%"}
ARITHMETIC = SIGNS | DIVISIONS | {"*"}
SOMETIMES_UNDEFINED = {"SQRT", "LN", "LOG2", "LOG10", "LOG1P", "POW", "POWER", "MOD"}
COUNT_AFTER_FIRST_ARGUMENT = {"ROUND", "LEFT", "RIGHT", "SUBSTR"}


def step_name(place: int) -> str:
    return f"s{place}"


class Steps:
    """`earlier` are numbers, each of which later steps and `last` call by its `step_name`."""

    def __init__(self, words: Iterable[str]) -> None:
        self.earlier: list[str] = []
        self.last = self._group(iter(words), opener="", is_count=False)

    def _group(self, words: Iterator[str], opener: str, is_count: bool) -> str:
        """Take the words up to the end of a parenthesis or a CASE. An item is an operator or an operand."""
        items = [""]
        for word in words:
            if word in (")", "END"):
                break
            is_count |= word == "," and opener in COUNT_AFTER_FIRST_ARGUMENT
            if word == "(":
                name = items.pop() if items[-1] in FUNCTIONS or items[-1] == "IN" else ""
                call = f"{name}({self._group(words, name, is_count)})"
                items.append(self._step(call) if name in SOMETIMES_UNDEFINED else call)
            elif word == "CASE":
                items.append(f"CASE {self._group(words, word, is_count)} END")
            elif word == "::" or items[-1].endswith("::"):
                items[-1] += word
            else:
                items.append(f"{word}e0" if re.fullmatch(r"[0-9.]+", word) and not is_count else word)
        return " ".join(self._as_numbers(items, is_count))

    def _as_numbers(self, items: list[str], is_count: bool) -> Iterator[str]:
        """A zero divisor becomes null, and a condition that is added or multiplied becomes 0 or 1."""
        is_divisor = False
        for before, item, after in zip(items, items[1:], [*items[2:], ""], strict=False):
            is_divisor = before in DIVISIONS or (is_divisor and before in SIGNS)
            if is_divisor and item not in SIGNS:
                yield f"NULLIF({self._step(item)}, 0e0)"
            elif item.startswith("(") and {before, after} & ARITHMETIC and not is_count:
                yield f"CAST({item} AS DOUBLE)"
            else:
                yield item
            is_divisor &= item in SIGNS

    def _step(self, sql: str) -> str:
        self.earlier.append(sql)
        return step_name(len(self.earlier) - 1)
