"""A bundle in a folder. It may come from anyone, so links are never followed."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from services.bundles.sums import MAX_SUMS_BYTES, SIGNATURE, SUMS, Check, compare, format_sums, parse_sums
from services.digests import digest_bytes, digest_file
from services.errors import MismatchError
from services.system import cores

THREADED_BYTES = 1 << 20
THREADS = min(4, cores())


def list_folder(folder: Path) -> dict[str, int | None]:
    """The size of each regular file below `folder`, by relative path; None for links and devices."""
    sizes: dict[str, int | None] = {}
    unread = [""]
    while unread:
        prefix = unread.pop()
        with os.scandir(folder / prefix) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    unread.append(f"{prefix}{entry.name}/")
                else:
                    is_regular = entry.is_file(follow_symlinks=False)
                    sizes[prefix + entry.name] = entry.stat().st_size if is_regular else None
    return sizes


def hash_folder(folder: Path, sizes: dict[str, int | None]) -> dict[str, str]:
    # Threads pay only on large files. On small ones they queue for the interpreter lock.
    large = []
    small = []
    for name, size in sizes.items():
        if size is None:
            continue
        if size >= THREADED_BYTES:
            large.append(name)
        else:
            small.append(name)

    digests = {}
    with ThreadPoolExecutor(THREADS) as threads:
        large_digests = threads.map(digest_file, [folder / name for name in large])
        for name in small:
            content = (folder / name).read_bytes()
            digests[name] = digest_bytes(content)
        digests.update(zip(large, large_digests, strict=True))
    return digests


def seal_folder(folder: Path, elsewhere: Mapping[str, str] | None = None) -> str:
    """Write `SHA256SUMS`, and return the bundle's id. `elsewhere` has the digests of its other files."""
    sums = hash_folder(folder, list_folder(folder))
    sums.update(elsewhere or {})
    listing = format_sums(sums)
    (folder / SUMS).write_bytes(listing)
    return digest_bytes(listing)


def check_folder(folder: Path) -> Check:
    sizes = list_folder(folder)
    listing_size = sizes.get(SUMS)
    if listing_size is None:
        return Check(None, {}, [f"{SUMS}: missing, or not a regular file."])
    with (folder / SUMS).open("rb") as stream:
        # One byte past the limit is enough for the parser to refuse the file.
        listing = stream.read(min(listing_size, MAX_SUMS_BYTES) + 1)
    bundle_id = digest_bytes(listing)
    try:
        sums = parse_sums(listing)
    except MismatchError as error:
        return Check(bundle_id, {}, [str(error)])

    listed_sizes = {name: size for name, size in sizes.items() if name in sums}
    digests = hash_folder(folder, listed_sizes)
    found = {name: digests.get(name) for name in sizes}
    faults = compare(sums, found)
    if SIGNATURE in sizes and sizes[SIGNATURE] is None:
        faults.append(f"{SIGNATURE}: not a regular file.")
    return Check(bundle_id, sums, faults)
