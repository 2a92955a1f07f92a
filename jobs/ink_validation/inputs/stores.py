"""A Zarr folder as an input. Each of its files is pinned by itself, and a listing of them stands for the map.

So a stranger who has the folder can recompute, and a shard fetches each chunk only as it needs it.
"""

from pathlib import Path

from jobs.formats.maps.zarr_files import ZarrFiles, find_array
from jobs.runtime.inputs import Inputs, LocalInputs
from services.blobs import Blobs
from services.bundles.sums import format_sums, parse_sums
from services.digests import Digest, digest_bytes
from services.errors import InputError

MAX_FILES = 100_000  # of a run, since run.json lists each


def offer_map(inputs: LocalInputs, name: str, path: Path) -> None:
    if path.is_dir():
        inputs.add_folder(name, path)
    else:
        inputs.add_file(name, path)


def take_map(inputs: LocalInputs, name: str) -> Digest:
    """Make the map's files inputs of the run, and give the map's digest."""
    if inputs.has(name):
        return inputs.digest(name)
    where = inputs.where(name)
    files = ZarrFiles.of_folder(inputs.location(name), where)
    array = find_array(files, where)
    needed = [file for file in files.names if array.needs(file)]
    if len(inputs.taken) + len(needed) > MAX_FILES:
        raise InputError(
            f"{where}: with its {len(needed):,} files, the run is over the limit of {MAX_FILES:,}. "
            "Zip each store, or save it with larger chunks or with shards."
        )
    return digest_bytes(_listing(inputs, name, needed))


def store_listing(inputs: Inputs, name: str, blobs: Blobs) -> Digest:
    """For a plan, which sees just the files that were taken. The digest is that of `take_map`."""
    files = [each.removeprefix(f"{name}/") for each in inputs.names(name)]
    if not files:
        raise InputError(f"{name}: not among the run's inputs.")
    return blobs.put(_listing(inputs, name, files))


def listed_files(listing: Digest, blobs: Blobs) -> ZarrFiles:
    digests = parse_sums(blobs.read(listing))
    return ZarrFiles(digests.keys(), lambda file: blobs.path(digests[file]).open("rb"))


def _listing(inputs: Inputs, name: str, files: list[str]) -> bytes:
    return format_sums({file: inputs.digest(f"{name}/{file}") for file in files})
