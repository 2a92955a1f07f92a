"""Lets `--exclude A B` stand for `--exclude A --exclude B`, which is what the parser understands."""

from collections.abc import Sequence
from typing import Any


def repeat_flags(arguments: Sequence[str], parameters: Sequence[Any]) -> list[str]:
    """Put a repeatable flag before each further bare word that follows it.

    Such a word could also be a positional argument, and then it is left alone. It cannot be one once every
    position is filled. If the command takes any number of positional arguments, a flag gets only words of
    the form NAME=VALUE, and only if its first value had that form too.
    """
    options = {}
    positions = []
    for parameter in parameters:
        if parameter.param_type_name == "option":
            options.update(dict.fromkeys(parameter.opts, parameter))
        else:
            positions.append(parameter)
    takes_any_number = any(position.nargs == -1 for position in positions)

    result: list[str] = []
    positions_filled = 0
    flag = ""  # the latest flag, until a positional argument follows it
    first_value: str | None = None  # of that flag
    for index, word in enumerate(arguments):
        if word == "--":
            return [*result, *arguments[index:]]
        option = options.get(flag)
        if takes_any_number:
            may_join_flag = "=" in word and "=" in (first_value or "")
        else:
            may_join_flag = positions_filled >= len(positions)

        if option and not option.is_flag and first_value is None:
            first_value = word
        elif word.startswith("-"):
            flag, has_value, value = word.partition("=")
            first_value = value if has_value else None
        elif option and option.multiple and may_join_flag:
            result.append(flag)
        else:
            positions_filled += 1
            flag = ""
        result.append(word)
    return result
