"""What each method version of the bootstrap job added, and what it corrected."""

from jobs.evidence.methods.addition import Addition, Additions
from jobs.evidence.methods.erratum import Erratum

ADDITIONS: Additions = {
    "bootstrap": {
        2: Addition(
            fields={
                "results.json": ["estimates.*.warning_codes", "design.missing_values", "design.survey"],
                "results.csv": ["warning_codes", "interval_method"],
            },
            codes=[
                "suspect-code",
                "code-among-words",
                "code-in-several-columns",
                "doubtful-thousands",
                "widened-float32",
                "unnamed-first-column",
                "doubtful-row",
                "hidden-rows",
                "code-in-design",
                "long-numbers",
                "table-rounded-id",
                "second-stage",
                "rescaled-weights",
                "large-adjustment",
                "unfitting-replicate-scale",
                "undefined-replicates",
                "often-undefined",
                "jackknife-quantile",
                "census",
            ],
            parameters=["question.missing_values", "question.survey"],
        ),
    },
}

# A misread cell can change any figure, or else the corrected code refuses the table or a stated range.
_ANY_FIGURE = r"results\.(json|csv)|table\b|\[.*\], range|Stratum "

_JOBS_THAT_WRITE_CSV = [
    "bootstrap",
    "consensus",
    "evaluate-positive-holdout",
    "operating-points",
    "positive-holdout",
    "sample",
    "state-sample",
    "state-validation",
    "warning-study",
]

ERRATA: list[Erratum] = [
    Erratum(
        name="float32-comparison",
        corrected_in={"bootstrap": 2},
        figures=_ANY_FIGURE,
        why="A float32 or float16 cell was compared with more digits than it has, so that 0.7 was below 0.7.",
        touches="jobs.bootstrap.errata:compares_narrow_floats",
    ),
    Erratum(
        name="number-beside-text",
        corrected_in={"bootstrap": 2},
        figures=_ANY_FIGURE,
        why=(
            "In a workbook or JSON, a column's numbers and its text were read with one decimal mark, "
            "so that the number 1.125 became 1125 beside the text 2,5."
        ),
        touches="jobs.bootstrap.errata:has_numbers_beside_text",
    ),
    Erratum(
        name="two-decimal-marks",
        corrected_in={"bootstrap": 2},
        figures=r"table, .*(could have decimals or thousands|more rows have the same fault)",
        why=(
            "A cell like 1,125 was read as 1125 because its column also has 2.5, "
            "although the rest of the file shows that its mark is the decimal one."
        ),
        touches="jobs.bootstrap.errata:has_unclear_numbers",
    ),
    Erratum(
        name="missing-code-as-value",
        corrected_in={"bootstrap": 2},
        figures=_ANY_FIGURE,
        why=(
            "A missing value as Stata, SAS, SPSS or ArcGIS writes it (., .a, #NULL! or <Null>), or a "
            "formula's error such as #REF!, counted as a value, a group or a cluster."
        ),
        touches="jobs.bootstrap.errata:has_package_codes",
    ),
    Erratum(
        name="header-rows-as-data",
        corrected_in={"bootstrap": 2},
        figures=_ANY_FIGURE,
        why="The further header rows that Qualtrics and SurveyMonkey write counted as respondents.",
        touches="jobs.bootstrap.errata:has_further_header_rows",
    ),
    Erratum(
        name="client-rows-as-data",
        corrected_in={"bootstrap": 2},
        figures=_ANY_FIGURE,
        why="Dashes under the header, or a last line such as (12 rows) or Ctrl-Z, counted as rows of data.",
        touches="jobs.bootstrap.errata:has_client_rows",
    ),
    Erratum(
        name="reordered-header",
        corrected_in={"bootstrap": 2},
        figures=r"table, row \d+: is a second header",
        why=(
            "Below a second header with the columns in another order, values counted for the wrong column. "
            "That can change every figure that uses those rows."
        ),
        touches="jobs.bootstrap.errata:has_reordered_header",
    ),
    Erratum(
        name="rows-within-quotes",
        corrected_in={"bootstrap": 2},
        figures=r"table, row \d+: a quote joins",
        why="The rows between two stray quotes were read as one cell, so every figure lacks them.",
        touches="jobs.bootstrap.errata:has_swallowed_rows",
    ),
    Erratum(
        name="id-written-twice",
        corrected_in={"bootstrap": 2},
        figures=r"table, column .*: has both ",
        why=(
            "The ids 7 and 7.0 counted as two clusters or strata, "
            "so the number of clusters, the standard errors and the intervals are wrong."
        ),
        touches="jobs.bootstrap.errata:has_ids_written_twice",
    ),
    Erratum(
        name="totals-as-data",
        corrected_in={"bootstrap": 2},
        figures=r"table, row \d+: seems to be no record",
        why=(
            "A row that seems to be no record, such as a total, a note or a second header, counted in every "
            "estimate and interval. If it is a record, submit the table again with --keep-row."
        ),
        touches="jobs.bootstrap.errata:has_stray_rows",
    ),
    Erratum(
        name="cells-misread",
        corrected_in={"bootstrap": 2},
        figures=(
            r"table: each row has one cell more|table, row .*: the cell is (a formula|empty, since)"
            r"|table, column .*(would be compared|under another spelling)"
        ),
        why=(
            "Cells were not read or compared as their owner sees them: merged cells, formulas that were "
            "never calculated, R's row names, a key in two spellings, ordered categories, times, long ids, "
            "or two raters' classes that were not written alike."
        ),
        touches="jobs.bootstrap.errata:has_misread_cells",
    ),
    Erratum(
        name="time-as-date",
        corrected_in={"bootstrap": 2},
        figures=_ANY_FIGURE,
        why="A workbook's time of day was read with the date 1899-12-31 before it, and compared so.",
        touches="jobs.bootstrap.errata:has_times_of_day",
    ),
    Erratum(
        name="unquoted-carriage-return",
        corrected_in=dict.fromkeys(_JOBS_THAT_WRITE_CSV, 2),
        figures=r".*?\.csv, row ",
        why=(
            "A cell with a carriage return was written without quotes, which splits its row in two "
            "and can start a formula. The figures in the JSON files are not affected."
        ),
        touches="jobs.evidence.carriage_returns:in_a_csv_file",
    ),
]
