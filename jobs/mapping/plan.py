"""The job `map`: load → cut → classify → join."""

from jobs.inference.backends import all_backends
from jobs.inference.pinning import checkpoint_name
from jobs.inference.stages import Load, Loaded, load_stage
from jobs.mapping.checks import check_logits, check_parameters
from jobs.mapping.classifying import Classified, PartToClassify, classify_stage, part_file
from jobs.mapping.cutting import CUT, rows_to_cut
from jobs.mapping.joining import JOIN, Parts
from jobs.mapping.parts import rows_of_parts
from jobs.mapping.pieces import Piece
from jobs.mapping.report import Map, map_report
from jobs.mapping.spec import RASTER, Parameters
from jobs.mapping.submit import submit
from jobs.runtime import Job, Report, Run
from services.errors import InputError


def plan(parameters: Parameters, run: Run) -> Report:
    protocol = check_parameters(run.inputs, parameters)
    raster = parameters.raster
    model = parameters.frozen.model
    rows = rows_of_parts(raster.size, parameters.frozen.window, raster.band_count + len(model.mask_values))
    loaded = _load(run, parameters)

    cuts = run.map(CUT, rows_to_cut(run.inputs.digest(RASTER), raster, rows))
    georeference = cuts[0].georeference
    pieces = []
    for cut in cuts:
        pieces += cut.pieces
    if not pieces:
        raise InputError(f"{RASTER}: no pixel holds data. If its nodata value is wrong, give --nodata keep.")

    results = _classify(run, parameters, loaded, pieces)
    check_logits(parameters, results)
    part_files = {}
    for piece, result in zip(pieces, results, strict=True):
        part_files[part_file(piece.part)] = result.classes

    parts = Parts(
        size=raster.size,
        georeference=georeference,
        values=model.mask_values,
        pieces=pieces,
        classes=list(part_files.values()),
    )
    joined = run.one(JOIN, parts)
    return map_report(run, Map(parameters, protocol, georeference, loaded, joined, part_files))


def _load(run: Run, parameters: Parameters) -> Loaded:
    model = parameters.frozen.model
    device = parameters.device
    shard = Load(checkpoint_name=checkpoint_name(parameters.role), model=model, device=device)
    loaded = run.one(load_stage(model.backend), shard)
    if device not in ("auto", loaded.machine.device):
        raise InputError(f"--device {device}: this model cannot be sent there. Use --device auto or cpu.")
    return loaded


def _classify(run: Run, parameters: Parameters, loaded: Loaded, pieces: list[Piece]) -> list[Classified]:
    model = parameters.frozen.model
    shards = []
    for piece in pieces:
        shards.append(
            PartToClassify(model=model, machine=loaded.machine, raster=parameters.raster, piece=piece)
        )
    on_gpu = loaded.machine.device != "cpu"
    return run.map(classify_stage(model.backend), shards, one_process=on_gpu)


_BACKENDS = all_backends().values()

MAP = Job(
    name="map",
    version=2,
    parameters=Parameters,
    submit=submit,
    plan=plan,
    stages=(*map(load_stage, _BACKENDS), CUT, *map(classify_stage, _BACKENDS), JOIN),
)
