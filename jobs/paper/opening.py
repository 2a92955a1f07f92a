"""Opens a bundle for reading: a folder, an archive or a run in the store. Its hashes are checked first."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from jobs.evidence.targets import find_published
from jobs.formats.documents import load_json, read_document
from jobs.runtime.published import RUN_FILE, RunFile, read_run_file, require_published
from services.bundles.folder import check_folder
from services.bundles.sums import SUMS
from services.bundles.unpacking import unpacked_bundle
from services.errors import MAX_PROBLEMS_SHOWN, InputError, MismatchError
from services.scratch import scratch_folder
from services.settings import load_settings
from services.store import Store, open_store


@dataclass(frozen=True)
class OpenBundle:
    where: str  # as the user named it
    folder: Path
    id: str
    sums: Mapping[str, str]
    run_file: RunFile
    input_folders: Sequence[Path]  # where the inputs that it does not carry may lie
    store: Store | None  # that it came from

    @cached_property
    def report(self) -> Any:
        """The main result file, parsed."""
        return self.document(self.run_file.main)

    def document(self, name: str) -> Any:
        return load_json(self.read(name), f"{self.where}, {name}")

    def read(self, name: str) -> bytes:
        if name not in self.sums:  # and so a stranger's run.json cannot name a file elsewhere
            raise MismatchError(f"{self.where}: has no file {name[:200]!r}, so it is not a whole bundle.")
        return read_document(self.folder / name)

    @cached_property
    def names_by_digest(self) -> dict[str, str]:
        return {digest: name for name, digest in self.sums.items()}


@contextmanager
def open_bundle(target: str, inputs: Sequence[Path] = (), **settings: str) -> Iterator[OpenBundle]:
    """`settings` take the place of the environment's, as in `load_settings`."""
    folder = Path(target)
    store = None
    with ExitStack() as stack:
        if folder.is_file():
            contents = stack.enter_context(unpacked_bundle(folder))
            folder = contents.bundle
            inputs = [*inputs, contents.root]
        elif not folder.is_dir():
            store = open_store(load_settings(**settings))
            published = require_published(store, find_published(store, target))
            folder = stack.enter_context(scratch_folder("bundle"))
            published.bundle.download(folder)

        if not (folder / SUMS).exists():
            raise InputError(f"{target}: is no bundle, since it has no {SUMS}.")
        check = check_folder(folder)
        faults = check.faults or ([] if RUN_FILE in check.sums else [f"{RUN_FILE}: missing."])
        if faults:
            raise MismatchError("\n".join(f"{target}, {fault}" for fault in faults[:MAX_PROBLEMS_SHOWN]))
        yield OpenBundle(target, folder, check.bundle or "", check.sums, read_run_file(folder), inputs, store)
