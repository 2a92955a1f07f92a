"""`submit map-accuracy`: the job's options, and the checks that are made before anything is stored."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from jobs.formats.imagery.alone import open_alone
from jobs.formats.sample_design import SampleDesign, read_design
from jobs.map_accuracy.estimating import spec
from jobs.map_accuracy.estimating.figures import check_every_stratum_has_a_label
from jobs.map_accuracy.labels.designed import join_labels, pinned_design
from jobs.map_accuracy.labels.legend import Legend
from jobs.map_accuracy.labels.plain import read_plain_sample
from jobs.map_accuracy.labels.tables import offer_table
from jobs.map_accuracy.sampling.flags import named_values
from jobs.map_accuracy.sampling.offering import SUFFIXES, offer_rasters, place_rasters
from jobs.map_accuracy.sampling.spec import MAX_TILES, Piece
from jobs.rating.log.reading import is_log
from jobs.runtime import Submission
from jobs.runtime.inputs import LocalInputs
from services.digests import digest_json
from services.errors import InputError

FIRST_LINE_BYTES = 1 << 16
LOWEST_LEVEL = 0.5
HIGHEST_LEVEL = 0.999
MAX_PIXEL_AREA = 1e12


def submit(
    submission: Submission,
    sample: Annotated[
        Path,
        Argument(metavar="SAMPLE", help="A `map-sample` bundle, or a table of stratum, map and reference."),
    ],
    strata_sizes: Annotated[
        Path | None, Option(metavar="SIZES", help="For a table: a table of stratum and pixels.")
    ] = None,
    labels: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="For a bundle: tables, GIS files, rasters, or the log of `rate serve`."),
    ] = None,
    pixel_area: Annotated[
        float | None, Option(metavar="M2", help="In square metres, for hectares. A bundle knows its own.")
    ] = None,
    no_label: Annotated[
        list[str] | None, Option(metavar="WORD", help="A label which says that no one could tell.")
    ] = None,
    extra_class: Annotated[
        list[str] | None, Option(metavar="NAME[=VALUE]", help="A class of the labels that the map lacks.")
    ] = None,
    id_column: Annotated[str, Option(metavar="NAME", help="The units' ids.")] = "unit",
    stratum_column: Annotated[str, Option(metavar="NAME", help="The units' strata.")] = "stratum",
    map_column: Annotated[str, Option(metavar="NAME", help="The map's classes.")] = "map",
    reference_column: Annotated[str, Option(metavar="NAME", help="The true classes.")] = "reference",
    level: Annotated[float, Option(metavar="P", help="The intervals' confidence level.")] = 0.95,
) -> spec.Parameters:
    """Estimate each class's area, and a map's accuracy, from a labelled stratified sample."""
    if not LOWEST_LEVEL <= level <= HIGHEST_LEVEL:
        raise InputError(f"--level {level:g}: give one from {LOWEST_LEVEL} to {HIGHEST_LEVEL}, such as 0.95.")
    if pixel_area is not None and not (math.isfinite(pixel_area) and 0 < pixel_area < MAX_PIXEL_AREA):
        raise InputError(f"--pixel-area {pixel_area:g}: give square metres, such as 900 for pixels of 30 m.")
    parameters = spec.Parameters(
        columns=spec.Columns(
            id=id_column, stratum=stratum_column, map=map_column, reference=reference_column
        ),
        label_tables=[],
        label_rasters=[],
        extra_classes=_extra_classes(extra_class or []),
        no_label=sorted(set(no_label or [])),
        pixel_area=pixel_area,
        level=level,
    )
    if sample.is_dir():
        if strata_sizes:
            raise InputError("--strata-sizes goes with a table. A bundle has its own, so leave the flag out.")
        return _submit_bundle(submission, sample, labels or [], parameters)

    inputs = submission.inputs
    offer_table(inputs, spec.SAMPLE, sample)
    if labels:
        raise InputError(
            "--labels goes with the folder of a `map-sample` bundle. A table holds its own labels."
        )
    if not strata_sizes:
        raise InputError("Give --strata-sizes: a table of `stratum`, and of its `pixels` in the whole map.")
    offer_table(inputs, spec.SIZES, strata_sizes)
    check_every_stratum_has_a_label(read_plain_sample(inputs, parameters))
    return parameters


def _extra_classes(texts: list[str]) -> dict[str, int | None]:
    """Each class's value, or None where only its name was given."""
    with_values = [text for text in texts if "=" in text]
    classes = dict[str, int | None](named_values(with_values, "--extra-class"))
    for text in texts:
        name = text.strip()
        if name and "=" not in name:
            classes[name] = None
    return classes


