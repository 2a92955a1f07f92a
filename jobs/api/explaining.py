"""Puts into words what differs from the nearest earlier run."""

from jobs.runtime.changes.differences import Changes, Difference
from jobs.runtime.spec import short

MAX_LINES = 10
MAX_VALUE_CHARACTERS = 72  # room for a SHA-256


def explain(changes: Changes, own_run: str) -> list[str]:
    earlier = "this run's last try"
    if changes.run != own_run:
        earlier = f"the nearest earlier run, {short(changes.run)}"
    lines = [f"What differs from {earlier}, so that shards which depend on it are not reused:"]
    for difference in changes.differences[:MAX_LINES]:
        lines.append(f"  {_describe(difference)}")
    more = len(changes.differences) - MAX_LINES
    if more > 0:
        lines.append(f"  and {more:,} more, which --dry-run --json lists")
    return lines


def _describe(difference: Difference) -> str:
    if difference.kind == "file":
        return _describe_file(difference)
    if difference.kind == "device":
        subject = "device"
    elif difference.kind == "method version":
        subject = f"method version of {difference.name}"
    else:
        subject = f"{difference.kind} {difference.name}"
    if difference.path:
        subject += f" in {difference.path}"

    earlier = _value(difference.earlier)
    now = _value(difference.now)
    if max(len(earlier), len(now)) > MAX_VALUE_CHARACTERS:
        return f"{subject}: has another value"
    return f"{subject}: was {earlier}, is {now}"


def _value(value: str | None) -> str:
    if value is None:
        return "not set"
    return value if value and value.isprintable() else repr(value)


def _describe_file(file: Difference) -> str:
    """The job's name for a file is its role, such as `labels`. The user knows it by its path."""
    subject = f"file {file.name}"
    if file.path and file.path != file.name:
        subject += f" ({file.path})"
    if file.earlier is None:
        return f"{subject}: is new"
    if file.now is None:
        return f"{subject}: is left out"
    return f"{subject}: has other bytes"
