from pathlib import Path

import pytest

from jobs import InputError, Verdict, submit, verify


@pytest.fixture
def done(table):
    return submit("bootstrap", table=table, mean="score", resamples=250, out="result", store="elsewhere")


def test_an_honest_bundle_passes_with_the_commands_verdict_and_nothing_is_printed(jobs, done, capfd):
    verdict = verify(Path("result"), recompute=True, expect=done.bundle, inputs=".", page="fresh.html")
    assert capfd.readouterr() == ("", "")
    assert isinstance(verdict, Verdict) and verdict.passed and verdict and Path("fresh.html").is_file()
    command = ["verify", "result", "--recompute", "--expect", done.bundle, "--inputs=.", "--page=fresh.html"]
    assert verdict.model_dump(mode="json") | {"time": 0} == jobs.here(*command, "--json").json() | {"time": 0}
    assert f"{verdict}\n" == jobs.here(*command).out
    assert "passed (recompute)" in verdict._repr_html_() and "Not established" in verdict._repr_html_()


def test_a_run_is_found_in_the_callers_store(done):
    assert verify(done.run[:8], store="elsewhere").bundle == done.bundle
    with pytest.raises(InputError, match="has no run"):
        verify(done.run)


def test_a_changed_bundle_is_a_false_verdict_that_shows_its_problems_as_text(done):
    (done.path / "<img src=x>.txt").write_text("added")
    verdict = verify("result")
    assert not verdict and (verdict.passed, verdict.exit_code) == (False, 3)
    assert "<img src=x>.txt" in str(verdict) and "failed" in repr(verdict)
    assert "&lt;img src=x&gt;.txt" in verdict._repr_html_() and "<img" not in verdict._repr_html_()


@pytest.mark.parametrize(
    ("target", "options", "message"),
    [
        ("nowhere", {}, "neither a bundle's folder nor a run's id"),
        (None, {}, "target: must be a path"),
        (".", {"recompte": True}, "verify has no option 'recompte'. Did you mean 'recompute'?"),
        (".", {"recompute": "no"}, "recompute: must be True or False"),
        (".", {"expect": "abcd"}, "whole id"),
        (".", {"expect": 12}, "expect: must be"),
        (".", {"key": ""}, "key: '' is not a path"),
        (".", {"page": "page.html"}, "needs --recompute"),
    ],
)
def test_bad_usage_raises_input_error(target, options, message):
    with pytest.raises(InputError) as caught:
        verify(target, **options)
    assert message in str(caught.value)
