"""`submit JOB`: a command made of the job's own options and those that all jobs share."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from rfc8785 import CanonicalizationError

from jobs.cli.config import read_defaults
from jobs.cli.main import PASS_THROUGH, new_app, run_command
from jobs.cli.outcome import present, raise_unless_published
from jobs.cli.progress import progress_display
from jobs.cli.terminal import say, show, show_json, show_table
from jobs.registry import JOBS
from jobs.runtime import Job, Submission
from jobs.runtime.dry_run import dry_run
from jobs.runtime.job import find_job
from jobs.runtime.launch import detach, run_to_end
from jobs.runtime.pool import cores
from jobs.runtime.published import check_destination
from jobs.runtime.runs import is_published, read_commit
from jobs.runtime.spec import Spec, short
from services.errors import InputError, JobsError, error_for
from services.settings import Settings, load_settings
from services.store import Store, open_store


@dataclass(frozen=True)
class Shared:
    out: Annotated[Path | None, typer.Option(help="Copy the bundle to this new folder.")] = None
    as_json: Annotated[bool, typer.Option("--json", help="Print the main report, and nothing else.")] = False
    detach: Annotated[
        bool, typer.Option("--detach", help="Hand the run to the workers, print its id, and return.")
    ] = False
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Check the inputs, and show what is cached and what would run.")
    ] = False
    workers: Annotated[
        int | None, typer.Option(min=1, max=1024, help="Processes in the local pool. Default: one a core.")
    ] = None
    config: Annotated[Path | None, typer.Option(help="Read options from here. Default: ./jobs.toml.")] = None


def _show_dry_run(
    job: Job[Any], spec: Spec, submission: Submission, settings: Settings, store: Store
) -> None:
    published = read_commit(store, spec.id) is not None
    forecasts, is_complete = (
        ([], True) if published else dry_run(job, spec, submission, store, is_local=not settings.broker)
    )
    if submission.as_json:
        show_json({"run": spec.id, "published": published, "stages": forecasts, "complete": is_complete})
    elif published:
        show(f"Run {short(spec.id)} is published already. Nothing would run.")
    else:
        show(f"No problem found. Run {short(spec.id)} would compute:")
        rows = [
            (each.stage, each.queue, each.shards, each.cached, each.shards - each.cached)
            for each in forecasts
        ]
        show_table(["stage", "queue", "shards", "cached", "would run"], rows)
        if not is_complete:
            show("Any later stages are planned from these results.")


def _run(settings: Settings, store: Store, spec: Spec, submission: Submission, workers: int) -> None:
    if is_published(store, spec.id):
        say(f"Run {short(spec.id)} is published already, so nothing is computed.")
        return
    say(f"Run {short(spec.id)} ({spec.job})")
    try:
        with progress_display() as watch:
            ending = run_to_end(settings, store, spec, submission, workers=workers, watch=watch, quiet=False)
    except KeyboardInterrupt:
        state = "The workers carry on" if settings.broker else "Finished shards are kept"
        say(f"Interrupted. {state}, and the same command resumes the run.")
        raise
    raise_unless_published(spec.id, ending)


def _submit(job: Job[Any], options: dict[str, Any], shared: Shared) -> None:
    settings = load_settings()
    if shared.detach and not settings.broker:
        raise InputError("--detach needs workers to hand the run to. Set JOBS_BROKER, or leave the flag out.")
    submission = Submission(out=shared.out, as_json=shared.as_json)
    spec = submission.spec(job, job.submit(submission, **options))
    try:
        run = spec.id
    except CanonicalizationError as error:
        raise InputError(f"An option cannot be recorded exactly: {error}.") from None
    if submission.out:
        check_destination(submission.out, spec)
    store = open_store(settings)
    try:
        if shared.dry_run:
            _show_dry_run(job, spec, submission, settings, store)
            return
        if shared.detach:
            detach(settings, store, spec, submission)
            show_json({"run": run}) if shared.as_json else show(run)
            say(f"Follow it with `holdout-jobs status {short(run)} --wait`.")
            if shared.out or submission.out:
                say(f"No copy is written while detached. Get one with `holdout-jobs fetch {short(run)} DIR`.")
            return
        _run(settings, store, spec, submission, shared.workers or cores())
    except JobsError as error:
        raise error_for(error.exit_code, submission.inputs.locate(str(error))) from error
    if settings.signing_key and (commit := read_commit(store, run)) and not commit.signature:
        say("warning: the bundle is not signed. The reducer that published it had no JOBS_SIGNING_KEY.")
    present(store, run, out=submission.out, as_json=shared.as_json, custom=submission.present)


def _job_command(job: Job[Any]) -> Callable[..., None]:
    own = list(inspect.signature(job.submit, eval_str=True).parameters.values())[1:]
    shared = inspect.signature(Shared).parameters

    def command(**options: Any) -> None:
        _submit(job, options, Shared(**{name: options.pop(name) for name in shared}))

    parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*own, *shared.values())]
    command.__dict__["__signature__"] = inspect.Signature(parameters)
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    command.__doc__ = job.submit.__doc__
    return command


def _config_flag(arguments: list[str]) -> Path | None:
    """The file must be read before the options are parsed, since it supplies the required ones."""
    for argument, following in zip(arguments, [*arguments[1:], None], strict=False):
        if argument == "--config" and following:
            return Path(following)
        if argument.startswith("--config="):
            return Path(argument.removeprefix("--config="))
    return None


def _load_and_run(context: typer.Context) -> None:
    job = find_job(context.info_name or "")
    assert job
    job_command = _job_command(job)
    wants_help = bool({"-h", "--help"} & set(context.args))
    defaults = {} if wants_help else read_defaults(_config_flag(context.args), job.name, job_command)
    run_command(job_command, context, default_map=defaults)


def _submit_group() -> None:
    """Run a job and publish its report. The same command again resumes the run, or returns its result."""


command = new_app()
command.callback()(_submit_group)
for _name, _entry in JOBS.items():
    command.command(_name, short_help=_entry.summary, context_settings=PASS_THROUGH)(_load_and_run)
