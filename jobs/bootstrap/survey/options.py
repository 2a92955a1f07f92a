"""The survey options as the user gives them, checked before any table is read."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field

from jobs.bootstrap.definitions import Sql
from jobs.formats.documents import nearest, validate
from services.errors import InputError

MAX_KNOWN_TOTALS = 50
ROW_COUNT = "1"  # the expression whose total is the number of rows

ReplicateMethod = Literal["jk1", "jk2", "brr", "fay", "sdr", "bootstrap"]
METHODS = "jk1, jk2, brr, fay=RHO, sdr or bootstrap"

_GROUPED_DIGITS = re.compile(r"[1-9]\d{0,2}([,_ ]\d{3})+(\.\d+)?")
Scale = Annotated[float, Field(ge=0, allow_inf_nan=False)]


class KnownTotal(BaseModel, frozen=True):
    y: Sql
    total: Annotated[float, Field(allow_inf_nan=False)]


class ReplicateWeights(BaseModel, frozen=True):
    columns: list[str]  # names, or patterns such as `rep*`
    method: ReplicateMethod | None
    rho: Annotated[float, Field(ge=0, lt=1)] | None  # Fay's
    scales: list[Scale]  # in place of a method: one for all replicates, or one each
    degrees_of_freedom: Annotated[int, Field(ge=1)] | None


class Survey(BaseModel, frozen=True):
    population_size: int | str | None = None  # a number of clusters, or the column that has it
    poststratify: bool = False  # the table of counts is an input of the run
    calibrate: Annotated[list[KnownTotal], Field(max_length=MAX_KNOWN_TOTALS)] = []
    replicate_weights: ReplicateWeights | None = None

    @classmethod
    def from_options(
        cls,
        *,
        population_size: str | int | None,
        poststratify: bool,
        calibrate: Sequence[str] | Mapping[str, float],
        replicate_weights: Sequence[str],
        replicate_method: str | None,
        replicate_scale: Sequence[float],
        replicate_df: int | None,
    ) -> Self | None:
        """None if no option is given."""
        fields = {
            "population_size": _number_or_column(population_size),
            "poststratify": poststratify,
            "calibrate": _known_totals(calibrate),
            "replicate_weights": _replicates(
                replicate_weights, replicate_method, replicate_scale, replicate_df
            ),
        }
        if not any(fields.values()):
            return None
        return validate(fields, cls, "The options")

    @property
    def has_cells(self) -> bool:
        """Whether a resample can treat two rows of one cluster differently."""
        return bool(self.poststratify or self.calibrate or self.replicate_weights)

    def check(self, has_strata: bool, has_weights: bool) -> None:
        if isinstance(self.population_size, int) and has_strata:
            raise InputError(
                f"--population-size {self.population_size}: each stratum needs its own. "
                "Name a column that holds, in every row, the population's clusters in that row's stratum."
            )
        if not self.replicate_weights:
            return
        if has_strata or self.population_size:
            raise InputError(
                "--replicate-weights: takes no --strata and no --population-size. "
                "The replicates and their scale stand for both."
            )
        if not has_weights:
            raise InputError("--replicate-weights: also needs the full sample's weights. Give --weight COL.")


def _number(text: str) -> float | None:
    if _GROUPED_DIGITS.fullmatch(text):
        text = re.sub("[,_ ]", "", text)
    try:
        number = float(text)
    except ValueError:
        return None
    return number if math.isfinite(number) else None


def _number_or_column(given: str | int | None) -> int | str | None:
    if given is None:
        return None
    text = str(given).strip()
    number = _number(text)
    if number is None and text:
        return text
    if number is None or not 1 <= number < 2**53 or not number.is_integer():
        raise InputError(
            f"--population-size {text!r}: give the population's clusters as a whole number, or name a column."
        )
    return int(number)


def _known_totals(given: Sequence[str] | Mapping[str, float]) -> list[dict[str, object]]:
    if isinstance(given, Mapping):
        given = [f"{y}={total}" for y, total in given.items()]
    totals: dict[str, float] = {}
    for text in given:
        y, _, written = (part.strip() for part in text.rpartition("="))
        total = _number(written)
        if not y or total is None:
            raise InputError(
                f"--calibrate {text!r}: write a column and its total in the population, as in area=52000. "
                f"The number of rows is {ROW_COUNT}=TOTAL."
            )
        if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", written):
            raise InputError(
                f"--calibrate {text!r}: {written} could have decimals or thousands. Write it with no comma."
            )
        if totals.setdefault(y, total) != total:
            raise InputError(f"--calibrate: {y} has two totals. Give one.")
    # Their order means nothing, and so must not change the run's id.
    return [{"y": y, "total": total} for y, total in sorted(totals.items())]


def _replicates(
    columns: Sequence[str], method: str | None, scales: Sequence[float], freedom: int | None
) -> dict[str, object] | None:
    if not columns:
        if method or scales or freedom is not None:
            raise InputError(
                "--replicate-method, --replicate-scale and --replicate-df need --replicate-weights."
            )
        return None
    if bool(method) == bool(scales):
        raise InputError(
            "--replicate-weights: the standard error depends on how they were made, which the survey's "
            f"documentation says. Give either --replicate-method ({METHODS}) or --replicate-scale NUMBER."
        )
    name, rho = _method_and_rho(method) if method else (None, None)
    return {
        "columns": list(columns),
        "method": name,
        "rho": rho,
        "scales": list(scales),
        "degrees_of_freedom": freedom,
    }


def _method_and_rho(text: str) -> tuple[str, float | None]:
    name, has_rho, written = (part.strip() for part in text.lower().partition("="))
    if name == "fay":
        rho = _number(written)
        if rho is None or not 0 <= rho < 1:
            raise InputError(f"--replicate-method {text}: give Fay's coefficient, below 1, as in fay=0.5.")
        return name, rho
    if name == "jkn":
        raise InputError(
            f"--replicate-method {text}: each replicate has its own scale, (n − 1) / n for its stratum's n "
            "clusters. Give them with --replicate-scale instead, in the order of the columns."
        )
    known = ("jk1", "jk2", "brr", "sdr", "bootstrap")
    if name not in known or has_rho:
        raise InputError(f"--replicate-method {text}: give {METHODS}.{nearest(name, known)}")
    return name, None
