"""Makes the subject of a plan for a map: from a pilot's bundle of `map-accuracy`, or from guesses."""

import math
from pathlib import Path

import numpy as np

from jobs.formats.tables import Table, doubts, read_table
from jobs.formats.tables.strays import find_strays
from jobs.map_accuracy.estimating.spec import Parameters
from jobs.map_accuracy.labels.labelled import Population
from jobs.map_accuracy.labels.plain import pixel_counts, stratum_names
from jobs.map_accuracy.labels.reading import read_sample
from jobs.map_accuracy.sampling.spec import MAX_CLASSES
from jobs.notes import Note
from jobs.planning import wordings
from jobs.planning.maps import OVERALL_ACCURACY, GuessedMap, PilotMap, map_figures
from jobs.planning.pilots import ENOUGH_FOR_A_PILOT
from jobs.planning.subject import InPilot, Subject, choose_figure
from jobs.runtime import Run
from services.errors import InputError

GUESS_COLUMNS = ("stratum", "pixels", "users_accuracy")


def pilot_map_subject(run: Run, where: str, figure: str | None) -> Subject:
    parameters = Parameters.model_validate(run.spec.parameters)
    pilot = read_sample(run, parameters).sample
    figures = map_figures(pilot.classes, pilot.population, pilot.is_paired, parameters.level)
    name = choose_figure(figure, figures, where)
    found = figures[name].of(pilot)
    if math.isnan(found.estimate):
        raise InputError(f"{where}: the pilot has no estimate of {name}. Label a larger one.")

    fewest = int(np.bincount(pilot.strata).min())
    notes = []
    if fewest < ENOUGH_FOR_A_PILOT:
        notes.append(wordings.SMALL_STRATUM(units=fewest, needed=ENOUGH_FOR_A_PILOT))
    drawn_from = PilotMap(pilot, figures[name])
    return Subject(
        name=name,
        population=drawn_from,
        unit="tiles" if pilot.population.has_tiles else "pixels",
        level=parameters.level,
        is_share=figures[name].kind != "hectares",
        notes=notes,
        pilot=InPilot(run.spec.job, len(pilot.strata), found.estimate, (found.low, found.high)),
        strata=pilot.population.strata,
        allocate=drawn_from.allocate,
    )


def _doubtful_rows(table: Table) -> list[Note]:
    """A row such as `All classes` is planned for as a class that covers half of the map."""
    notes = []
    for stray in find_strays(table):
        notes.append(wordings.DOUBTFUL_CLASS(row=table.row_numbers[stray.index]))
    return notes


def guessed_map_subject(path: Path, figure: str | None, least: int, level: float) -> Subject:
    """The table has a row for each of the map's classes."""
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    table = read_table(path, str(path), GUESS_COLUMNS)
    table.require(*GUESS_COLUMNS)
    if not 2 <= len(table) <= MAX_CLASSES:
        raise InputError(f"{path}: has {len(table):,} classes. Give from 2 to {MAX_CLASSES}, one a row.")
    names = stratum_names(table)
    pixels = pixel_counts(table, least=1)
    accuracies = table.numbers("users_accuracy").to_numpy()
    table.refuse((accuracies < 0) | (accuracies > 1), "users_accuracy", "is no share. Write 70% as 0.7.")

    shows = np.eye(len(table), dtype=bool)
    population = Population(
        strata=names,
        units=pixels,
        areas=pixels,
        may_show=shows,
        mapped=shows * pixels,
        hectares_an_area=None,
        has_tiles=False,
    )
    figures = map_figures(population.strata, population, is_paired=True, level=level)
    name = choose_figure(figure or OVERALL_ACCURACY, figures, str(path))
    drawn_from = GuessedMap(population, accuracies, least, figures[name])
    notes = [*_doubtful_rows(table), *doubts.of_sheet(table), wordings.ONLY_GUESSES()]
    if figures[name].kind in ("area_share", "producers_accuracy"):
        notes.append(wordings.ERRORS_BY_AREA())
    return Subject(
        name=name,
        population=drawn_from,
        unit="pixels",
        level=level,
        is_share=True,
        notes=notes,
        strata=population.strata,
        allocate=drawn_from.allocate,
    )
