"""The quick way to the canonical form must never give another run or shard id."""

import pytest
import rfc8785
from hypothesis import example, given, settings
from hypothesis import strategies as st

from services.digests import canonical_json

TEXT = st.text(st.characters(max_codepoint=127), max_size=6) | st.text(max_size=2)
NUMBERS = st.integers(1 - 2**53, 2**53 - 1) | st.floats(allow_nan=False, allow_infinity=False)
VALUES = st.recursive(
    st.none() | st.booleans() | NUMBERS | TEXT,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(TEXT, inner, max_size=3),
    max_leaves=5,
)


@settings(max_examples=100)
@given(VALUES)
@example([0.1, -0.0, 420000.0, 1e15, 10.05, "1.0", 0.0001])
@example([1e16, 1e21, 1e-5, 1e-7])
@example({"\uff61": 1, "\U00010000": 2, "b": '\x7f\x1f\n"\\', "B": (1, 2)})
def test_it_is_that_of_the_reference_library(value):
    assert canonical_json(value) == rfc8785.dumps(value)


@pytest.mark.parametrize("value", [2**53, [-(2**53)], {"a": 10**30}, [float("nan")], "\ud800", [b"bytes"]])
def test_what_has_no_canonical_form_is_refused(value):
    with pytest.raises(rfc8785.CanonicalizationError):
        canonical_json(value)
