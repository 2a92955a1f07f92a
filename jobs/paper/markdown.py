"""Sets a headline in Markdown, as GitHub and Pandoc read it. Whatever a user named stays text."""

import re

from jobs.paper.headline import Headline
from jobs.paper.text import one_line

_MARKUP = re.compile(
    r"[\\`*<>|&~$^@#{}]"
    r"|^\[|(?<=\])[(\[]"  # other brackets make no link, and an interval has them
    r"|(?<![^\W_])_|_(?![^\W_])"  # an underscore within a word is plain
    r"|:(?=\S)|(?<=www)\."  # a bare link, or an emoji's name
    r"|(?<=-)-"  # Pandoc's dash
)
_STARTS_A_LIST = re.compile(r"^(\d*)([-+.)=])")


def as_text(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def markdown_of(headline: Headline) -> str:
    lines = []
    if headline.columns:
        rule = "|" + "---|" * len(headline.columns)
        lines += [_row(headline.columns), rule, *map(_row, headline.rows), ""]
    lines += [f"**Methods.** {as_text(headline.methods)}", ""]
    if headline.notes:
        lines += [*map(_item, headline.notes), ""]
    lines.append(f"Bundle: `{headline.bundle}`")
    return "\n".join(lines) + "\n"


def _row(cells: list[str]) -> str:
    return "| " + " | ".join(map(as_text, cells)) + " |"


def _item(note: str) -> str:
    return "- " + _STARTS_A_LIST.sub(r"\1\\\2", as_text(note))
