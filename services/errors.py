"""Every failure that a user can act on, and the exit code that it ends in."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

MAX_PROBLEMS_SHOWN = 50


class JobsError(Exception):
    """The root of all expected failures. Each line of the message is one problem, and names its fix."""

    exit_code = 1


class InputError(JobsError):
    """Bad usage or input. Trying again cannot help."""

    exit_code = 2


class MismatchError(JobsError):
    """Bytes or figures differ from what was pinned."""

    exit_code = 3


class GateError(JobsError):
    """An evidence gate was not met."""

    exit_code = 4


class UnreachableError(JobsError):
    """The broker or the store does not answer."""

    exit_code = 5


def error_for(exit_code: int, message: str) -> JobsError:
    """Rebuild an error that crossed a process boundary as its exit code and message."""
    kinds = {kind.exit_code: kind for kind in (InputError, MismatchError, GateError, UnreachableError)}
    return kinds.get(exit_code, JobsError)(message)


class Problems:
    """Gathers independent problems, so that a user can mend them all in one pass."""

    def __init__(self) -> None:
        self._errors: list[JobsError] = []

    def __bool__(self) -> bool:
        return bool(self._errors)

    def add(self, error: JobsError) -> None:
        self._errors.append(error)

    def extend(self, errors: Iterable[JobsError]) -> None:
        for error in errors:
            self.add(error)

    @contextmanager
    def collect(self) -> Iterator[None]:
        """Note a problem with the input that the block raises, and carry on after the block."""
        try:
            yield
        except (InputError, MismatchError, GateError) as error:
            self.add(error)

    def raise_any(self) -> None:
        """Raise all the problems as one error, with the exit code of the first."""
        if not self._errors:
            return
        lines = []
        for error in self._errors:
            lines += str(error).splitlines()
        lines = list(dict.fromkeys(lines))  # each once, in order

        left_out = len(lines) - MAX_PROBLEMS_SHOWN
        if left_out > 1:
            lines[MAX_PROBLEMS_SHOWN:] = [f"… and {left_out:,} more problems."]
        first = self._errors[0]
        raise error_for(first.exit_code, "\n".join(lines))
