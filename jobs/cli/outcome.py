"""Showing how a run ended, and exiting with its code."""

from collections.abc import Callable
from pathlib import Path

from jobs.cli.terminal import say, show, show_bytes, show_table
from jobs.runtime.published import PAGE_FILE, Published
from jobs.runtime.runs import Ending, published_bundle
from jobs.runtime.spec import short
from services.errors import GateError, InputError, JobsError, MismatchError, error_for
from services.store import Store


def raise_unless_published(run: str, ending: Ending) -> None:
    if ending.state == "cancelled":
        raise JobsError(f"Run {short(run)} was cancelled. Submitting it again resumes it.")
    if ending.state == "failed":
        raise error_for(ending.exit_code, ending.message)


def require_published(store: Store, run: str) -> Published:
    bundle = published_bundle(store, run)
    if bundle is None:
        raise InputError(f"Run {short(run)} has no published bundle. See `holdout-jobs status {short(run)}`.")
    return Published(bundle)


def present(
    store: Store,
    run: str,
    *,
    out: Path | None = None,
    as_json: bool = False,
    custom: Callable[[Published], None] | None = None,
) -> None:
    published = require_published(store, run)
    bundle_id, page = published.bundle.id, store.local_path(published.bundle.prefix + PAGE_FILE)
    if out:
        bundle_id, page = published.export(out), out / PAGE_FILE
    elif page and (faults := published.bundle.check().faults):  # never point a reader at damaged files
        raise MismatchError("\n".join(f"{published.bundle}{fault}" for fault in faults))

    summary = published.run_file.summary
    if custom:
        custom(published)
    elif as_json:
        show_bytes(published.main_report())
    else:
        show("\n".join(["", *summary.lines, ""]))
        if summary.columns:
            show_table(summary.columns, summary.rows)
            show()
    tell = say if custom or as_json else show
    tell(f"Bundle: {bundle_id}")
    tell(
        f"Report: {page}"
        if page
        else f"Get the report: `holdout-jobs fetch {short(run)} report-{short(run)}`"
    )
    if published.run_file.unmet_gates:
        reasons = published.run_file.unmet_gates
        raise GateError("\n".join(["The report is published, but its evidence gate is not met:", *reasons]))
