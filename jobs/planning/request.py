"""What the user asks of the planner, checked once, and the subject that it describes."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BaseModel, Field, ValidationError, model_validator

from jobs.planning import wordings
from jobs.planning.guesses import GuessedMean, GuessedPair, GuessedShare, Sampling
from jobs.planning.search import LARGEST_SIMULATED
from jobs.planning.studies import Population
from jobs.planning.subject import Subject
from services.errors import InputError

DEFAULT_LEVEL = 0.95
DEFAULT_SIZE_SPREAD = 0.5
DEFAULT_LEAST = 50
ROUNDING = 1e-12

Fraction = Annotated[float, Field(ge=0, le=1)]
Positive = Annotated[float, Field(gt=0, le=1e60)]

# The options that each source of knowledge can use. Any other would be dropped in silence.
_OF_CLUSTERS = {"cluster_size", "size_spread", "correlation", "prevalence", "population_size", "level"}
USES = {
    "pilot": {"figure", "inputs", "population_size"},
    "strata_sizes": {"figure", "least", "level"},
    "share": _OF_CLUSTERS | {"disagreement"},
    "sd": _OF_CLUSTERS,
}


def _flag(field: str) -> str:
    return "--" + field.replace("_", "-")


class Request(BaseModel, frozen=True, allow_inf_nan=False):
    kind: Literal["margin", "difference"]
    margin: Positive | None = None
    gain: Annotated[float, Field(ge=-1e60, le=1e60)] | None = None
    size: Annotated[int, Field(ge=2, le=LARGEST_SIMULATED)] | None = None
    chance: Annotated[float, Field(ge=0.5, le=0.99)] = 0.8
    seed: Annotated[int, Field(ge=0)] = 0

    pilot: Path | None = None
    inputs: list[Path] | None = None
    figure: str | None = None
    strata_sizes: Path | None = None
    least: Annotated[int, Field(ge=2, le=1_000)] | None = None
    share: Fraction | None = None
    sd: Positive | None = None
    disagreement: Fraction | None = None
    cluster_size: Annotated[float, Field(ge=1, le=1e9)] | None = None
    size_spread: Annotated[float, Field(ge=0, le=10)] | None = None
    correlation: Fraction | None = None
    prevalence: Annotated[float, Field(gt=0, le=1)] | None = None
    population_size: Annotated[int, Field(ge=2, le=10**15)] | None = None
    level: Annotated[float, Field(ge=0.5, lt=1)] | None = None

    @classmethod
    def checked(cls, **options: object) -> Self:
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            fault = error.errors()[0]
            field = str(fault["loc"][0])
            flag = "--power" if (field, options["kind"]) == ("chance", "difference") else _flag(field)
            advice = " Write 90% as 0.9." if "1" in fault["msg"].split()[-1:] or field == "chance" else ""
            raise InputError(
                f"{flag} {fault['input']}: {fault['msg'].removeprefix('Input ')}.{advice}"
            ) from None

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        given = {field for field, value in self if value is not None and value != []}
        sources = [source for source in USES if source in given]
        if len(sources) != 1:
            for_maps = ", --strata-sizes for a map," if self.kind == "margin" else ","
            raise InputError(f"Give one of --share, --sd for a mean{for_maps} or --pilot BUNDLE.")
        (source,) = sources
        of_other_sources = set().union(*USES.values()) - USES[source]
        unused = sorted(given & of_other_sources)
        if unused:
            raise InputError(f"{_flag(unused[0])}: is not used with {_flag(source)}. Leave it out.")

        if self.kind == "margin" and self.margin is None and self.size is None:
            raise InputError("Give the wanted --margin, or a --size to see what margin it gives.")
        if self.kind == "difference" and (self.gain == 0 or (self.gain is None and not self.pilot)):
            raise InputError("Give the difference to detect with --gain, such as 0.03 for 3 points.")
        if (self.cluster_size or 1) > 1 and self.correlation is None:
            raise InputError(
                "--cluster-size: also needs --correlation, which says how alike a cluster's items are: "
                "0 if no more than any others, and 1 if all the same. Often it is 0.05 to 0.3."
            )
        if (self.cluster_size or 1) == 1 and (self.correlation or self.size_spread):
            raise InputError("--correlation and --size-spread are of clusters. Give --cluster-size too.")
        return self

    def guessed_subject(self) -> Subject:
        """From --share or --sd."""
        has_clusters = (self.cluster_size or 1) > 1
        spread = DEFAULT_SIZE_SPREAD if has_clusters and self.size_spread is None else self.size_spread
        sampling = Sampling(
            cluster_size=self.cluster_size or 1,
            size_spread=spread or 0,
            correlation=self.correlation or 0,
            prevalence=self.prevalence or 1,
            population=self.population_size,
            level=self.level or DEFAULT_LEVEL,
        )
        notes = [wordings.ONLY_GUESSES()]
        if not has_clusters:
            notes.append(wordings.INDEPENDENT_UNITS())

        population: Population
        if self.share is None:
            name = "the mean"
            population = GuessedMean(sampling, self.sd or 0)
        elif self.gain is None:
            name = f"a share of {self.share:g}"
            population = GuessedShare(sampling, self.share)
        else:
            disagreement = self._disagreement(self.share, self.gain)
            name = f"a share of {self.share:g}, where the models disagree on {disagreement:.3g} of the items"
            population = GuessedPair(sampling, self.share, self.gain, disagreement)
        return Subject(
            name=name,
            population=population,
            unit="clusters" if has_clusters else "items",
            level=sampling.level,
            is_share=self.share is not None,
            notes=notes,
            items_a_unit=self.cluster_size if has_clusters else None,
        )

    def _disagreement(self, old: float, gain: float) -> float:
        new = old + gain
        if not -ROUNDING <= new <= 1 + ROUNDING:
            raise InputError(f"--gain {gain:g}: would take the share to {new:g}. Write 3 points as 0.03.")
        if self.disagreement is None:  # as if the models erred independently, which real ones seldom do
            return old * (1 - new) + new * (1 - old)
        most = min(old + new, 2 - old - new)
        if not abs(gain) - ROUNDING <= self.disagreement <= most + ROUNDING:
            raise InputError(
                f"--disagreement {self.disagreement:g}: models with the shares {old:g} and {new:g} must "
                f"disagree on {abs(gain):g} to {most:g} of the items."
            )
        return self.disagreement
