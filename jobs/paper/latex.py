"""Sets a headline in LaTeX that needs no package. Whatever a user named stays text."""

from collections.abc import Sequence

from jobs.paper.fitting import column_widths, pages_of, pieces_of
from jobs.paper.headline import Headline
from jobs.paper.text import one_line

EM_A_CHARACTER = 0.5  # the width of a digit

_ESCAPES = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    # The default font has other signs in the places of these.
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\texttt{\char34}",
    "`": r"\textasciigrave{}",
    # The jobs' own signs, which pdfLaTeX does not know.
    "−": "$-$",
    "≥": r"$\geq$",
    "≤": r"$\leq$",
    "≈": r"$\approx$",
    "∞": r"$\infty$",
    "Δ": r"$\Delta$",
    "π": r"$\pi$",
    "κ": r"$\kappa$",
}


def as_text(text: str) -> str:
    escaped = one_line(text).translate(str.maketrans(_ESCAPES))
    while "--" in escaped:  # which would become a dash
        escaped = escaped.replace("--", "-{}-")
    if escaped.startswith(("[", "*")):  # the command before would take it for an option
        return "{}" + escaped
    return escaped


def latex_of(headline: Headline) -> str:
    lines = _table(headline) if headline.columns else []
    lines += [rf"\paragraph{{Methods.}} {as_text(headline.methods)}", ""]
    if headline.notes:
        items = [rf"  \item {as_text(note)}" for note in headline.notes]
        lines += [r"\begin{itemize}\footnotesize\raggedright", *items, r"\end{itemize}", ""]
    lines.append(rf"\noindent Bundle: {{\footnotesize\texttt{{{headline.bundle}}}}}")
    return "\n".join(lines) + "\n"


def _table(headline: Headline) -> list[str]:
    """A wide table wraps its cells, and a long one goes on in further tables."""
    columns, *rows = [list(map(one_line, cells)) for cells in [headline.columns, *headline.rows]]
    widths = column_widths([columns, *rows])
    layout = "".join(f"p{{{width * EM_A_CHARACTER:g}em}}" if width else "l" for width in widths)
    caption = rf"Results of {as_text(headline.job)}, from bundle \texttt{{{headline.bundle[:12]}}}"

    lines: list[str] = []
    for page in pages_of(rows, widths):
        continued = ", continued" if lines else ""
        if continued:
            lines.append(r"\clearpage")  # LaTeX can hold back only so many tables
        lines += [
            r"\begin{table}[htbp]",
            r"  \centering\footnotesize\setlength{\tabcolsep}{3pt}",
            rf"  \caption{{{caption}{continued}.}}",
            rf"  \begin{{tabular}}{{{layout}}}",
            r"    \hline",
            _row(columns, widths),
            r"    \hline",
            *(_row(cells, widths) for cells in page),
            r"    \hline",
            r"  \end{tabular}",
            r"\end{table}",
            "",
        ]
    return lines


def _row(cells: Sequence[str], widths: Sequence[int | None]) -> str:
    texts = [_wrapping(cell) if width else as_text(cell) for cell, width in zip(cells, widths, strict=True)]
    end = r"\tabularnewline" if widths[-1] else r"\\"  # \raggedright takes the short one for itself
    return f"    {' & '.join(texts)} {end}"


def _wrapping(cell: str) -> str:
    words = []
    for word in cell.split():
        words.append(r"\allowbreak{}".join(map(as_text, pieces_of(word))))
    return r"\raggedright " + " ".join(words)
