"""Writes each reviewer's kit: the crops under names that say nothing, and the tool's own settings."""

from collections.abc import Mapping
from pathlib import Path

from jobs.formats.bands import KeptBands
from jobs.formats.crops import encode_png
from jobs.formats.documents import dump_json
from jobs.formats.false_colour import picture_of_crop
from jobs.formats.geotiff import encode_geotiff
from jobs.formats.kits.cvat import cvat_files
from jobs.formats.kits.description import IMAGES, KIT_FILE, LABELS, Kit, Tool
from jobs.formats.kits.instructions import instructions
from jobs.formats.kits.label_studio import label_studio_files
from jobs.formats.kits.labelme import labelme_files
from jobs.formats.kits.qgis import write_qgis_files
from jobs.formats.snapshot import Record, Snapshot

_FILES_OF = {"label-studio": label_studio_files, "cvat": cvat_files, "labelme": labelme_files}


def write_kits(kits: Mapping[Path, Kit], snapshot: Snapshot, crops: Mapping[str, Record], tool: Tool) -> None:
    """`kits` are by their folders, and `crops` by their names in a kit."""
    for folder, kit in kits.items():
        _write_settings(folder, kit, crops, snapshot.declaration.bands)
    for name, record in crops.items():
        suffix, data = _image_file(snapshot, record, tool)
        for folder in kits:
            (folder / IMAGES / f"{name}{suffix}").write_bytes(data)


def _write_settings(folder: Path, kit: Kit, crops: Mapping[str, Record], bands: KeptBands | None) -> None:
    (folder / IMAGES).mkdir(parents=True)
    (folder / LABELS).mkdir()
    files = {KIT_FILE: dump_json(kit), "README.txt": instructions(kit, bands)}
    if kit.tool == "qgis":
        write_qgis_files(folder, kit, crops)
    else:
        files |= _FILES_OF[kit.tool](kit)
    for name, data in files.items():
        (folder / name).write_bytes(data)


def _image_file(snapshot: Snapshot, record: Record, tool: Tool) -> tuple[str, bytes]:
    """The pixels are encoded anew, since a file's own tags could say where it came from, or what it shows."""
    pixels = picture_of_crop(snapshot, record)
    if tool == "qgis":
        assert record.georeference, "the project, which is written first, needs it too"
        return ".tif", encode_geotiff(pixels, record.georeference)
    return ".png", encode_png(pixels)
