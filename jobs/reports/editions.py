"""Editions of the reports' wording and layout, so that a later release can write an old page again.

A verifier compares a page exactly: a changed word or style rule misleads as well as a changed figure, and
a looser comparison for old bundles would be open to any forger who called a bundle old.

To change what a released edition shows, raise `EDITION`. Keep each template that changes as
`edition-N.NAME`, with the old number, and keep words that come from Python under `current_edition() <= N`.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

EDITION = 1

_chosen: ContextVar[int] = ContextVar("edition")


def current_edition() -> int:
    return _chosen.get(EDITION)


@contextmanager
def as_edition(edition: int) -> Iterator[None]:
    """Within the block, this process writes reports as that edition did."""
    import jinja2  # reading a bundle's run.json needs no templates

    from jobs.reports.page import environment

    templates = environment()
    latest = templates.loader
    assert latest
    kept = {
        name.removeprefix(prefix): latest.get_source(templates, name)[0]
        for prefix in (f"edition-{number}." for number in reversed(range(edition, EDITION)))
        for name in latest.list_templates()
        if name.startswith(prefix)
    }
    token = _chosen.set(edition)
    templates.loader = jinja2.ChoiceLoader([jinja2.DictLoader(kept), latest]) if kept else latest
    try:
        yield
    finally:
        templates.loader = latest
        _chosen.reset(token)
