"""Takes a job with parsed options to its result. `jobs.submit` and the `submit` command both come here."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from rfc8785 import CanonicalizationError

from jobs.api.explaining import explain
from jobs.api.order import Order
from jobs.api.progress import Say, progress_display
from jobs.api.result import DryRun, Result
from jobs.runtime import Submission
from jobs.runtime.changes.differences import Changes, Difference
from jobs.runtime.changes.nearest import Comparison
from jobs.runtime.dry_run import dry_run
from jobs.runtime.launch import detach, run_to_end
from jobs.runtime.progress import Progress, Watcher
from jobs.runtime.published import PAGE_FILE, Published, check_destination, require_published
from jobs.runtime.runs import Ending, is_published, read_commit
from jobs.runtime.spec import Spec, short
from services.errors import InputError, JobsError, MismatchError, error_for
from services.settings import Settings
from services.store import DirectoryStore, Store, open_store
from services.system import cores


@dataclass(frozen=True)
class Outcome:
    """A result, with what the command needs in order to print it."""

    result: Result
    submission: Submission
    output: bytes | None = None  # takes the headline's place on standard output


def run_order(order: Order, settings: Settings, say: Say | None) -> Outcome:
    """Check the inputs, and then run, detach or forecast. With no `say`, nothing is printed."""
    shared = order.shared
    if shared.detach and not settings.broker:
        raise InputError("--detach needs workers to hand the run to. Set JOBS_BROKER, or leave the flag out.")
    submission = Submission(out=shared.out, as_json=shared.as_json)
    spec = _make_spec(order, submission)
    if submission.out:
        check_destination(submission.out, spec)

    with closing(open_store(settings)) as store:
        run = _Run(order, submission, spec, settings, store, say)
        try:
            if shared.dry_run:
                return run.forecast()
            if shared.detach:
                return run.detach()
            run.compute()
        except JobsError as error:
            # A shard knows an input only by the job's name for it, and the user only by its path.
            message = submission.inputs.locate(str(error))
            raise error_for(error.exit_code, message) from error
        return run.collect()


def _make_spec(order: Order, submission: Submission) -> Spec:
    job = order.job
    parameters = job.submit(submission, **order.options)
    spec = submission.spec(job, parameters)
    try:
        _ = spec.id
    except CanonicalizationError as error:
        raise InputError(f"An option cannot be recorded exactly: {error}.") from None
    return spec


class _Run:
    """One checked submission, on its way through the store."""

    def __init__(
        self,
        order: Order,
        submission: Submission,
        spec: Spec,
        settings: Settings,
        store: Store,
        say: Say | None,
    ) -> None:
        self._order = order
        self._submission = submission
        self._spec = spec
        self._store = store
        self._say = say
        self._changes: Changes | None = None
        # A notebook may change its working folder while a thread waits for the run.
        self._out = submission.out.absolute() if submission.out else None
        if isinstance(store, DirectoryStore):
            settings = settings.model_copy(update={"store": store.url})
        self._settings = settings

    def _tell(self, text: str) -> None:
        if self._say:
            self._say(text)

    def _compare(self) -> Comparison:
        return Comparison(self._order.job, self._spec, self._submission, self._store)

    def _tell_changes(self, comparison: Comparison, new: list[Difference] | None = None) -> None:
        """Tell all that differs, or else only what is `new` since that was told."""
        changes = self._changes = comparison.changes
        if changes and new is not None:
            changes = Changes(changes.run, new)
        if changes and changes.differences:
            self._tell("\n".join(explain(changes, self._spec.id)))

    def forecast(self) -> Outcome:
        spec = self._spec
        if read_commit(self._store, spec.id):
            found = DryRun(published=True, stages=[], complete=True)
        else:
            is_local = not self._settings.broker
            job = self._order.job
            comparison = self._compare()
            stages, complete, machines = dry_run(job, spec, self._submission, self._store, is_local=is_local)
            comparison.compare_machines(machines)
            self._changes = comparison.changes
            is_unknown = comparison.awaits_machines and not machines and not complete
            found = DryRun(published=False, stages=stages, complete=complete, machine_unknown=is_unknown)
        result = Result(spec.job, spec.id, "dry-run", dry_run=found, changes=self._changes)
        return Outcome(result, self._submission)

    def detach(self) -> Outcome:
        spec = self._spec
        if not read_commit(self._store, spec.id):
            self._tell_changes(self._compare())
        detach(self._settings, self._store, spec, self._submission)
        result = Result(spec.job, spec.id, "detached", changes=self._changes)
        return Outcome(result, self._submission)

    def compute(self) -> None:
        """Return once the run is published. Raise if it fails or is cancelled."""
        run = self._spec.id
        if is_published(self._store, run):
            self._tell(f"Run {short(run)} is published already, so nothing is computed.")
            return
        self._tell(f"Run {short(run)} ({self._spec.job})")
        comparison = self._compare()
        self._tell_changes(comparison)
        try:
            if self._say:
                with progress_display(self._say) as watch:
                    ending = self._wait_for_end(self._watching_machines(watch, comparison))
            else:
                ending = self._wait_for_end(lambda progress: None)
        except KeyboardInterrupt:
            state = "The workers carry on" if self._settings.broker else "Finished shards are kept"
            self._tell(f"Interrupted. {state}, and the same command resumes the run.")
            raise
        ending.raise_unless_published(run)
        self._tell_changes(comparison, new=comparison.compare_stored_machines())

    def _watching_machines(self, watch: Watcher, comparison: Comparison) -> Watcher:
        """A stage chooses the device and the library. So look as each stage begins, until they are known."""
        last_stage = ""

        def watch_and_compare(progress: Progress) -> None:
            nonlocal last_stage
            watch(progress)
            if progress.stage and progress.stage != last_stage:
                last_stage = progress.stage
                self._tell_changes(comparison, new=comparison.compare_stored_machines())

        return watch_and_compare

    def _wait_for_end(self, watch: Watcher) -> Ending:
        return run_to_end(
            self._settings,
            self._store,
            self._spec,
            self._submission,
            workers=self._order.shared.workers or cores(),
            watch=watch,
            quiet=self._say is None,
        )

    def collect(self) -> Outcome:
        """Copy the published bundle to `out`, and read its report."""
        spec = self._spec
        submission = self._submission
        self._warn_if_unsigned()
        published = require_published(self._store, spec.id)
        bundle_id, folder = self._place_bundle(published)
        report = published.main_report()

        output = None
        if submission.present:
            output = submission.present(published)
        elif submission.as_json:
            output = report
        result = Result(
            job=spec.job,
            run=spec.id,
            state="published",
            bundle=bundle_id,
            path=folder,
            unmet_gates=published.run_file.unmet_gates,
            changes=self._changes,
            _summary=published.run_file.summary,
            _report=report,
        )
        return Outcome(result, submission, output)

    def _warn_if_unsigned(self) -> None:
        if not self._settings.signing_key:
            return
        commit = read_commit(self._store, self._spec.id)
        if commit and not commit.signature:
            self._tell(
                "warning: the bundle is not signed. The reducer that published it had no JOBS_SIGNING_KEY."
            )

    def _place_bundle(self, published: Published) -> tuple[str, Path | None]:
        """The bundle's id, and the folder in which the user can read it. A bucket has no folder."""
        if self._out:
            return published.export(self._out), self._out
        bundle = published.bundle
        page = self._store.local_path(bundle.prefix + PAGE_FILE)
        if page is None:
            return bundle.id, None
        faults = bundle.check().faults
        if faults:  # never point a reader at damaged files
            lines = [f"{bundle}{fault}" for fault in faults]
            raise MismatchError("\n".join(lines))
        return bundle.id, page.parent
