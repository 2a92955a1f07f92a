"""Sets a headline in LaTeX that needs no package. Whatever a user named stays text."""

from jobs.paper.headline import Headline
from jobs.paper.text import one_line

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
        lines += [r"\begin{itemize}", *items, r"\end{itemize}", ""]
    lines.append(rf"\noindent Bundle: {{\footnotesize\texttt{{{headline.bundle}}}}}")
    return "\n".join(lines) + "\n"


def _table(headline: Headline) -> list[str]:
    return [
        r"\begin{table}[htbp]",
        r"  \centering\footnotesize",
        rf"  \caption{{Results of {as_text(headline.job)}, from bundle \texttt{{{headline.bundle[:12]}}}.}}",
        rf"  \begin{{tabular}}{{{'l' * len(headline.columns)}}}",
        r"    \hline",
        _row(headline.columns),
        r"    \hline",
        *map(_row, headline.rows),
        r"    \hline",
        r"  \end{tabular}",
        r"\end{table}",
        "",
    ]


def _row(cells: list[str]) -> str:
    return "    " + " & ".join(map(as_text, cells)) + r" \\"
