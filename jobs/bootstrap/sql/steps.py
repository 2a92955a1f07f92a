"""Turns an expression into the SQL statements that polars runs, rewritten where its arithmetic would mislead.

Polars ranks NaN above every number, so `hits / events > 0.5` would hold for 0 / 0. Whatever can be undefined
is therefore computed in a step of its own, in which NaN becomes null.

Literals become floats. As a whole number, `pow(10, 20)` would overflow. As a decimal, `1.0 / 3` would have
seven digits, and `score > 0.5` would compare as text where a slip has made the column text.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import groupby

from jobs.bootstrap.sql.tokens import ARITHMETIC, CLAUSE_STARTS, EQUALITIES, FUNCTIONS, ORDERINGS

SIGNS = {"+", "-"}
DIVISIONS = {"/", "%"}
SOMETIMES_UNDEFINED = {"SQRT", "LN", "LOG2", "LOG10", "LOG1P", "POW", "POWER", "MOD"}
# Their later arguments count digits or characters, and so must stay whole numbers.
COUNT_AFTER_FIRST_ARGUMENT = {"ROUND", "LEFT", "RIGHT", "SUBSTR"}
BETWEEN_TERMS = {*CLAUSE_STARTS, *EQUALITIES, *ORDERINGS, "NOT", "BETWEEN", "IS", "AS", "LIKE", "ILIKE"}


def step_name(place: int) -> str:
    return f"s{place}"


class Steps:
    """`earlier` are numbers, each of which later steps and `last` call by its `step_name`.

    With `splits_arithmetic`, each piece of arithmetic is such a step.
    """

    def __init__(self, words: Iterable[str], *, splits_arithmetic: bool = False) -> None:
        self._splits_arithmetic = splits_arithmetic
        self.earlier: list[str] = []
        self.last = self._group(iter(words), opener="", is_count=False)

    def _group(self, words: Iterator[str], opener: str, is_count: bool) -> str:
        """Rewrite the words up to the end of a parenthesis or a CASE."""
        items = [""]  # operators and whole operands, after an empty one that stands before the first
        for word in words:
            if word in (")", "END"):
                break
            if word == "," and opener in COUNT_AFTER_FIRST_ARGUMENT:
                is_count = True

            previous = items[-1]
            if word == "(":
                is_call = previous in FUNCTIONS or previous == "IN"
                name = items.pop() if is_call else ""
                items.append(self._call(name, words, is_count))
            elif word == "CASE":
                inside = self._group(words, word, is_count)
                items.append(f"CASE {inside} END")
            elif word == "::" or previous.endswith("::"):
                items[-1] += word
            elif re.fullmatch(r"[0-9.]+", word) and not is_count:
                items.append(f"{word}e0")
            else:
                items.append(word)
        rewritten = self._as_numbers(items, is_count)
        if self._splits_arithmetic and not is_count:
            rewritten = self._with_arithmetic_apart(list(rewritten))
        return " ".join(rewritten)

    def _with_arithmetic_apart(self, items: list[str]) -> Iterator[str]:
        for _, run in groupby(items, key=lambda item: item in BETWEEN_TERMS or item.startswith("IN(")):
            term = list(run)
            sql = " ".join(term)
            yield sql if ARITHMETIC.isdisjoint(term[1:]) else self._step(sql)

    def _call(self, name: str, words: Iterator[str], is_count: bool) -> str:
        """A function's call, or with no name a plain parenthesis."""
        inside = self._group(words, name, is_count)
        call = f"{name}({inside})"
        if name in SOMETIMES_UNDEFINED:
            return self._step(call)
        return call

    def _as_numbers(self, items: list[str], is_count: bool) -> Iterator[str]:
        """A zero divisor becomes null, and a condition that is added or multiplied becomes 0 or 1."""
        following = [*items[2:], ""]
        awaits_divisor = False
        for before, item, after in zip(items, items[1:], following, strict=False):
            if before in DIVISIONS:
                awaits_divisor = True
            is_in_arithmetic = before in ARITHMETIC or after in ARITHMETIC

            if awaits_divisor and item not in SIGNS:
                awaits_divisor = False
                yield f"NULLIF({self._step(item)}, 0e0)"
            elif item.startswith("(") and is_in_arithmetic and not is_count:
                yield f"CAST({item} AS DOUBLE)"
            else:
                yield item

    def _step(self, sql: str) -> str:
        name = step_name(len(self.earlier))
        self.earlier.append(sql)
        return name
