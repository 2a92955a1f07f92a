"""What `jobs.verify` returns, and the words in which a notebook and the `verify` command show it."""

from jobs.evidence import verdict as evidence
from services.errors import MAX_PROBLEMS_SHOWN


class Verdict(evidence.Verdict):
    """What a check of one bundle found. It has the fields that `verify --json` prints."""

    def __bool__(self) -> bool:
        """Any other object is true, so `assert jobs.verify(…)` would accept a forgery."""
        return self.passed

    def __repr__(self) -> str:
        return f"<Verdict: {outcome_in_words(self)} ({self.depth}), problems: {len(self.problems)}>"

    def __str__(self) -> str:
        lines = [heading(self), *remarks(self)]
        for title, items in _sections(self).items():
            lines += as_list(title, items)
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        from jobs.reports.page import render_page  # the command needs no templates

        context = {
            "verdict": self,
            "heading": heading(self),
            "remarks": remarks(self),
            "sections": _sections(self),
        }
        return render_page("jobs.api:verdict.html", context)


def outcome_in_words(verdict: evidence.Verdict) -> str:
    return verdict.outcome.replace("-", " ")


def heading(verdict: evidence.Verdict) -> str:
    bundle = verdict.bundle or "unknown"
    return f"Bundle {bundle}: {outcome_in_words(verdict)} ({verdict.depth})"


def page_remarks(verdict: evidence.Verdict) -> list[str]:
    lines = []
    if verdict.left_page_uncompared:
        lines.append(f"The page was not compared: the bundle says that release {verdict.release} wrote it.")
    if verdict.fresh_page:
        lines.append(f"Read the fresh page, made from the recomputed figures: {verdict.fresh_page}")
    return lines


def remarks(verdict: evidence.Verdict) -> list[str]:
    """What stands right below the heading."""
    lines = page_remarks(verdict)
    if verdict.pixels_differing and not verdict.passed:
        lines.append(
            f"{verdict.pixels_differing:,} pixels differ, "
            f"{verdict.pixels_at_threshold:,} of them at the threshold."
        )
    return lines


def findings(verdict: evidence.Verdict) -> dict[str, list[str]]:
    """What a verdict that passed does and does not show, under their titles."""
    if not verdict.passed:
        return {}
    return {"Established": verdict.established, "Not established": verdict.not_established}


def problem_lines(verdict: evidence.Verdict, where_all_are: str) -> list[str]:
    """The first problems, and then what may explain them."""
    if not verdict.problems:
        return []
    lines = verdict.problems[:MAX_PROBLEMS_SHOWN]
    hidden = len(verdict.problems) - len(lines)
    if hidden:
        lines.append(f"… and {hidden:,} more, which {where_all_are} lists.")
    return lines + verdict.notes


def as_list(title: str, items: list[str]) -> list[str]:
    bullets = [f"  - {item}" for item in items]
    return [f"{title}:", *bullets]


def _sections(verdict: evidence.Verdict) -> dict[str, list[str]]:
    sections = findings(verdict)
    if verdict.problems:
        sections["Problems"] = problem_lines(verdict, "`problems`")
    return sections
