"""`logs`: what went wrong in a run, from the store."""

from datetime import datetime

from jobs.cli.options import JsonFlag, RunArgument
from jobs.cli.terminal import show, show_json
from jobs.runtime.generations import Attempt, Generation
from jobs.runtime.runs import find_run
from services.settings import load_settings
from services.store import open_store

TIME_FORMAT = "%Y-%m-%d %H:%M:%S"


def command(run: RunArgument, as_json: JsonFlag = False) -> None:
    """Show each failed attempt of a run with its traceback, and how each generation ended."""
    store = open_store(load_settings())
    generations = Generation.all(store, find_run(store, run))
    if as_json:
        show_json([_as_json(generation) for generation in generations])
        return
    for generation in generations:
        _show_generation(generation)


def _failed_attempts(generation: Generation) -> list[Attempt]:
    return [attempt for _, attempt in generation.attempts()]


def _as_json(generation: Generation) -> dict[str, object]:
    return {
        "generation": generation.number,
        "attempts": _failed_attempts(generation),
        "ending": generation.recorded_ending(),
    }


def _show_generation(generation: Generation) -> None:
    attempts = _failed_attempts(generation)
    ending = generation.recorded_ending()

    submitted = generation.started().strftime(TIME_FORMAT)
    show(f"Generation {generation.number}, submitted {submitted} UTC")
    for attempt in attempts:
        _show_event(attempt.time, f"{attempt.shard}: {attempt.error}\n{attempt.traceback}")
    if not attempts:
        show("No attempt failed.")
    if ending:
        state = ending.state.capitalize()
        _show_event(ending.time, f"{state}. {ending.message}")


def _show_event(time: datetime, text: str) -> None:
    line = f"{time.strftime(TIME_FORMAT)} {text}"
    show(line.rstrip())
