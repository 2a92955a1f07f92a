"""Refuses a command line that gives two different files for one input.

A flag that is given twice takes its last value. For an input, that would drop a file in silence: whoever
types `--prediction a.tif --prediction b.tif` would take the figure of one for the figure of both.
"""

from collections.abc import Iterator, Sequence
from typing import Any

from jobs.api.options import Option, expand_home, options_of
from services.errors import InputError, Problems

# Paths that a command writes. A wrapper script may override these, and no figure depends on them.
OUTPUT_FLAGS = ("--out", "--page")


def refuse_repeated_files(arguments: Sequence[str], parser: Any) -> None:
    """`parser` is the command that Typer has built, and `arguments` are about to be given to it."""
    options = {option.parameter: option for option in options_of(parser.callback)}
    first_paths: dict[str, str] = {}
    problems = Problems()
    for parameter, value in _flags_with_values(arguments, parser.params):
        flag = parameter.opts[0]
        option = options[parameter.name]
        named = _input_named(flag, value, option)
        if named is None:
            continue
        label, path = named
        first = first_paths.setdefault(label, path)
        if not _is_same_file(first, path):
            advice = _advice(option)
            problems.add(InputError(f"{label} is given twice, with {first} and with {path}. {advice}"))
    problems.raise_any()


def _flags_with_values(arguments: Sequence[str], parameters: Sequence[Any]) -> Iterator[tuple[Any, str]]:
    """Each use of a flag that takes a value, whether as `--flag VALUE` or as `--flag=VALUE`."""
    by_flag = {}
    for parameter in parameters:
        if parameter.param_type_name == "option" and not parameter.is_flag:
            by_flag.update(dict.fromkeys(parameter.opts, parameter))

    words = iter(arguments)
    for word in words:
        if word == "--":  # only positional arguments follow
            return
        flag, has_value, attached = word.partition("=")
        if flag not in by_flag:
            continue
        value = attached if has_value else next(words, None)
        if value is not None:
            yield by_flag[flag], value


def _input_named(flag: str, value: str, option: Option) -> tuple[str, str] | None:
    """The input that a flag sets, such as `--labels` or `--model candidate`, and the path that it gives.

    None if the flag names no input, or if it collects as many as it is given.
    """
    if option.is_named_path:
        name, _, path = value.partition("=")
        if not path:
            return None  # the parser says what is wrong with it
        return f"{flag} {name.strip()}", path
    if option.is_path and not option.is_repeatable and flag not in OUTPUT_FLAGS:
        return flag, value
    return None


def _is_same_file(first: str, second: str) -> bool:
    first_path = expand_home(first)
    second_path = expand_home(second)
    try:
        return first_path.samefile(second_path)
    except OSError:  # one is missing, which the command itself reports
        return first_path.absolute() == second_path.absolute()


def _advice(option: Option) -> str:
    if option.is_named_path:
        return "Give each a name of its own, or leave one out."
    return "It takes one, so leave the other out, or run the command once for each."
