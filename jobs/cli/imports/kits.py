"""Lets a kit from `export tasks` stand in for the flags of `import review`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from jobs.cli.imports.classes import with_classes
from jobs.formats.annotations.labels import listed
from jobs.formats.annotations.options import Reading
from jobs.formats.classes import parse_classes
from jobs.formats.kits.description import BACKGROUND_LABEL, KIT_FILE, LABELS, Kit, kit_around, read_kit
from services.errors import InputError


@dataclass(frozen=True)
class ReturnedKit:
    folder: Path
    kit: Kit
    export: Path

    def reading(
        self, how: Reading, classes: list[str] | None, as_class: list[str] | None, unlabelled: str | None
    ) -> Reading:
        """The kit's labels, and any more that the user's own flags map."""
        legend = self.kit.legend
        if classes and parse_classes(classes) != legend.classes:
            raise InputError(f"--class: differs from the labels in {self.folder / KIT_FILE}. Leave it out.")
        if legend.classes:
            flags = [f"{name}={value}" for name, value in legend.classes.items()]
            return with_classes(how, flags, as_class, unlabelled or legend.unlabelled)
        positive = [*how.positive, legend.target or ""]
        background = [*how.background, BACKGROUND_LABEL]
        return with_classes(
            replace(how, positive=positive, background=background), None, as_class, unlabelled
        )

    def check_labels(self, unmapped: Sequence[str]) -> None:
        """A kit has no label that marks nothing, so this one is a slip, and its shapes would be lost."""
        if unmapped:
            raise InputError(
                f"{self.export}: has labels that the kit lacks: {listed(unmapped)}. Mend them, or give each "
                "to --positive, --background or --ignore."
            )


def find_kit(source: Path, named: Path | None) -> ReturnedKit | None:
    folder = named or kit_around(source)
    if folder is None:
        return None
    kit = read_kit(folder)
    if not (source / KIT_FILE).is_file():
        return ReturnedKit(folder, kit, source)

    if not source.samefile(folder):
        raise InputError(f"{source}: is a kit, and --kit names another. Leave --kit out.")
    export = source / LABELS
    if not export.is_dir() or not any(export.iterdir()):
        raise InputError(
            f"{export}: holds nothing yet. Put the reviewer's export there, or name it in place of the kit "
            f"and give --kit {source}."
        )
    return ReturnedKit(folder, kit, export)
