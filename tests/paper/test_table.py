"""`table`: every job's headline in each format, with users' names as plain text."""

import csv
import io
import json
import re
import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

import jobs as package
from jobs.evidence.methods import EARLIER_RELEASES
from jobs.paper import latex
from jobs.paper.headline import Headline
from jobs.paper.markdown import markdown_of
from services.digests import digest_file

NAMES = ["=SUM(A1)", r"\input{x} 5% & #_$^~", "a|b <img src=x> *c* [d](e)", "Zoë"]
MARKUP = st.text(r"""\`*_{}[]()<>#+-.!|&~$^%"':;=@ 1aé""" + "\n", min_size=1).filter(str.strip)


def rendered_texts(markdown):
    """The text of each cell and paragraph, as a parser of its own reads it. Any markup is in brackets."""
    texts = []
    for token in MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown):
        if token.type == "inline":
            texts.append(
                "".join(part.content if part.type == "text" else f"[{part.type}]" for part in token.children)
            )
    return texts


@pytest.mark.parametrize("job", EARLIER_RELEASES["0.1.0"])
def test_each_job_of_the_first_release_has_its_table_its_notes_and_its_id(released, job):
    summary = json.loads((released / job / "run.json").read_text())["summary"]
    cells = [cell for row in [summary["columns"], *summary["rows"]] for cell in row]
    bundle = digest_file(released / job / "SHA256SUMS")
    texts = {format: package.table(released / job, format=format) for format in ("markdown", "latex", "csv")}
    for text in texts.values():
        assert bundle in text
        assert f"Holdout Jobs 0.1.0 (job {job}, method version 1)" in text

    shown = rendered_texts(texts["markdown"])
    assert shown[: len(cells)] == cells
    assert summary["lines"][0] in shown
    header, *rows = csv.reader(io.StringIO(texts["csv"]))
    assert {row[header.index("bundle id")] for row in rows} == {bundle}
    if job == "ink-validation":
        assert rows[0][:2] == ["ROC AUC", "0.9644 [0.9211, 1.0000]"]
    elif cells:
        row_ends = re.findall(r" (?:\\\\|\\tabularnewline)$", texts["latex"], re.MULTILINE)
        assert len(row_ends) == 1 + len(rows) == 1 + len(summary["rows"])


def test_a_new_result_says_how_its_intervals_were_made_and_keeps_names_as_text(jobs):
    rows = [f'{index % 2},{index // 8},"{NAMES[index // 2 % 4]}"' for index in range(96)]
    (jobs.folder / "t.csv").write_text("\n".join(["hit,site,kind", *rows]))
    (jobs.folder / "e.toml").write_text('["=1+1"]\nkind = "mean"\ny = "hit"\n')
    flags = "--estimates=e.toml", "--cluster=site", "--by=kind", "--resamples=50", "--seed=7", "--level=0.9"
    jobs("submit", "bootstrap", "t.csv", *flags, "--out=out")
    run = json.loads((jobs.folder / "out/run.json").read_text())["run"]

    markdown = jobs("table", run[:8]).out
    assert "The 90% intervals are Korn-Graubard" in markdown
    assert "(50 resamples, seed 7)" in markdown
    assert {f"=1+1[kind={name}]" for name in NAMES} <= set(rendered_texts(markdown))
    unbroken = jobs("table", "out", "--format=LaTeX").out.replace(r"\allowbreak{}", "")
    assert r"\textbackslash{}input\{x\} 5\% \& \#\_\$" in unbroken
    for row in csv.reader(io.StringIO(jobs("table", "out", "--format=csv").out)):
        assert not any(cell.startswith("=") for cell in row)


@given(MARKUP)
def test_any_name_is_read_back_from_markdown_as_it_was(name):
    shown = rendered_texts(markdown_of(Headline("job", "0" * 64, [name, name], [[name, name]], "", [name])))
    assert shown[:4] + shown[5:6] == [" ".join(name.split())] * 5


@given(MARKUP)
def test_no_name_leaves_a_command_or_an_option_in_latex(name):
    ours = r"\\[#$%&_{}]|\\text[a-z]+\{\}|\\texttt\{\\char34\}"
    assert not re.search(r"^[\[*]|--", latex.as_text(name))
    assert not re.search(r"[\\#$%&_{}~^\n]", re.sub(ours, "", latex.as_text(name)).replace("{}", ""))


def test_a_changed_bundle_gives_no_table(jobs, released):
    shutil.copytree(released / "bootstrap", jobs.folder / "b")
    path = jobs.folder / "b/run.json"
    path.write_text(path.read_text().replace("763.3", "963.3"))
    done = jobs("table", "b", code=3)
    assert ("run.json: changed" in done.err, done.out) == (True, "")
    assert "is no bundle" in jobs("table", ".", code=2).err
    with pytest.raises(package.InputError, match="markdown, latex or csv"):
        package.table(released / "bootstrap", format="html")


def test_a_wide_and_long_table_fits_the_page_and_loses_no_cell():
    columns = ["name", "A", "B", "C"]
    rows = [
        [f"hit_rate_of_the_detector[site={n}]", *["4.78/h (1.32/h to 1,234,567,890.5)"] * 3]
        for n in range(60)
    ]
    text = latex.latex_of(Headline("job", "0" * 64, columns, rows, "", []))

    layouts = re.findall(r"\\begin\{tabular\}\{(.*)\}", text)
    ems = [float(width) for width in re.findall(r"p\{([\d.]+)em\}", layouts[0])]
    assert len(ems) == 4 and 8.5 * sum(ems) + 6 * len(ems) <= 345  # an article's line, in points
    assert text.count("continued") == len(layouts) - 1 >= 2
    assert text.count("1,234,567,890.5)") == 180

    plain = re.sub(r"\\raggedright |\\allowbreak\{\}|\{\}|\\(?=_)", "", text)
    printed = [cells.split(" & ") for cells in re.findall(r"    (.*) \\tabularnewline", plain)]
    assert [cells for cells in printed if cells != columns] == rows


def test_a_verdict_of_matches_is_explained(jobs):
    rows = [f"{index % 2},{index // 2 % 2}" for index in range(40)]
    (jobs.folder / "t.csv").write_text("\n".join(["a,b", *rows]))
    jobs("submit", "bootstrap", "t.csv", "--difference=a,b", "--resamples=20", "--out=out")
    assert "does not show that the two sides are equal" in jobs("table", "out").out
