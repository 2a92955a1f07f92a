"""Where a recomputation finds its blobs: by hash, in the bundle, in the reader's folders, or in a store."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path

from jobs.evidence.pictures import content_digest, is_lossless_picture
from jobs.runtime.spec import Spec
from services.blobs import ScratchBlobs, blob_key
from services.bundles.folder import list_folder
from services.digests import digest_bytes, digest_file
from services.errors import InputError
from services.store import Store

MAX_PICTURE_BYTES = 256 << 20


def find_inputs(spec: Spec, folders: Sequence[Path], have: Mapping[str, Path]) -> dict[str, Path]:
    """Only files of the right size are hashed, so a folder may hold much else."""
    sizes = {each.size for each in spec.inputs.values() if each.sha256 not in have}
    wanted, found = {each.sha256 for each in spec.inputs.values()}, {}
    for folder in folders:
        if not folder.is_dir():
            raise InputError(f"--inputs {folder}: no such folder.")
        for name, size in list_folder(folder).items():
            if size in sizes and (digest := digest_file(folder / name)) in wanted:
                found[digest] = folder / name
    return found


class EvidenceBlobs(ScratchBlobs):
    """A store lends the run's inputs and nothing else, so no cached result can stand in for a computation."""

    def __init__(self, scratch: Path, files: Mapping[str, Path], spec: Spec, store: Store | None) -> None:
        super().__init__(scratch, files)
        self._inputs = {each.sha256 for each in spec.inputs.values()}
        self._lender = store

    def path(self, digest: str) -> Path:
        is_wanted = digest in self._inputs and digest not in self._files
        if is_wanted and self._lender and not self._store.exists(blob_key(digest)):
            self._lender.download(blob_key(digest), self._folder / blob_key(digest))
        return super().path(digest)

    @cached_property
    def _pictures(self) -> dict[str | None, str]:
        return {
            content_digest(path.read_bytes()): digest
            for digest, path in self._files.items()
            if path.suffix in (".png", ".tif")
            and digest not in self._inputs
            and path.stat().st_size <= MAX_PICTURE_BYTES
        }

    def put(self, content: bytes | Path) -> str:
        """A picture whose pixels the bundle holds takes the bundle's bytes.

        Reports cite their pictures' hashes. Without this, another zlib would make every such hash differ.
        """
        if (
            isinstance(content, bytes)
            and is_lossless_picture(content)
            and digest_bytes(content) not in self._files
        ):
            pixels = content_digest(content)
            if pixels and pixels in self._pictures:
                return self._pictures[pixels]
        return super().put(content)
