"""`export tasks`: writes each reviewer a blind kit for an annotation tool."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.cli.main import new_app
from jobs.cli.terminal import show
from jobs.formats.classes import parse_classes
from jobs.formats.documents import validate
from jobs.formats.kits.description import Kit, Tool
from jobs.formats.kits.writing import write_kits
from jobs.formats.new_files import new_folder
from jobs.formats.snapshot import name_key
from jobs.notes.numbers import counted
from jobs.positive_holdout.freeze.offering import open_protocol, open_snapshot
from jobs.positive_holdout.freeze.study import PROTOCOL
from jobs.positive_holdout.labels.kits import by_name_in_a_kit, legend_of, registered_crops
from jobs.positive_holdout.labels.reviews import MAX_REVIEWS, review_file
from jobs.positive_holdout.protocol.schema import ReviewerType
from services.errors import InputError
from services.names import file_name

command = new_app()


@command.callback()
def _group() -> None:
    """Write the files that other programs need."""


@command.command()
def tasks(
    snapshot: Annotated[Path, Argument(metavar="SNAPSHOT", help="The crops to label.")],
    tool: Annotated[Tool, Option(help="What the reviewers draw in.")],
    reviewer: Annotated[list[str], Option(metavar="NAME", help="Who gets a kit. Repeat it.")],
    out: Annotated[Path, Option(metavar="DIR", help="A new folder, with one kit for each reviewer.")],
    protocol: Annotated[
        Path | None, Option(metavar="FILE", help="Gives the crops and the labels. Default: ./protocol.json.")
    ] = None,
    target: Annotated[
        str | None, Option(metavar="NAME", help="What is drawn, such as 'solar panels'.")
    ] = None,
    classes: Annotated[
        list[str] | None,
        Option("--class", metavar="NAME=VALUE", help="A class, and its value in a mask. Repeat it."),
    ] = None,
    complete_labels: Annotated[
        bool, Option("--complete-labels", help="What is not drawn is background.")
    ] = False,
    reviewer_type: Annotated[ReviewerType | None, Option(help="Who labels. Default: human.")] = None,
    unlabelled: Annotated[
        str | None, Option(metavar="NAME", help="The class of pixels that no shape covers, or `ignore`.")
    ] = None,
) -> None:
    """Write each reviewer a blind kit for Label Studio, CVAT, LabelMe or QGIS."""
    folders = _folders(reviewer)
    source = open_snapshot(snapshot)
    if protocol is None and (target or classes):
        if target and classes:
            raise InputError("--target and --class: give one target, or the classes.")
        records = list(source.records.values())
        legend = legend_of(target, parse_classes(classes), complete_labels, unlabelled)
    else:
        path = _protocol_file(
            protocol, has_own_flags=bool(target or classes or complete_labels or reviewer_type)
        )
        registered = open_protocol(path)
        if registered.annotation_schema.review_schema_version == "1.0":
            raise InputError(f"{path}: registers reviews of schema 1.0, and a kit's export gives 2.0.")
        records = registered_crops(source, registered, str(path))
        legend = legend_of(registered.target, registered.classes, registered.complete_labels, unlabelled)
        reviewer_type = registered.annotation_schema.reviewer_type

    crops = by_name_in_a_kit(records)
    shared: dict[str, object] = {"kit_format": 1, "tool": tool, "legend": legend, "crops": list(crops)}
    shared["reviewer_type"] = reviewer_type or "human"
    with new_folder(out) as staged:
        kits = {}
        for name, folder in folders.items():
            kits[staged / folder] = validate(shared | {"reviewer": name}, Kit, "The kit")
        write_kits(kits, source, crops, tool)

    written = f"{counted(len(kits), 'kit')} of {counted(len(crops), 'crop')}"
    show(f"Wrote {out}: {written}. Labels: {', '.join(legend.labels)}.")
    show("Give each reviewer their own folder, and nothing else. Its README.txt says what to do.")
    _show_next(snapshot, [out / folder for folder in folders.values()])


def _folders(reviewers: list[str]) -> dict[str, str]:
    """The name of each reviewer's folder."""
    names = [name.strip() for name in reviewers]
    if not all(names) or len({name_key(name) for name in names}) < len(names):
        raise InputError("--reviewer: give each reviewer a name of their own.")
    if len(names) > MAX_REVIEWS:
        raise InputError(f"--reviewer: {len(names)} are over the limit of {MAX_REVIEWS}.")
    return {name: file_name(name) for name in names}


def _protocol_file(given: Path | None, has_own_flags: bool) -> Path:
    if given is None and not Path(PROTOCOL).is_file():
        raise InputError(
            f"There is no {PROTOCOL} here to say what is drawn. Give --protocol FILE, or else --target NAME "
            "or each --class NAME=VALUE."
        )
    path = given or Path(PROTOCOL)
    if has_own_flags:
        raise InputError(
            f"{path}: says what is drawn, and by whom. Leave out --target, --class, --complete-labels and "
            "--reviewer-type."
        )
    return path


def _show_next(snapshot: Path, kits: list[Path]) -> None:
    show("\nWhen the kits are back in their places:")
    for index, kit in enumerate(kits):
        words = [kit, "--dataset", snapshot, "--attest-blind", "--out", review_file(index)]
        show(f"  holdout-jobs import review {shlex.join(map(str, words))}")
