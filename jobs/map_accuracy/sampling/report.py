"""A sample's report: `design.json`, its tables, the labellers' files, and the page."""

from collections.abc import Mapping
from dataclasses import replace

from jobs.formats import ground
from jobs.formats.sample_design import (
    DESIGN_FILE,
    FOR_LABELLERS,
    SQUARE_METRES_A_HECTARE,
    Cover,
    SampleDesign,
)
from jobs.formats.tables import write_csv
from jobs.inference.windows import Box
from jobs.map_accuracy.sampling import wordings
from jobs.map_accuracy.sampling.cells import region_of
from jobs.map_accuracy.sampling.geopackage import write_geopackage
from jobs.map_accuracy.sampling.spec import Parameters
from jobs.notes import Note
from jobs.notes.numbers import counted, number
from jobs.reports.answer import Answer
from jobs.reports.figures import bars
from jobs.reports.publication import Publication, Section
from jobs.reports.sheet import Sheet
from jobs.runtime import Report, Run
from jobs.runtime.publication import report_of

STRATA_ON_FIRST_SCREEN = 6
ENOUGH_UNITS = {"pixel": 20, "tile": 5}


def _cautions(run: Run, parameters: Parameters, design: SampleDesign, disagreeing: int) -> list[Note]:
    cautions = [wordings.KEEP_FROM_LABELLERS()]
    enough = ENOUGH_UNITS[design.unit]
    few = [name for name, stratum in design.strata.items() if stratum.drawn < min(enough, stratum.units)]
    if few:
        cautions.append(wordings.FEW_UNITS(least=enough, strata=few))

    hardly_drawn = []
    for name, of_class in design.classes.items():
        holding = [unit.map[name].pixels for unit in design.units if name in unit.map]
        if name not in few and len(holding) < enough and sum(holding) < of_class.pixels:
            hardly_drawn.append(name)
    if hardly_drawn:
        cautions.append(wordings.CLASS_WITHOUT_STRATUM(least=enough, classes=hardly_drawn))

    if disagreeing:
        cautions.append(wordings.FILES_DISAGREE(pixels=disagreeing))
    region = region_of(parameters.frame, run.blobs)
    if region and not region.lies_within(Box(0, 0, *design.map.size)):
        cautions.append(wordings.REGION_BEYOND_MAP())
    pixel_m = (design.population.area / design.population.pixels) ** 0.5
    if region and (grids := region.grids_passed_over(design.map.size, pixel_m)):
        cautions.append(wordings.REGION_WITHOUT_GRID(grids=grids))
    if design.no_data.pixels:
        cautions.append(wordings.NO_DATA(pixels=design.no_data.pixels, share=design.no_data_share))
    if design.map.georeference is None:
        cautions.append(wordings.NO_GEOREFERENCING())
    return cautions


def _size(cover: Cover, design: SampleDesign) -> dict[str, object]:
    hectares = cover.area / SQUARE_METRES_A_HECTARE if design.area_unit == "m2" else None
    return {"pixels": cover.pixels, "hectares": hectares}


def _strata(design: SampleDesign) -> Sheet:
    rows = []
    for name, stratum in design.strata.items():
        tiles = {"tiles": stratum.units} if design.unit == "tile" else {}
        drawn = {"drawn": stratum.drawn, "inclusion_probability": stratum.drawn / stratum.units}
        rows.append({"stratum": name, **_size(stratum, design), **tiles, **drawn})
    return Sheet.of(rows)


def _classes(design: SampleDesign) -> Sheet:
    rows = []
    for name, each in design.classes.items():
        share = each.area / design.population.area
        rows.append({"class": name, "value": each.value, **_size(each, design), "share": share})
    return Sheet.of(rows)


def _units(design: SampleDesign) -> Sheet:
    rows = []
    for unit in design.units:
        row: dict[str, object] = {"unit": unit.id, "stratum": unit.stratum}
        if design.unit == "pixel":
            (row["map"],) = unit.map
        row |= unit.model_dump(include={"inclusion_probability", "column", "row", "x", "y"})
        rows.append(row)
    return Sheet.of(rows)


def _labellers_table(design: SampleDesign) -> bytes:
    """A pixel gets a `reference` to fill in, and a tile a column for each class."""
    grid = design.map.georeference
    blank_columns = ["reference"] if design.unit == "pixel" else list(design.classes)
    rows = []
    for unit in design.units:
        degrees = ground.to_degrees(grid.crs).transform(unit.x, unit.y) if grid else (None, None)
        on_earth = [each if each is not None and abs(each) <= 360 else None for each in degrees]
        rows.append([unit.id, unit.x, unit.y, *on_earth, *[None] * len(blank_columns)])
    return write_csv(["unit", "x", "y", "longitude", "latitude", *blank_columns], rows)


def _answer(design: SampleDesign, cautions: list[Note]) -> Answer:
    side = design.unit_side
    units = "pixels" if design.unit == "pixel" else f"tiles of {side}×{side} pixels"
    whole = f"{design.population.pixels:,} pixels"
    if design.area_unit == "m2":
        whole = f"{number(design.population.area / SQUARE_METRES_A_HECTARE)} ha"
    most_drawn = sorted(design.strata.items(), key=lambda pair: -pair[1].drawn)[:STRATA_ON_FIRST_SCREEN]
    return Answer(
        finding=f"{len(design.units):,} {units} were drawn at random from a map of {whole}. Once they are "
        "labelled, they give each class's area with an interval.",
        picture=bars({name: stratum.drawn for name, stratum in most_drawn}, label=f"Drawn {design.unit}s"),
        rests_on=f"a count of the whole map, in {counted(len(design.strata), 'stratum', 'strata')}.",
        caveats=cautions[:1],
    )


def sample_report(
    run: Run, parameters: Parameters, design: SampleDesign, tile_files: Mapping[str, str], disagreeing: int
) -> Report:
    cautions = _cautions(run, parameters, design, disagreeing)
    strata = _strata(design)
    classes = _classes(design)
    how = (
        f"The allocation is {design.allocation}, and the seed is {design.seed}. Within a stratum every "
        f"{design.unit} had the same chance, and none is drawn twice."
    )
    count = ["A count of pixels is no estimate of area, since the map's errors do not cancel."]
    if design.map.bundle:
        count.append(f"The map is that of the bundle {design.map.bundle}.")
    publication = Publication(
        title="A sample of the map",
        main=DESIGN_FILE,
        document=design.model_dump(mode="json"),
        answer=_answer(design, cautions),
        lead=[
            f"Next, have the {len(design.units):,} {design.unit}s in a copy of {FOR_LABELLERS}/units.gpkg or "
            "units.csv labelled. Then give this bundle and the labels to `submit map-accuracy`."
        ],
        cautions=cautions,
        sections=[Section("Strata", [how], strata), Section("The map's own count", count, classes)],
        tables={"strata.csv": strata, "classes.csv": classes, "sample.csv": _units(design)},
        summary=strata,
        other_files={
            f"{FOR_LABELLERS}/units.gpkg": write_geopackage(design, parameters.crs_definition),
            f"{FOR_LABELLERS}/units.csv": _labellers_table(design),
        },
    )
    return replace(report_of(publication), blob_files=tile_files)
