"""Turns the short flags, such as `--ratio hits,events`, into definitions of estimates."""

import re

from jobs.bootstrap.definitions import (
    CLASSIFICATION_KINDS,
    KEYS,
    Definition,
    NamedDefinitions,
    definitions_from,
)
from services.errors import InputError

_QUOTED_OR_CHARACTER = re.compile(r"""'[^']*'|"[^"]*"|.""", re.DOTALL)


def definitions_of_flag(kind: str, text: str, known: dict[str, Definition]) -> NamedDefinitions:
    """`--ratio hits,events` defines `ratio_hits_events`. What is `known` already is not defined again."""
    values = _values(kind, text)
    name = "_".join([kind, *values])
    tables: dict[str, object] = {}
    if kind == "difference":
        sides = []
        for value in values:
            side = value
            if value not in known:  # then it is a column, whose mean is taken
                side = f"mean_{value}"
                tables[side] = {"kind": "mean", "y": value}
            sides.append(side)
        tables[name] = {"kind": kind, "of": sides}
    else:
        keys = dict(zip(KEYS[kind], values, strict=True))
        tables[name] = {"kind": kind, **keys}

    new_definitions = []
    for name, definition in definitions_from(tables, f"--{kind}"):
        if known.get(name) != definition:
            new_definitions.append((name, definition))
    return new_definitions


def classification_definitions(
    label: str | None, predictions: list[str], positives: list[str]
) -> NamedDefinitions:
    """Four figures for each prediction, and each later prediction's differences from the first."""
    if not label or not predictions:
        if label or predictions or positives:
            raise InputError("Precision, recall, F1 and accuracy need both --label and --prediction.")
        return []
    predictions = list(dict.fromkeys(each.strip() for each in predictions))
    positives = list(dict.fromkeys(positives))

    # By the start of their names. Accuracy is over all classes, whichever is the positive one.
    figures: dict[str, dict[str, str]] = {}
    for kind in CLASSIFICATION_KINDS:
        if kind == "accuracy" or not positives:
            figures[kind] = {"kind": kind}
            continue
        for positive in positives:
            prefix = kind if len(positives) == 1 else f"{kind}_{positive}"
            figures[prefix] = {"kind": kind, "positive": positive}

    baseline, *others = predictions
    tables: dict[str, object] = {}
    for prefix, keys in figures.items():
        for prediction in predictions:
            tables[f"{prefix}_{prediction}"] = {**keys, "label": label, "prediction": prediction}
        for prediction in others:
            sides = [f"{prefix}_{prediction}", f"{prefix}_{baseline}"]
            tables[f"{prefix}_{prediction}_minus_{baseline}"] = {"kind": "difference", "of": sides}
    return definitions_from(tables, "--prediction")


def _values(kind: str, text: str) -> list[str]:
    if kind != "difference" and len(KEYS[kind]) == 1:
        return [text.strip()]
    values = _split(text, ",")
    if kind == "ratio" and len(values) == 1:
        values = _split(text, "/")
    if len(values) != 2:
        raise InputError(f"--{kind} {text!r}: give two values with a comma between them.")
    return values


def _split(text: str, separator: str) -> list[str]:
    """Split at the separators that stand outside quotes and parentheses."""
    parts = [""]
    depth = 0
    for piece in _QUOTED_OR_CHARACTER.findall(text):
        if piece == "(":
            depth += 1
        elif piece == ")":
            depth -= 1
        if piece == separator and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip() for part in parts]
