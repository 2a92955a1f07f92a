"""Puts the census and the drawn units together as the design that is published."""

from collections.abc import Mapping, Sequence

from jobs.formats.sample_design import MapClass, SampleDesign, SampledMap, Stratum, Unit
from jobs.map_accuracy.sampling.census import Census, added
from jobs.map_accuracy.sampling.drawing import shuffled_place
from jobs.map_accuracy.sampling.locating import Found
from jobs.map_accuracy.sampling.origin import Origin
from jobs.map_accuracy.sampling.spec import Parameters
from services.digests import digest_json

MARK_LENGTH = 3


def _mark(found: Sequence[Found]) -> str:
    """A few letters that begin each id, so that the labels of one sample cannot pass for another's."""
    digest = digest_json([list(unit.box) for unit in found])
    consonants = "bcdfghjkmnpqrstv"  # no spreadsheet reads these as a number or a month
    return "".join(consonants[int(digit, 16)] for digit in digest[:MARK_LENGTH])


def _units(
    parameters: Parameters, census: Census, drawn: Mapping[str, int], found: Sequence[Found]
) -> list[Unit]:
    grid = parameters.frame.georeference
    stratum_names = {stratum.key: name for name, stratum in census.strata.items()}
    probabilities = {name: drawn[name] / stratum.units for name, stratum in census.strata.items()}
    class_names = list(census.classes)
    mark = _mark(found)
    digits = len(str(len(found)))
    units = []
    for number, each in enumerate(found, start=1):
        box = each.box
        centre = box.left + box.width / 2, box.top + box.height / 2
        x, y = grid.locate(*centre) if grid else centre
        stratum = stratum_names[each.stratum]
        covers = {class_names[place]: cover for place, cover in each.map}
        unit = Unit(
            **added(covers.values()).model_dump(),
            id=f"{mark}-{number:0{digits}}",
            stratum=stratum,
            inclusion_probability=probabilities[stratum],
            column=box.left,
            row=box.top,
            width=box.width,
            height=box.height,
            x=x,
            y=y,
            map=covers,
        )
        units.append(unit)
    return units


def _classes(census: Census) -> dict[str, MapClass]:
    classes = {}
    for name, value in census.classes.items():
        cover = added(stratum.map[name] for stratum in census.strata.values() if name in stratum.map)
        classes[name] = MapClass(**cover.model_dump(), value=value)
    return classes


def assemble(
    parameters: Parameters,
    census: Census,
    drawn: Mapping[str, int],
    found: Sequence[Found],
    origin: Origin | None,
) -> tuple[SampleDesign, dict[str, str]]:
    """Also returns the digest of each tile's file, by its path in the bundle."""
    frame = parameters.frame
    shuffled = sorted(found, key=lambda unit: shuffled_place(parameters.seed, unit.box.left, unit.box.top))
    strata = {}
    for name, stratum in census.strata.items():
        cover = added(stratum.map.values())
        strata[name] = Stratum(**cover.model_dump(), units=stratum.units, drawn=drawn[name], map=stratum.map)

    design = SampleDesign(
        unit="tile" if frame.has_tiles else "pixel",
        unit_side=frame.unit_side,
        seed=parameters.seed,
        allocation=parameters.sizes.allocation,
        area_unit="m2" if frame.georeference else "pixels",
        map=SampledMap(
            size=frame.size,
            georeference=frame.georeference,
            files=[piece.digest for piece in frame.pieces],
            bundle=origin.bundle if origin else None,
            model=origin.model if origin else None,
            imagery=origin.imagery if origin else None,
        ),
        region=sorted(frame.region.values()),
        population=added(strata.values()),
        no_data=census.no_data,
        classes=_classes(census),
        strata=strata,
        units=_units(parameters, census, drawn, shuffled),
    )
    tile_files = {}
    for unit, each in zip(design.units, shuffled, strict=True):
        if each.picture:
            tile_files[unit.tile_file] = each.picture
    return design, tile_files
