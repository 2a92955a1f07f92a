"""The job `map-sample`: count → allocate and draw → locate."""

from jobs.map_accuracy.sampling.allocation import allocate
from jobs.map_accuracy.sampling.census import take_census
from jobs.map_accuracy.sampling.counting import COUNT, rows_to_count
from jobs.map_accuracy.sampling.design import assemble
from jobs.map_accuracy.sampling.drawing import draw
from jobs.map_accuracy.sampling.locating import LOCATE, picks_to_locate
from jobs.map_accuracy.sampling.origin import Origin, read_origin
from jobs.map_accuracy.sampling.report import sample_report
from jobs.map_accuracy.sampling.spec import REGION, Parameters, check_pieces
from jobs.map_accuracy.sampling.submit import submit
from jobs.runtime import Inputs, Job, Report, Run
from services.errors import MismatchError


def plan(parameters: Parameters, run: Run) -> Report:
    frame = parameters.frame
    origin = _check_inputs(run.inputs, parameters)

    bands = rows_to_count(frame)
    rows = []
    for counted in run.map(COUNT, bands):
        rows += counted.rows
    census = take_census(rows, parameters)

    units = {name: stratum.units for name, stratum in census.strata.items()}
    drawn = allocate(parameters.sizes, units)
    picks = draw(census, drawn, parameters.seed, cells_across=frame.cells[0])

    shards = picks_to_locate(picks, bands, list(census.classes.values()))
    found = []
    for located in run.map(LOCATE, shards):
        found += located.units
    design, tile_files = assemble(parameters, census, drawn, found, origin)
    return sample_report(run, parameters, design, tile_files, census.disagreeing)


def _check_inputs(inputs: Inputs, parameters: Parameters) -> Origin | None:
    frame = parameters.frame
    check_pieces(inputs, [*frame.pieces, *frame.strata_pieces])
    if frame.region:
        outline = [inputs.digest(name) for name in inputs.names(REGION)]
        if sorted(outline) != sorted(frame.region.values()):
            raise MismatchError(f"{REGION}: is not the outline that the run's parameters name.")
    origin = read_origin(inputs)
    rasters = [piece.name for piece in frame.pieces]
    if origin and (origin.classes != parameters.classes or rasters != [origin.raster]):
        raise MismatchError("run.json: the map or its classes are not those of the bundle that it pins.")
    return origin


MAP_SAMPLE = Job(
    name="map-sample", version=2, parameters=Parameters, submit=submit, plan=plan, stages=(COUNT, LOCATE)
)
