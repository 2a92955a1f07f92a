"""Decides what a study's kits hold, and which of a snapshot's crops a returned kit speaks for."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from jobs.formats.annotations.names import name_in_a_kit
from jobs.formats.classes import class_named, is_background
from jobs.formats.documents import nearest, validate
from jobs.formats.kits.description import BACKGROUND_LABEL, KIT_FILE, UNSCORED, Kit, Legend
from jobs.formats.snapshot import Record, Snapshot
from jobs.positive_holdout.protocol import pins
from jobs.positive_holdout.protocol.schema import Protocol
from services.errors import InputError, Problems


def legend_of(
    target: str | None, classes: Mapping[str, int] | None, complete: bool, unlabelled: str | None
) -> Legend:
    if classes:
        fields = {"classes": classes, "unlabelled": _unlabelled_class(classes, unlabelled)}
    elif unlabelled:
        raise InputError("--unlabelled: is for classes. With one target, complete labels decide that.")
    else:
        name = (target or "target").strip()
        fields = {"target": name, "unlabelled": BACKGROUND_LABEL if complete else UNSCORED}
    return validate(fields, Legend, "The kit's labels")


def _unlabelled_class(classes: Mapping[str, int], asked: str | None) -> str:
    if asked is None:
        backgrounds = [name for name in classes if is_background(name)]
        asked = backgrounds[0] if len(backgrounds) == 1 else UNSCORED
    name = class_named(asked, classes)
    if name is None and asked != UNSCORED:
        hint = nearest(asked, classes)
        raise InputError(f"--unlabelled {asked}: is neither a class nor `{UNSCORED}`.{hint}")
    if name and name == class_named(UNSCORED, classes):
        raise InputError(f"The class {name!r} could be taken for no class. Give --unlabelled another's name.")
    return name or UNSCORED


def registered_crops(snapshot: Snapshot, protocol: Protocol, where: str) -> list[Record]:
    problems = Problems()
    problems.extend(pins.fingerprint_faults(snapshot, protocol.candidate_dataset_fingerprint, where))
    problems.raise_any()
    unknown = set(protocol.selected_ids) - snapshot.records.keys()
    if unknown:
        raise InputError(f"{where}: selects the crop {min(unknown)}, which the snapshot lacks.")
    return [snapshot.records[crop] for crop in protocol.selected_ids]


def by_name_in_a_kit(records: Sequence[Record]) -> dict[str, Record]:
    """In the order of those names, which says nothing of the crops' own."""
    crops = {name_in_a_kit(record): record for record in records}
    return dict(sorted(crops.items()))


def crops_of_kit(kit: Kit, folder: Path, records: Sequence[Record]) -> list[Record]:
    """In the snapshot's order."""
    given = set(kit.crops)
    found = [record for record in records if name_in_a_kit(record) in given]
    if len(found) < len(given):
        raise InputError(
            f"{folder / KIT_FILE}: {len(given) - len(found):,} of its {len(given):,} images are not in "
            "--dataset. Give the snapshot from which the kit was made."
        )
    return found
