"""`logs`: what went wrong in a run, from the store."""

from jobs.cli.options import JsonFlag, RunArgument
from jobs.cli.terminal import show, show_json
from jobs.runtime.runs import Generation, find_run
from services.settings import load_settings
from services.store import open_store


def command(run: RunArgument, as_json: JsonFlag = False) -> None:
    """Show each failed attempt of a run with its traceback, and how each generation ended."""
    store = open_store(load_settings())
    generations = [
        (generation, [attempt for _, attempt in generation.attempts()], generation.recorded_ending())
        for generation in Generation.all(store, find_run(store, run))
    ]
    if as_json:
        show_json(
            [
                {"generation": each.number, "attempts": tries, "ending": end}
                for each, tries, end in generations
            ]
        )
        return
    for generation, attempts, ending in generations:
        show(f"Generation {generation.number}, submitted {generation.started():%Y-%m-%d %H:%M:%S} UTC")
        for attempt in attempts:
            show(
                f"{attempt.time:%Y-%m-%d %H:%M:%S} {attempt.shard}: {attempt.error}\n"
                f"{attempt.traceback}".rstrip()
            )
        if not attempts:
            show("No attempt failed.")
        if ending:
            show(f"{ending.time:%Y-%m-%d %H:%M:%S} {ending.state.capitalize()}. {ending.message}".rstrip())
