"""What one method version added to a job's result files."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Addition:
    """A bundle of an earlier version must lack all of this, and must have everything else.

    `fields` lists them by file. A field of a JSON file is a dotted path, in which `*` stands for any key or
    any item of a list, such as `estimates.*.warning_codes`. A field of a CSV file is a column.

    List every field of codes: that is how the verifier knows which fields hold sentences.
    """

    fields: Mapping[str, Sequence[str]] = field(default_factory=dict)
    codes: Sequence[str] = ()  # of the notes that no earlier version writes
    files: Sequence[str] = ()  # whole files, as patterns such as `objects/*.json`
    # Whole rows, by file: a path as in `fields`, and the value that only those rows have there.
    rows: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    parameters: Sequence[str] = ()  # of the run's spec, as dotted paths


Additions = Mapping[str, Mapping[int, Addition]]  # by job, and then by method version
