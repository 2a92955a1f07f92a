"""Every command's --help: its headings, and an example that the command accepts."""

import pkgutil
import re
import shlex
from unittest import mock

import pytest
import typer

import jobs as package
from jobs.cli.help import Command
from jobs.cli.help.pages import PAGES, RUNNING
from jobs.cli.main import COMMANDS
from jobs.cli.rate.studies import STUDIES
from tests.support.program import ROOT


def every_command():
    names = [""]
    for name in COMMANDS:
        names.append(name)
        command = pkgutil.resolve_name(f"jobs.cli.{'imports' if name == 'import' else name}:command")
        if isinstance(command, typer.Typer):
            inner_names = getattr(typer.main.get_command(command), "commands", [])
            names += [f"{name} {inner}" for inner in inner_names]
    return names + [f"rate serve {kind}" for kind in STUDIES]


def sections(text):
    """The lines under each heading."""
    return dict(re.findall(r"^(\S.*):\n((?:  .*\n)+)", text, re.MULTILINE))


def flags_in(text):
    return re.findall(r"^  (--[a-z0-9-]+)", text, re.MULTILINE)


def own_flags(jobs, name):
    """Each spelling of each flag that a command's help shows, but for those that the manual lists once."""
    shared = {"--help"}
    if name.startswith("submit"):
        shared.update(*(flags.split() for flags in RUNNING.values()))
    shown = jobs.here(*name.split(), "--help").out
    spellings = re.findall(r"^  (--[a-z0-9-]+(?:(?:,| /) --[a-z0-9-]+)*)", shown, re.MULTILINE)
    return [flag for flag in re.findall(r"--[a-z0-9-]+", " ".join(spellings)) if flag not in shared]


def parse(jobs, words, code=0):
    """Go through the whole program, and stop where the command's own work would begin."""
    reached = []
    invoke = Command.invoke

    def stop_before_the_work(command, context):
        if context.allow_extra_args:  # a stand-in, which loads the real command
            return invoke(command, context)
        return reached.append(context.command_path)

    with mock.patch.object(Command, "invoke", stop_before_the_work):
        jobs.here(*words, code=code)
    return reached


def test_there_is_a_page_for_each_command_and_no_other():
    assert sorted(PAGES) == sorted(every_command())


@pytest.mark.parametrize("name", every_command())
def test_help_groups_the_flags_and_ends_with_an_example_that_parses(jobs, name):
    shown = jobs.here(*name.split(), "--help").out
    under = sections(shown)
    assert list(under)[-1] == "Example"
    assert re.findall(r"<(?:int|float|str|path|list)\b", shown) == []
    assert len(flags_in(shown)) == len(set(flags_in(shown)))
    for heading, lines in under.items():
        assert len(flags_in(lines)) <= 10, f"Split {heading!r} in jobs/cli/help/pages.py."

    program, *words = shlex.split(under["Example"].replace("\\\n", ""))
    assert words == shlex.split(PAGES[name].example)
    (reached,) = parse(jobs, words)
    assert reached.startswith(f"{program} {name}")


@pytest.mark.parametrize("line", ["submit map-sample map.tif --sise 5", "rate serve area sample", "guard"])
def test_a_wrong_example_would_be_caught(jobs, line):
    assert parse(jobs, line.split(), code=2) == []


def test_a_flag_stands_under_its_heading_however_the_program_is_started(jobs):
    under = sections(jobs.process("verify", "--help").out)
    assert flags_in(under["Whether it is the published bundle"]) == ["--expect", "--key"]
    assert flags_in(under["Other options"]) == ["--all", "--json"]


def test_the_manual_lists_every_command_flag_and_python_name(jobs):
    manual, _, table = (ROOT / "docs/commands.md").read_text().partition("## Every flag")
    listed = dict(re.findall(r"\| `(.+)` \| `(.+)` \|", table))
    for name in every_command():
        assert re.search(f"`{name.removeprefix('submit ')}", manual.replace("[clips]", "clips"))
        flags = listed.pop(name or "holdout-jobs", "").split()
        assert sorted(flags) == sorted(own_flags(jobs, name)), f"Mend the row of {name!r}."
    assert listed == {}
    assert [name for name in package.__all__ if f"`jobs.{name}`" not in manual] == []
