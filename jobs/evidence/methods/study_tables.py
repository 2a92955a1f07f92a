"""The bootstrap job's errata of tables, as they reach the jobs of a warning study and a state validation."""

from dataclasses import replace

from jobs.evidence.methods import bootstrap, warning_study
from jobs.evidence.methods.erratum import Erratum

_OF_BOOTSTRAP = {erratum.name: erratum for erratum in bootstrap.ERRATA}
_EVERY_JOB = dict.fromkeys(warning_study.ADDITIONS, 2)
_TOUCHES = "jobs.warning_study.table_errata"

_ANY_RESULT = r"[\w-]+\.(json|csv)"
_TABLE = r"(scores|state_frame|manifest|state_manifest|labels|candidates|exclude|decisions)"
_REFUSED = f"{_TABLE}, "

ERRATA: list[Erratum] = [
    replace(
        _OF_BOOTSTRAP["float32-comparison"],
        corrected_in={"sample": 2, "warning-study": 2},
        figures=_ANY_RESULT,
        why="A float32 score of 0.7 gave no alert at a threshold that was typed as 0.7.",
        touches=f"{_TOUCHES}:compares_float32_scores",
    ),
    replace(
        _OF_BOOTSTRAP["number-beside-text"],
        corrected_in=_EVERY_JOB,
        figures=f"{_ANY_RESULT}|{_REFUSED}",
        touches=f"{_TOUCHES}:has_numbers_beside_text",
    ),
    replace(
        _OF_BOOTSTRAP["two-decimal-marks"],
        corrected_in=_EVERY_JOB,
        figures=f"{_REFUSED}.*(could have decimals or thousands|more rows have the same fault)",
        touches=f"{_TOUCHES}:has_unclear_numbers",
    ),
    replace(
        _OF_BOOTSTRAP["missing-code-as-value"],
        corrected_in=_EVERY_JOB,
        figures=f"{_ANY_RESULT}|{_REFUSED}",
        touches=f"{_TOUCHES}:has_package_codes",
    ),
    replace(
        _OF_BOOTSTRAP["client-rows-as-data"],
        corrected_in=_EVERY_JOB,
        figures=f"{_ANY_RESULT}|{_REFUSED}",
        touches=f"{_TOUCHES}:has_client_rows",
    ),
    replace(
        _OF_BOOTSTRAP["reordered-header"],
        corrected_in=_EVERY_JOB,
        figures=rf"{_REFUSED}row \d+: is a second header",
        touches=f"{_TOUCHES}:has_reordered_header",
    ),
    replace(
        _OF_BOOTSTRAP["rows-within-quotes"],
        corrected_in=_EVERY_JOB,
        figures=rf"{_REFUSED}row \d+: a quote joins",
        touches=f"{_TOUCHES}:has_swallowed_rows",
    ),
    replace(
        _OF_BOOTSTRAP["id-written-twice"],
        corrected_in=_EVERY_JOB,
        figures=f"{_REFUSED}column (device|route): has both ",
        why="The ids 7 and 7.0 counted as two devices or routes, which changes the draw and the intervals.",
        touches=f"{_TOUCHES}:has_ids_written_twice",
    ),
    replace(
        _OF_BOOTSTRAP["cells-misread"],
        corrected_in=_EVERY_JOB,
        figures=f"{_REFUSED}.*(the cell is (a formula|empty, since)|under another spelling)"
        f"|{_TABLE}: each row has one cell more",
        why="Merged cells, formulas that were never calculated, or a key in two spellings were read as empty "
        "or as 0, or R's row names as the first column.",
        touches=f"{_TOUCHES}:has_misread_cells",
    ),
]
