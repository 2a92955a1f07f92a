"""A map's report: `map.json`, the terminal's summary, and what the page shows."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from jobs.formats import ground
from jobs.formats.documents import dump_json
from jobs.formats.snapshot import Georeference
from jobs.inference.stages import Loaded
from jobs.mapping import wordings
from jobs.mapping.joining import Joined
from jobs.mapping.registered import Settings
from jobs.mapping.spec import PROTOCOL, RASTER, Parameters
from jobs.notes import Note, with_codes
from jobs.notes.numbers import count, counted, percent
from jobs.reports.answer import Answer
from jobs.reports.colours import colours_of
from jobs.reports.figures import bars
from jobs.runtime import Report, Run, Summary

REPORT_FILE = "map.json"
MAP_FILE = "map.tif"
CLASSES_ON_FIRST_SCREEN = 5


@dataclass(frozen=True)
class Map:
    parameters: Parameters
    protocol: Settings | None
    georeference: Georeference | None
    loaded: Loaded
    joined: Joined
    part_files: Mapping[str, str]  # digests, by their paths in the bundle

    @property
    def pixels(self) -> dict[str, int]:
        """By each class's name."""
        return dict(zip(self.parameters.frozen.classes, self.joined.pixels, strict=True))

    @property
    def mapped_pixels(self) -> int:
        return sum(self.joined.pixels)

    @property
    def no_data_pixels(self) -> int:
        return math.prod(self.parameters.raster.size) - self.mapped_pixels

    @property
    def pixel_metres(self) -> tuple[float, float] | None:
        """The width and the height on the ground of the pixel at the centre."""
        if self.georeference is None:
            return None
        across, down = ground.pixel_metres(self.georeference, *self.parameters.raster.size)
        return float(f"{across:.4g}"), float(f"{down:.4g}")


def _warnings(made: Map) -> list[Note]:
    """Where the map was made otherwise than the protocol's evaluation."""
    protocol = made.protocol
    if protocol is None:
        return []
    warnings = []
    if made.pixel_metres:
        metres = math.sqrt(math.prod(made.pixel_metres))
        if not math.isclose(metres, protocol.gsd_m, rel_tol=protocol.gsd_tolerance):
            warnings.append(wordings.OTHER_RESOLUTION(metres=metres, registered=protocol.gsd_m))

    window = made.parameters.frozen.window
    if window != protocol.evaluated_window:
        warnings.append(wordings.OTHER_WINDOW(size=window.size, stride=window.stride))

    bands = made.parameters.raster.bands
    if bands and protocol.bands and bands.summary != protocol.bands.summary:
        warnings.append(wordings.OTHER_BANDS())
    return warnings


def _document(run: Run, made: Map, warnings: list[Note], limitations: list[Note]) -> dict[str, object]:
    raster = made.parameters.raster
    frozen = made.parameters.frozen
    classes = {}
    for name, pixels in made.pixels.items():
        classes[name] = {
            "value": frozen.classes[name],
            "pixels": pixels,
            "share": pixels / made.mapped_pixels,
        }
    return {
        "format": 1,
        "map": MAP_FILE,
        "classes": classes,
        "mapped_pixels": made.mapped_pixels,
        "no_data_pixels": made.no_data_pixels,
        "raster": {
            "sha256": run.inputs.digest(RASTER),
            "size": raster.size,
            "bands": raster.bands,
            "pixel_metres": made.pixel_metres,
        },
        "role": made.parameters.role,
        "model": frozen.model,
        "protocol_sha256": run.inputs.digest(PROTOCOL) if made.protocol else None,
        "device": made.loaded.machine.device,
        "package_versions": made.loaded.package_versions,
        **with_codes("warnings", warnings),
        **with_codes("limitations", limitations),
    }


def _summary(made: Map, notes: list[Note]) -> Summary:
    width, height = made.parameters.raster.size
    headline = f"{MAP_FILE}: {width:,}×{height:,} pixels, of which {made.no_data_pixels:,} hold no data."
    rows = []
    for name, pixels in made.pixels.items():
        value = made.parameters.frozen.classes[name]
        rows.append([name, str(value), count(pixels), percent(pixels / made.mapped_pixels)])
    return Summary(lines=[headline, *notes], columns=["Class", "Value", "Pixels", "Share"], rows=rows)


def _answer(made: Map, caveats: list[Note]) -> Answer:
    shares = {name: pixels / made.mapped_pixels for name, pixels in made.pixels.items()}
    largest_first = sorted(shares, key=shares.__getitem__, reverse=True)[:CLASSES_ON_FIRST_SCREEN]
    parts = [f"{name} on {percent(shares[name])}" for name in largest_first]
    frozen = made.parameters.frozen
    colours = colours_of(frozen.model.mask_values)
    fills = {name: "#" + bytes(colours[value]).hex() for name, value in frozen.classes.items()}
    shown = {name: shares[name] for name in largest_first}
    return Answer(
        finding=f"The model “{made.parameters.role}” was run over a whole image. Of its pixels, it predicts "
        f"{', '.join(parts)}. These are counts of predictions, so they have no interval.",
        picture=bars(shown, label="Share of all mapped pixels", show=percent, whole=1, fills=fills),
        rests_on=f"{counted(made.mapped_pixels, 'pixel')}, and on no labels.",
        caveats=caveats,
    )


def map_report(run: Run, made: Map) -> Report:
    warnings = _warnings(made)
    limitations = [wordings.NO_ESTIMATE_OF_AREA(), wordings.NO_ACCURACY()]
    document = _document(run, made, warnings, limitations)
    frozen = made.parameters.frozen
    context = {
        "map": made,
        "document": document,
        "raster": made.parameters.raster,
        "frozen": frozen,
        "colours": colours_of(frozen.model.mask_values),
        "picture": run.blobs.read(made.joined.picture),
    }
    return Report(
        main=REPORT_FILE,
        summary=_summary(made, [*warnings, limitations[0]]),
        answer=_answer(made, [*warnings, *limitations]),
        template="jobs.mapping:map.html",
        context=context,
        files={REPORT_FILE: dump_json(document)},
        blob_files={MAP_FILE: made.joined.geotiff, **made.part_files},
    )
