"""`--exclude A B` as another way to write `--exclude A --exclude B`."""

from collections.abc import Sequence
from typing import Any


def repeat_flags(arguments: Sequence[str], parameters: Sequence[Any]) -> list[str]:
    """Give a repeatable flag the bare words after it, where they cannot be positional arguments.

    They cannot once every position is filled. Where the number of positions is open, only a word of the
    form NAME=VALUE is taken, and only by a flag whose first value had that form too.
    """
    options = {flag: each for each in parameters if each.param_type_name == "option" for flag in each.opts}
    positions = [each for each in parameters if each.param_type_name == "argument"]
    is_open = any(each.nargs == -1 for each in positions)
    result: list[str] = []
    filled, flag, first_value = 0, "", None
    for index, word in enumerate(arguments):
        if word == "--":
            return [*result, *arguments[index:]]
        option = options.get(flag)
        if option and not option.is_flag and first_value is None:
            first_value = word
        elif word.startswith("-"):
            flag, has_value, value = word.partition("=")
            first_value = value if has_value else None
        elif (
            option
            and option.multiple
            and ("=" in word and "=" in (first_value or "") if is_open else filled >= len(positions))
        ):
            result.append(flag)
        else:
            filled, flag = filled + 1, ""
        result.append(word)
    return result
