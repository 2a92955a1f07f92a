"""The flags of `register` that name a role or a policy."""

import re
from collections.abc import Callable, Sequence

from jobs.formats.documents import load_json, nearest
from jobs.formats.number_lists import numbers
from jobs.positive_holdout.protocol.schema import check_role
from jobs.positive_holdout.register.models import FLAGS
from jobs.runtime import NamedPath
from services.errors import InputError


def check_roles(models: Sequence[NamedPath]) -> list[str]:
    roles = [model.name for model in models]
    for role in roles:
        try:
            check_role(role)
        except ValueError as error:
            raise InputError(f"--model: {error}.") from None
        if roles.count(role) > 1:
            raise InputError(f"--model {role}: is given twice.")
    return roles


def _mean(text: str) -> tuple[float, ...]:
    mean = numbers(text, 3, "--mean")
    if max(mean) > 1:
        raise InputError(f"--mean {text}: is taken from RGB / 255. Divide it, and --std, by 255.")
    return mean


def by_role(key: str, given: Sequence[str] | None, roles: Sequence[str]) -> dict[str | None, object]:
    flag = FLAGS[key]
    parsers: dict[str, Callable[[str], object]] = {
        "options": lambda text: load_json(text.encode(), flag),
        "mean": _mean,
        "std": lambda text: numbers(text, 3, flag),
    }
    found: dict[str | None, object] = {}
    for text in given or []:
        named = re.fullmatch(r"([\w.-]+)=(.*)", text, re.DOTALL)
        role, value = (named[1], named[2]) if named else (None, text)
        if role is not None and role not in roles:
            raise InputError(f"{flag} {text}: no --model has the role {role!r}.{nearest(role, roles)}")
        if role in found:
            raise InputError(f"{flag}: is given twice. To set it for one model, write ROLE={value}.")
        found[role] = parsers.get(key, str)(value)
    return found


def policies(given: Sequence[str]) -> dict[str, str]:
    pairs = [text.partition("=") for text in given]
    if not all(name.strip() and prose for name, _, prose in pairs):
        raise InputError("--policy: write it as NAME=TEXT, such as selection='Every crop is used.'")
    return {f"{name.strip().removesuffix('_policy')}_policy": prose for name, _, prose in pairs}
