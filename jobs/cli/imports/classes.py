"""The flags of `import review` that are about classes, and what it says of a review that has them."""

from dataclasses import replace
from pathlib import Path

from jobs.cli.terminal import say, show
from jobs.formats.annotations.labels import listed
from jobs.formats.annotations.options import Overlap, Reading
from jobs.formats.classes import class_named, parse_classes
from jobs.formats.documents import nearest
from jobs.formats.snapshot import name_key
from jobs.positive_holdout.labels.class_importing import ClassImport
from services.errors import InputError


def with_classes(
    how: Reading, classes: list[str] | None, as_class: list[str] | None, unlabelled: str | None
) -> Reading:
    values = parse_classes(classes)
    if values is None:
        if as_class or unlabelled:
            raise InputError(
                "--as-class and --unlabelled are for classes. Name each with --class NAME=VALUE."
            )
        return how
    if how.positive or how.background:
        raise InputError(
            "--class: cannot be given with --positive or --background, which are for one target. "
            "To put a label into a class, give --as-class LABEL=NAME."
        )
    how = replace(how, classes=values, unlabelled=unlabelled)
    return replace(how, as_class=_classes_by_label(as_class or [], how))


def _classes_by_label(flags: list[str], how: Reading) -> dict[str, str]:
    by_label: dict[str, str] = {}
    for flag in flags:
        label, name = _label_and_class(flag, how)
        is_taken = name_key(label) in map(name_key, by_label)
        if is_taken or how.kind_of(label):
            raise InputError(f"--as-class {flag}: {label!r} is given twice, here or to --ignore. Choose one.")
        by_label[label] = name
    return by_label


def _label_and_class(flag: str, how: Reading) -> tuple[str, str]:
    """Either side may hold an equals sign, so the name decides where the flag is split."""
    for index, character in enumerate(flag):
        if character == "=" and index > 0:
            name = class_named(flag[index + 1 :], how.classes)
            if name:
                return flag[:index].strip(), name
    hint = nearest(flag.rpartition("=")[2], how.classes)
    raise InputError(f"--as-class {flag}: write it as LABEL=NAME, with the name of a --class.{hint}")


def check_overlap(overlap: Overlap, how: Reading) -> None:
    if how.classes and overlap in ("positive", "background"):
        raise InputError(
            f"--overlap {overlap}: is for one target. With classes, give order, smaller or ignore."
        )
    if not how.classes and overlap == "smaller":
        raise InputError("--overlap smaller: is for classes. Give positive, background, order or ignore.")


def show_classes(out: Path, found: ClassImport) -> None:
    show(f"Wrote {out}: {len(found.classes)} classes, on {len(found.samples):,} crops.")
    for name, value in found.classes.items():
        labels = [label for label, own_name in found.labels.classes.items() if own_name == name]
        source = f", read from {listed(labels)}" if labels else ""
        show(f"Class {name} ({value}): {found.pixels[name]:,} pixels{source}.")
    if found.labels.ignored:
        show(f"Read as ignore: {listed(found.labels.ignored)}.")
    if found.unlabelled_pixels:
        fate = found.unlabelled_class or "unscored"
        show(f"No shape covers {found.unlabelled_pixels:,} pixels, so they are {fate}. See --unlabelled.")
    for name, pixels in found.lost_pixels.most_common():
        show(f"{name} lost {pixels:,} pixels to classes that overlap it.")

    absent = [name for name in found.classes if not found.pixels[name]]
    if absent:
        say(f"No pixel has these classes. Check their names and values: {listed(absent)}.")
