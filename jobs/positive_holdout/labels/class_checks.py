"""Checks that a review has exactly the classes of its protocol."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from pydantic import BaseModel

from jobs.formats.classes import Classes, class_flags
from jobs.formats.documents import nearest, parse_json, read_document
from services.errors import InputError, JobsError, Problems


class _ClassesOfReview(BaseModel):
    """A review without its samples."""

    classes: Classes | None = None


def class_faults(
    reviewed: Mapping[str, int] | None, registered: Mapping[str, int] | None, where: str
) -> Iterator[JobsError]:
    if not registered:
        if reviewed:
            flags = shlex.join(class_flags(reviewed))
            yield InputError(
                f"{where}: has classes, and the protocol has one target. Register with {flags}, "
                "or import the review again with --positive."
            )
        return

    fix = "Give `import review` and `register` the same --class flags."
    if not reviewed:
        flags = shlex.join(class_flags(registered))
        yield InputError(f"{where}: has one target, and no classes. Import it again with {flags}.")
        return
    for name, value in registered.items():
        if name not in reviewed:
            hint = nearest(name, reviewed.keys() - registered.keys())
            yield InputError(f"{where}: does not map the class {name!r}.{hint} {fix}")
        elif reviewed[name] != value:
            yield InputError(
                f"{where}: the class {name!r} has the value {reviewed[name]}, and in the protocol {value}. "
                f"{fix} If the export numbers its classes otherwise, import it with --as-class."
            )
    for name in reviewed:
        if name not in registered:
            yield InputError(f"{where}: has the class {name!r}, which the protocol lacks. {fix}")


def check_classes_of_files(reviews: Sequence[Path], registered: Mapping[str, int] | None) -> None:
    """For `register`. Reviews that are made later are checked by the freeze."""
    problems = Problems()
    for path in reviews:
        if not path.is_file():
            continue
        data = read_document(path)
        try:
            review = parse_json(data, _ClassesOfReview, str(path))
        except InputError as fault:
            if registered:  # a study of one target may be registered beside a review that is unfinished
                problems.extend([fault])
            continue
        problems.extend(class_faults(review.classes, registered, str(path)))
    problems.raise_any()
