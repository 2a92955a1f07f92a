"""From a request to its answer: the subject, the goal, and the study that reaches it."""

import math
from dataclasses import dataclass

from jobs.notes import Note
from jobs.planning import wordings
from jobs.planning.request import DEFAULT_LEAST, DEFAULT_LEVEL, Request
from jobs.planning.search import LARGEST_SIMULATED, smallest_study
from jobs.planning.studies import Goal, Prospect, prospect
from jobs.planning.subject import Subject
from services.errors import InputError

MAP_JOB = "map-accuracy"


@dataclass(frozen=True)
class Plan:
    subject: Subject
    goal: Goal  # its target is infinite if only a size was given
    prospect: Prospect
    notes: list[Note]
    is_of_given_size: bool = False

    @property
    def allocation(self) -> dict[str, int] | None:
        if not self.subject.strata or not self.subject.allocate:
            return None
        sizes = self.subject.allocate(self.prospect.size).tolist()
        return dict(zip(self.subject.strata, sizes, strict=True))


def make_plan(request: Request) -> Plan:
    subject = _subject_of(request)
    goal, notes = _goal_of(request, subject)
    notes += subject.notes
    population = subject.population

    if request.size is not None:
        fewest = min(population.smallest, population.units)
        most = min(population.units, LARGEST_SIMULATED)
        if not fewest <= request.size <= most:
            raise InputError(f"--size {request.size}: give from {fewest:,.0f} to {most:,.0f}.")
        expected = prospect(population, goal, request.size, request.seed)
        if math.isinf(expected.assured):
            raise InputError(f"--size {request.size}: many such studies would have no interval. Give more.")
        return Plan(subject, goal, expected, notes, is_of_given_size=True)

    found = smallest_study(population, goal, request.seed)
    if found.is_extrapolated:
        notes.append(wordings.EXTRAPOLATED(simulated=LARGEST_SIMULATED))
    if found.prospect.size == population.smallest:
        notes.append(wordings.FEWEST_TRUSTED())
    return Plan(subject, goal, found.prospect, notes)


def _subject_of(request: Request) -> Subject:
    """Guesses need neither the table readers nor the jobs, which are slow to load."""
    if request.strata_sizes:
        from jobs.planning.map_subjects import guessed_map_subject

        least = request.least or DEFAULT_LEAST
        return guessed_map_subject(
            request.strata_sizes, request.figure, least, request.level or DEFAULT_LEVEL
        )
    if request.pilot is None:
        return request.guessed_subject()

    from jobs.planning.bundles import open_pilot
    from jobs.planning.pilots import CLUSTER_JOBS, cluster_subject

    where = f"--pilot {request.pilot}"
    is_difference = request.kind == "difference"
    with open_pilot(request.pilot, request.inputs or []) as run:
        job = run.spec.job
        if job in CLUSTER_JOBS:
            return cluster_subject(
                run, where, request.figure, request.population_size, is_difference=is_difference
            )
        if job != MAP_JOB:
            raise InputError(
                f"{where}: is a run of {job}. Give one of {', '.join(CLUSTER_JOBS)} or {MAP_JOB}."
            )
        if is_difference:
            raise InputError(f"{where}: a run of {MAP_JOB} compares no two models. Use `plan margin`.")
        if request.population_size:
            raise InputError("--population-size: a map's pilot has its strata's sizes already. Leave it out.")

        from jobs.planning.map_subjects import pilot_map_subject

        return pilot_map_subject(run, where, request.figure)


def _goal_of(request: Request, subject: Subject) -> tuple[Goal, list[Note]]:
    if request.kind == "margin":
        if subject.is_share and (request.margin or 0) >= 0.5:
            raise InputError(f"--margin {request.margin:g}: spans a whole share. Write 3 points as 0.03.")
        return Goal("margin", request.margin or math.inf, request.chance), []

    gain = request.gain
    notes = []
    if gain is None:
        gain = subject.pilot.estimate if subject.pilot else 0
        if gain == 0:
            raise InputError("The pilot's difference is 0. Give the one to detect with --gain.")
        notes.append(wordings.PILOTS_OWN_GAIN())
    elif subject.is_share and abs(gain) >= 1 and subject.pilot:
        raise InputError(f"--gain {gain:g}: is more than a share can gain. Write 3 points as 0.03.")
    elif subject.pilot and not subject.pilot.ci[0] <= gain <= subject.pilot.ci[1]:
        notes.append(wordings.UNLIKE_THE_PILOT())
    return Goal("difference", gain, request.chance), notes
