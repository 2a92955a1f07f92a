"""The form of a library's version, which a page shows and a verifier cannot recompute."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from services.versions import is_version, plain_version

REAL = [
    "2.14.1+cu130",
    "2.5.1+cpu.cxx11.abi",
    "2.3.0a0+6ddf5cf85e.nv24.04",
    "2.6.0+rocm6.4.1.git1ded221d",
    "2.7.0.dev20250101+cpu",
    "1.26.4+computecanada",
    "3.13.0rc1",
    "3.12.0+",
]


@pytest.mark.parametrize("version", REAL)
def test_a_real_version_is_kept_whole(version):
    assert is_version(version)
    assert plain_version(version) == version


@pytest.mark.parametrize("text", ["2.4.6. Audited", "2.4.6+audited.by.experts", "2.4.6\n", "audited", ""])
def test_a_sentence_is_no_version(text):
    assert not is_version(text)


@given(st.text("0123456789.+-abrc dev"))
def test_whatever_a_library_calls_itself_is_recorded_in_a_form_that_passes(text):
    assert is_version(plain_version(text))
