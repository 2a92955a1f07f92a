"""The slices of a protocol. It lists each one's crops, so that none can be chosen after the results."""

from collections import Counter
from collections.abc import Mapping, Sequence

from pydantic import Field

from jobs.formats.documents import Document
from jobs.formats.snapshot import Name
from jobs.stats.engine import MAX_RESAMPLED_VALUES

MAX_COLUMNS = 16
MAX_VALUES = 50  # of one column, beside the slice of crops that have none
_MOST_RATES = 5  # with intervals, for one target


class Slice(Document, frozen=True):
    value: Name | None  # None for the crops that have no value
    ids: list[Name] = Field(min_length=1)


def values_by_crop(slices: Sequence[Slice]) -> dict[str, str | None]:
    values: dict[str, str | None] = {}
    for each in slices:
        values |= dict.fromkeys(each.ids, each.value)
    return values


def check_slices(columns: Mapping[str, Sequence[Slice]], selected_ids: Sequence[str]) -> None:
    """Each column must put every crop into one slice. A crop that is left out could be a hard one."""
    selected = set(selected_ids)
    for column, slices in columns.items():
        place = f"slices.{column}"
        if len(slices) > MAX_VALUES + 1:
            raise ValueError(f"{place} has {len(slices):,} values, over the limit of {MAX_VALUES}")
        for value, times in Counter(each.value for each in slices).items():
            if times > 1:
                raise ValueError(f"{place} has the value {value!r} {times} times")

        listings: Counter[str] = Counter()
        for each in slices:
            listings.update(each.ids)
        if strays := listings.keys() - selected:
            raise ValueError(f"{place} lists {min(strays)!r}, which selected_ids lacks")
        for crop in selected_ids:
            if listings[crop] != 1:
                raise ValueError(f"{place} lists {crop!r} {listings[crop]} times, and must list it once")


def check_slice_figures(
    columns: Mapping[str, Sequence[Slice]], models: int, classes: Mapping[str, int] | None, resamples: int
) -> None:
    """Refuses at registration what the bootstrap would refuse after inference."""
    slices = sum(len(of_column) for of_column in columns.values())
    figures = len(classes) + 2 if classes else _MOST_RATES
    resampled = 2 * slices * models * figures  # each is a ratio of two sums, and has a difference
    if resampled * resamples > MAX_RESAMPLED_VALUES:
        raise ValueError(
            f"{slices:,} slices with {resamples:,} resamples pass the limit of {MAX_RESAMPLED_VALUES:,} "
            "resampled values. Give fewer --slice columns, or fewer --resamples"
        )