def _submit_bundle(
    submission: Submission, folder: Path, labels: list[Path], parameters: spec.Parameters
) -> spec.Parameters:
    design, bundle = read_design(folder)
    if not labels:
        raise InputError(f"Give the labels of {folder} with --labels FILE.")
    if parameters.pixel_area and design.area_unit == "m2":
        raise InputError(f"--pixel-area: {folder} knows each pixel's true area. Leave the flag out.")
    rasters = [path for path in labels if path.is_dir() or path.suffix.lower() in SUFFIXES]
    if rasters and rasters != labels:
        raise InputError("--labels: give rasters or tables, and not both.")

    inputs = submission.inputs
    inputs.add_folder(spec.BUNDLE, folder)
    pinned_design(inputs, with_tiles=bool(rasters))
    if rasters:
        Legend(design, parameters)  # which checks the flags
        pieces = _offer_rasters(inputs, design, rasters, parameters.extra_classes)
        parameters = parameters.model_copy(update={"label_rasters": pieces})
    elif any(map(_is_rating_log, labels)):
        if len(labels) > 1:
            raise InputError("--labels: give the log of `rate serve` by itself.")
        inputs.add_file(spec.RATINGS, labels[0])
    else:
        names = [f"{spec.LABEL_TABLES}/{number}" for number in range(1, len(labels) + 1)]
        for name, path in zip(names, labels, strict=True):
            offer_table(inputs, name, path)
        parameters = parameters.model_copy(update={"label_tables": names})
    if not rasters:
        check_every_stratum_has_a_label(join_labels(inputs, design, parameters))

    # Drawing again until the area pleases would void the interval, so a report lists earlier samples.
    submission.looks_at("maps", design.map.files)
    label_files = [file.sha256 for name, file in inputs.taken.items() if not name.startswith(spec.BUNDLE)]
    submission.name_conditions({"sample": bundle, "labels": digest_json(sorted(label_files))})
    return parameters


def _is_rating_log(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as stream:
        return is_log(stream.readline(FIRST_LINE_BYTES))


def _offer_rasters(
    inputs: LocalInputs, design: SampleDesign, paths: list[Path], extra_classes: dict[str, int | None]
) -> list[Piece]:
    names = offer_rasters(inputs, spec.LABEL_RASTERS, paths, most=MAX_TILES)
    pieces = place_rasters(inputs, names, design.map.georeference)
    classes = {each.value: name for name, each in design.classes.items()}
    classes |= {value: name for name, value in extra_classes.items() if value is not None}
    for piece in pieces:
        path = inputs.location(piece.name)
        if piece.digest in design.map.files:
            raise InputError(f"{path}: is the map itself. Give labels that were made without it.")
        if design.map.georeference is None and piece.box[2:] != design.map.size:
            raise InputError(f"{path}: has another size than the map, and neither has georeferencing.")
        with open_alone(path, str(path)) as dataset:
            if dataset.nodata in classes:
                raise InputError(
                    f"declares {dataset.nodata:g} as no data, which is the class "
                    f"{classes[dataset.nodata]!r}. Give it another, as `gdal_edit -a_nodata 255` does."
                )
    return pieces
