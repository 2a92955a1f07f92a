"""Rendering a template. Everything is escaped, so users' text stays text."""

import base64
from collections.abc import Mapping
from functools import cache
from importlib import resources

import jinja2

from jobs.notes.numbers import count, from_to, number, percent, points
from jobs.reports.answer import plain_verdict
from jobs.reports.outline import outline


def data_url(data: bytes, media_type: str = "image/png") -> str:
    return f"data:{media_type};base64,{base64.b64encode(data).decode()}"


def _load_template(name: str) -> str:
    """`base.html` is one of the shared templates, and `jobs.bootstrap:page.html` is that package's own."""
    package, _, file = name.rpartition(":")
    folder = resources.files(package or "jobs.reports") / "templates"
    return (folder / file).read_text(encoding="utf-8")


@cache
def environment() -> jinja2.Environment:
    templates = jinja2.Environment(
        loader=jinja2.FunctionLoader(_load_template),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(count=count, percent=percent, points=points, number=number, data_url=data_url)
    templates.filters.update(plain_verdict=plain_verdict)
    templates.globals.update(outline=outline, from_to=from_to, percent=percent, points=points)
    return templates


def render_page(template: str, context: Mapping[str, object]) -> str:
    return environment().get_template(template).render(context)
