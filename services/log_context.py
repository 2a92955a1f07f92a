"""The details, such as the run and the shard, that every line of the log gets while a block runs."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar

_context: ContextVar[Mapping[str, object]] = ContextVar("log_context")


def current_context() -> Mapping[str, object]:
    return _context.get({})


@contextmanager
def log_context(**details: object) -> Iterator[None]:
    token = _context.set({**current_context(), **details})
    try:
        yield
    finally:
        _context.reset(token)
