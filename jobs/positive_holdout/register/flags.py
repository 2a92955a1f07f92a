"""Reads the flags of `register` that name a role or a policy."""

from collections.abc import Sequence

from jobs.formats.documents import validate
from jobs.inference.windows import Window
from jobs.positive_holdout.protocol.adjudication import MINIMUM_WIDTH
from jobs.positive_holdout.protocol.roles import check_role
from jobs.runtime import NamedPath
from services.errors import InputError


def check_roles(models: Sequence[NamedPath]) -> None:
    roles = [model.name for model in models]
    for role in roles:
        try:
            check_role(role)
        except ValueError as error:
            raise InputError(f"--model: {error}.") from None
        if roles.count(role) > 1:
            raise InputError(f"--model {role}: is given twice.")


def window_setting(size: int | None, stride: int | None) -> dict[str, int] | None:
    """The protocol's `window`. Without a stride, windows lie side by side."""
    if size is None:
        if stride is not None:
            raise InputError(f"--stride {stride}: is the step between windows. Give --window too.")
        return None
    setting = {"size": size, "stride": size if stride is None else stride}
    validate(setting, Window, f"--window {size}")
    return setting


def policies(given: Sequence[str]) -> dict[str, str]:
    """The protocol's keys for each `--policy NAME=TEXT`."""
    found = {}
    for text in given:
        name, _, prose = text.partition("=")
        name = name.strip()
        if not name or not prose:
            raise InputError("--policy: write it as NAME=TEXT, such as selection='Every crop is used.'")
        key = name if name.endswith("_policy") else f"{name}_policy"
        found[key] = prose
    return found


def adjudication_setting(adjudicate: bool, minimum_width: int | None) -> dict[str, int] | None:
    if adjudicate:
        return {"minimum_width": minimum_width or MINIMUM_WIDTH}
    if minimum_width is not None:
        raise InputError("--minimum-dispute-width: is for rulings. Give --adjudicate too.")
    return None
