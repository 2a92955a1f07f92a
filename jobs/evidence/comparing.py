"""Compares a bundle's files, one by one, with those of the recomputed report."""

from collections.abc import Iterator, Mapping
from pathlib import Path

from jobs.evidence.earlier import EarlierMethod
from jobs.evidence.figures import file_differences
from jobs.evidence.fresh_run import FreshRun
from jobs.evidence.pictures import pyramids
from jobs.formats.documents import MAX_DOCUMENT_BYTES, dump_json
from jobs.runtime.bundle_files import copied_files, page_of
from jobs.runtime.job import Report
from jobs.runtime.published import PAGE_FILE, RUN_FILE, RunFile
from services import VERSION
from services.digests import digest_bytes


class Comparison:
    """`folder` is a bundle whose hashes, `sums`, have been checked, so it holds only regular files."""

    def __init__(
        self, folder: Path, sums: Mapping[str, str], run_file: RunFile, run: FreshRun, report: Report
    ) -> None:
        self._folder = folder
        self._sums = sums
        self._run_file = run_file
        self._run = run
        self._report = report
        self._earlier = None
        if run_file.release != VERSION:
            self._earlier = EarlierMethod(run.spec.job, run.spec.method_version)
        self._copies = copied_files(run.spec, report)
        self._inputs = {each.sha256 for each in run.spec.inputs.values()}

    def differences(self) -> Iterator[str]:
        """The main report's come first, since a reader sees only the first few."""
        expected = {*self._report.files, *self._copies, PAGE_FILE}
        if self._earlier:
            expected = {name for name in expected if not self._earlier.lacks_file(name)}
        names = sorted({*self._sums, *expected} - {RUN_FILE}, key=self._order)
        for name in names:
            if name not in expected:
                yield f"{name}: the job does not write this file."
            elif name not in self._sums:
                yield f"{name}: missing; the job writes it."
            elif name == PAGE_FILE:
                yield from self._page_differences()
            elif name in self._copies:
                yield from self._copy_differences(name)
            else:
                yield from self._result_differences(name)
        yield from self._run_file_differences()

    @property
    def later_notes(self) -> list[str]:
        """After `differences`: the sentences of this release that the bundle's own could not write."""
        if self._earlier is None:
            return []
        return list(dict.fromkeys(self._earlier.later_notes))

    def _order(self, name: str) -> tuple[bool, bool, str]:
        return name != self._report.main, name == PAGE_FILE, name

    def _page_differences(self) -> Iterator[str]:
        if self._earlier is None:
            yield from self._compare(PAGE_FILE, page_of(self._report, self._run_file))

    def _copy_differences(self, name: str) -> Iterator[str]:
        digest = self._copies[name]
        if self._sums[name] == digest:
            return
        if digest in self._inputs:
            yield f"{name}: is not the input that the run pins."
        elif pyramids.is_pyramid(recomputed := self._run.blobs.path(digest)):
            if fault := pyramids.difference(self._folder / name, recomputed):
                yield f"{name}: {fault}"
        else:
            yield from self._compare(name, self._run.blobs.read(digest))

    def _result_differences(self, name: str) -> Iterator[str]:
        recomputed = self._report.files[name]
        # Even equal bytes are wrong in an earlier release's bundle, if they have a field that came later.
        if self._earlier or self._sums[name] != digest_bytes(recomputed):
            yield from self._compare(name, recomputed)

    def _compare(self, name: str, recomputed: bytes) -> Iterator[str]:
        """A file is compared whole or not at all, since padding could push a forged record past any limit."""
        path = self._folder / name
        size = path.stat().st_size
        if size > max(MAX_DOCUMENT_BYTES, 2 * len(recomputed)):
            yield f"{name}: has {size:,} bytes, and recomputes with {len(recomputed):,}."
        else:
            yield from file_differences(path.read_bytes(), recomputed, name, self._earlier)

    def _run_file_differences(self) -> Iterator[str]:
        """From the file's own text, since parsing it drops a key that a forger added."""
        expected = self._run_file.model_dump(mode="json", exclude_unset=True)
        expected["main"] = self._report.main
        expected["unmet_gates"] = list(self._report.unmet_gates)
        expected["unmet_gate_codes"] = self._report.unmet_gate_codes
        expected["recorded"] = self._run.recorded
        expected["remembered"] = self._run.remembered
        if self._earlier is None:  # the terminal's summary is wording, as the page is
            expected["summary"] = self._report.summary
        published = (self._folder / RUN_FILE).read_bytes()
        return file_differences(published, dump_json(expected), RUN_FILE, self._earlier)
