"""What an import does with a crop's pixels in the same way, whether it has one target or classes."""

from jobs.formats.annotations.layering import Area
from jobs.formats.regions import Flags, flags_of, runs_fault
from jobs.formats.snapshot import Record
from jobs.positive_holdout.labels.schemas import Region
from services.errors import InputError


def pixels_with_data(record: Record) -> Flags:
    if fault := runs_fault(record.no_data_runs, record.size):
        raise InputError(f"--dataset, sample {record.id}, no_data_runs: {fault} Import the images again.")
    return ~flags_of(record.no_data_runs, record.size)


def region_of(area: Area) -> Region:
    return Region(polygons=area.polygons, mask=area.runs)
