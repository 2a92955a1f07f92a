"""Finds a network's weights among all that a trainer saved, and loads them with every key matched."""

from collections.abc import Collection, Mapping
from shlex import quote

import torch

from jobs.notes.filling import some
from services.errors import InputError

Weights = dict[str, torch.Tensor]

KEYS_NAMED = 3
_COMPILED = "_orig_mod."  # torch.compile adds it to whichever module it wraps, at any depth
# The first word of what a trainer keeps beside its network, and that takes no part in a prediction.
_TRAINING_STATE = ("loss", "criterion", "metric", "class_weight", "pos_weight", "n_averaged")
_METRICS = ("train_", "val_", "valid_", "test_")  # as in `val_iou.confmat`


def network_weights(weights: Weights, landmarks: Collection[str], chosen: str | None, where: str) -> Weights:
    """The weights under the one prefix, such as `model.`, below which the network's keys begin.

    `landmarks` are beginnings of the network's own keys. `chosen` is a prefix that the user named.
    """
    plain = _without_compilation(weights, where)
    prefixes = _prefixes(plain, landmarks)
    prefix = _choose_prefix(prefixes, chosen, where)

    own = {}
    strays = []
    for key, value in plain.items():
        if key.startswith(prefix):
            own[key.removeprefix(prefix)] = value
        elif chosen is None and not _is_training_state(key):
            strays.append(key)
    if strays:
        raise InputError(
            f"{where}: beside the network under {prefix!r}, it holds {some_keys(strays)}. "
            f"If they take no part in a prediction, give --weights-prefix {quote(prefix)} to leave them out. "
            "If they normalise the input, give their values with --mean and --std too. "
            "Otherwise export the whole model."
        )
    return own


def _without_compilation(weights: Weights, where: str) -> Weights:
    plain = {key.replace(_COMPILED, ""): value for key, value in weights.items()}
    if len(plain) < len(weights):
        raise InputError(f"{where}: holds a network both compiled and plain. Save one of the two.")
    return plain


def _prefixes(weights: Weights, landmarks: Collection[str]) -> list[str]:
    """Each prefix below which every landmark is found."""
    found = []
    for landmark in landmarks:
        before_it = set()
        for key in weights:
            start = f".{key}".find(f".{landmark}")
            if start >= 0:
                before_it.add(key[:start])
        found.append(before_it)
    return sorted(set.intersection(*found))


def _choose_prefix(prefixes: list[str], chosen: str | None, where: str) -> str:
    listed = " and ".join(repr(prefix) for prefix in prefixes)
    if chosen is not None:
        if chosen not in prefixes:
            hint = f" It has one under {listed}." if prefixes else ""
            raise InputError(f"{where}: has no network under --weights-prefix {chosen!r}.{hint}")
        return chosen
    if len(prefixes) > 1:
        raise InputError(
            f"{where}: holds {len(prefixes)} networks, under {listed}. Say which is scored, as in "
            f"--weights-prefix {quote(prefixes[-1])}"
        )
    return prefixes[0] if prefixes else ""  # loading will name the keys that are missing


def _is_training_state(key: str) -> bool:
    first_word, _, rest = key.lower().partition(".")
    if rest and first_word.startswith(_METRICS) and not _may_change_the_input(rest):
        return True
    return any(word in first_word for word in _TRAINING_STATE)


def _may_change_the_input(key: str) -> bool:
    """A transform such as `test_aug.mean` is no metric."""
    return key.rpartition(".")[2] in ("mean", "std", "weight", "bias")


def some_keys(keys: Collection[str]) -> str:
    return some(sorted(keys), KEYS_NAMED)


def load_every_key(network: torch.nn.Module, weights: Mapping[str, torch.Tensor], misfit: str) -> None:
    """`misfit` begins the message if a key is missing, left over or of another shape."""
    try:
        network.load_state_dict(weights, strict=True)
    except RuntimeError as error:
        heading, *faults = str(error).splitlines()
        first_fault = faults[0] if faults else heading
        raise InputError(f"{misfit} {first_fault.strip()[:200]}") from None
