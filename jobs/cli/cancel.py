"""`cancel`: stop a run."""

from contextlib import suppress

from jobs.cli.options import RunArgument
from jobs.cli.terminal import show
from jobs.runtime.cluster import connect
from jobs.runtime.generations import Generation
from jobs.runtime.runs import Ending, find_run
from jobs.runtime.spec import short
from services.errors import UnreachableError
from services.settings import load_settings
from services.store import open_store


def command(run: RunArgument) -> None:
    """Stop a run. Its finished shards are kept, and submitting it again resumes it."""
    settings = load_settings()
    store = open_store(settings)
    run = find_run(store, run)
    generation = Generation.latest(store, run)
    if generation is None:
        show(f"Run {short(run)} has not started, so there is nothing to cancel.")
        return
    if ending := generation.ending():
        show(f"Run {short(run)} has ended already: {ending.state}.")
        return
    generation.end(Ending(state="cancelled", exit_code=1))
    if settings.broker:
        from jobs.runtime.cluster.dispatch import Dispatcher

        # The store has the word. This only spares the workers the wait for the next reconciler.
        with suppress(UnreachableError), connect(settings, store) as cluster:
            Dispatcher(cluster, generation).reconcile()
    ending = generation.ending()
    if ending and ending.state == "published":
        show(f"Run {short(run)} was published before it could be cancelled.")
    else:
        show(f"Run {short(run)} is cancelled. Its finished shards are kept.")
