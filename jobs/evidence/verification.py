"""Verifying a bundle, in a folder or in the store, at one of three depths."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from jobs.evidence.request import Request
from jobs.evidence.verdict import Verdict
from jobs.runtime.published import RUN_FILE, RunFile, parse_run_file, read_run_file
from jobs.runtime.runs import Commit, read_commit, receipts
from services.bundles.folder import check_folder
from services.bundles.stored import StoredBundle
from services.bundles.sums import SIGNATURE, SUMS, Check
from services.digests import digest_bytes
from services.errors import JobsError, MismatchError
from services.scratch import scratch_folder
from services.store import Store

MAX_PROBLEMS = 1000
MAX_SIGNATURE_BYTES = 1 << 16


def _fail_on(faults: Sequence[str]) -> None:
    if faults:
        raise MismatchError("\n".join(faults))


@contextmanager
def _judging(verdict: Verdict) -> Iterator[None]:
    """A mismatch fails the bundle. Any other error leaves it unchecked, which is never a pass."""
    try:
        yield
    except (JobsError, OSError, MemoryError) as error:
        verdict.outcome = "failed" if isinstance(error, MismatchError) else "not-checked"
        verdict.exit_code = error.exit_code if isinstance(error, JobsError) else 1
        verdict.problems = _problems_in(error)


def _problems_in(error: Exception) -> list[str]:
    message = str(error) or repr(error)
    # A file's name may hold bytes that are not UTF-8, which JSON could not carry.
    message = message.encode(errors="backslashreplace").decode()
    lines = message.splitlines()
    left_out = len(lines) - MAX_PROBLEMS
    if left_out > 0:
        lines[MAX_PROBLEMS:] = [f"… and {left_out:,} more."]
    return lines


def _check_hashes(verdict: Verdict, check: Check, request: Request) -> None:
    verdict.bundle = check.bundle
    faults = list(check.faults)
    if request.expect and check.bundle and check.bundle != request.expect:
        faults.insert(0, f"{SUMS}: the bundle's id is {check.bundle}, not the expected {request.expect}.")
    if not faults and RUN_FILE not in check.sums:
        faults.append(f"{RUN_FILE}: missing, so this is not a whole bundle.")
    _fail_on(faults)
    verdict.established.append(
        f"All {len(check.sums):,} files match {SUMS}. None is missing, and none is extra."
    )
    if request.expect:
        verdict.established.append("The bundle's id is the one that you expected.")


def _check_signature(verdict: Verdict, signature: bytes | None, request: Request, is_pinned: bool) -> None:
    if signature is not None or request.key:
        from services.bundles.signature import load_public_key, signature_fault

        key = load_public_key(request.key) if request.key else None
        if signature is None:
            raise MismatchError(f"{SIGNATURE}: missing, so nobody has signed this bundle.")
        if fault := signature_fault(signature, verdict.bundle or "", key):
            raise MismatchError(fault)
    if request.key:
        verdict.established.append(f"The holder of the key {request.key} signed the bundle's id.")
        return
    has = "It has a signature: check it with --key FILE." if signature else "It is not signed."
    verdict.not_established.append(f"Who published it. {has}")
    if not is_pinned:
        verdict.not_established.append(
            f"That it is the bundle that was published: anyone can rewrite {SUMS}. Use --expect ID."
        )


def _check_run(verdict: Verdict, run_file: RunFile) -> None:
    try:
        spec_id = run_file.spec.id
    except ValueError as error:  # such as NaN, which has no canonical form
        raise MismatchError(f"{RUN_FILE}, spec: is not that of any run: {error}.") from None
    if run_file.run != spec_id:
        raise MismatchError(f"{RUN_FILE}, run: is not the hash of the spec beside it.")
    if verdict.run not in (None, run_file.run):
        raise MismatchError(f"commits/{verdict.run}: names the bundle of another run, {run_file.run}.")
    verdict.run = run_file.run
    verdict.release = run_file.release
    if run_file.unmet_gates:
        verdict.not_established.append(
            "That the evidence gate was met. The report itself says that it was not."
        )
    if verdict.depth == "hashes":
        verdict.not_established.append("That the figures follow from the evidence. Use --recompute.")


def _check_figures(
    verdict: Verdict, folder: Path, check: Check, run_file: RunFile, request: Request, store: Store | None
) -> None:
    from jobs.evidence.deep_check import check_figures  # hashing alone needs no numpy and no templates

    check_figures(verdict, folder, check, run_file, request, store)


def verify_folder(folder: Path, request: Request, store: Store | None = None) -> Verdict:
    """`store`, if there is one, may lend inputs that the bundle does not carry."""
    verdict = Verdict(depth=request.depth)
    with _judging(verdict):
        check = check_folder(folder)
        _check_hashes(verdict, check, request)
        signature = None
        if (folder / SIGNATURE).is_file():
            with (folder / SIGNATURE).open("rb") as stream:
                signature = stream.read(MAX_SIGNATURE_BYTES)
        _check_signature(verdict, signature, request, is_pinned=bool(request.expect))
        run_file = read_run_file(folder)
        _check_run(verdict, run_file)
        if request.depth != "hashes":
            _check_figures(verdict, folder, check, run_file, request, store)
    return verdict


def _standing_commit(store: Store, run: str) -> Commit:
    commit = read_commit(store, run)
    if commit is None:
        raise MismatchError(f"commits/{run}: has vanished, although the run was published.")
    if others := receipts(store, run) - {commit.bundle}:
        raise MismatchError(
            f"commits/{run}: names {commit.bundle}, but the run was published as {min(others)}."
        )
    return commit


def _committed_signature(store: Store, bundle: StoredBundle, commit: Commit) -> bytes | None:
    signature = store.read(bundle.prefix + SIGNATURE)
    if commit.signature and (signature is None or digest_bytes(signature) != commit.signature):
        state = "missing" if signature is None else "changed"
        raise MismatchError(f"{SIGNATURE}: {state} since it was published.")
    return signature


def verify_run(store: Store, run: str, request: Request) -> Verdict:
    """Verify a run that is known to have been published."""
    verdict = Verdict(depth=request.depth, run=run)
    with _judging(verdict):
        commit = _standing_commit(store, run)
        bundle = StoredBundle(store, commit.bundle)
        check = bundle.check()
        _check_hashes(verdict, check, request)
        verdict.established.append("It is the bundle that the store's commit object names.")
        _check_signature(verdict, _committed_signature(store, bundle, commit), request, is_pinned=True)
        run_file = parse_run_file(bundle.read(RUN_FILE))
        _check_run(verdict, run_file)
        if request.depth != "hashes":
            with scratch_folder("verify") as scratch:
                bundle.download(scratch)
                _check_figures(verdict, scratch, check, run_file, request, store)
    return verdict
