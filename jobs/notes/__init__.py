"""The sentences of result files: warnings, limitations and reasons, each with a stable code and values.

    FEW_CROPS = Wording("few-crops", "Only {crops:,} crops were scored.")
    document = {"recall": 0.9, **with_codes("warnings", [FEW_CROPS(crops=3)])}

The document then has the sentence under `warnings`, and its code and values under `warning_codes`.
Any release may reword a sentence. Its code, and the names and meanings of its values, never change.
"""

from jobs.notes.fields import codes_cell, joined, with_codes
from jobs.notes.note import Note, Wording

__all__ = ["Note", "Wording", "codes_cell", "joined", "with_codes"]
