import json
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobs.formats.documents import Document, dump_json, load_json, load_toml, parse_json, parse_json_lines
from services.errors import InputError

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=10,
)


class Item(Document):
    id: str
    weight: float


class Box(Document):
    items: list[Item]


@given(values)
def test_what_is_written_is_read_back_with_or_without_a_byte_order_mark(value):
    assert load_json(dump_json(value), "f") == load_json(b"\xef\xbb\xbf" + dump_json(value), "f") == value


@given(st.binary(max_size=40) | st.text('{}[]",:= 1ae\n\\u', max_size=30).map(str.encode))
def test_any_bytes_give_a_value_or_a_message_that_names_the_file(data):
    for load in (load_json, load_toml):
        try:
            load(data, "some.file")
        except InputError as error:
            assert str(error).startswith("some.file")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"items": [{"id": "a", "weight": "x"}]}', "f, item a, weight: input should be a valid number"),
        ('{"items": [{"id": "a", "weight": NaN}]}', "f, item a, weight: input should be a finite number"),
        ('{"items": [{"weight": 1}]}', "f, items[0].id: is missing."),
        ('{"items": [], "itmes": 1}', "f: Unknown key 'itmes'. Did you mean 'items'?"),
        ('{"items": [], "items": []}', "f: the key 'items' appears twice"),
        ('{"items": [\n,]}', "f, line 2, column 1: not valid JSON"),
        ('{"items": "\\ud800"}', "f: 'utf-8' codec can't encode"),
        ("[" * 100 + "]" * 100, "f: nested more than 64 levels"),
        ("[" * 100_000, "f: nested more than 64 levels"),
    ],
    ids=range(9),
)
def test_each_fault_has_its_own_message(text, message):
    with pytest.raises(InputError) as raised:
        parse_json(text.encode(), Box, "f")
    assert str(raised.value).startswith(message)


def test_json_lines_skip_blank_lines_and_name_a_torn_one():
    line = json.dumps({"id": "a\u2028b", "weight": 1}, ensure_ascii=False)
    assert [number for number, _ in parse_json_lines(f"{line}\r\n\r\n{line}".encode(), Item, "f")] == [1, 3]
    with pytest.raises(InputError, match="f, line 2, column"):
        list(parse_json_lines(f"{line}\n{line[:9]}".encode(), Item, "f"))


LONG_KEYS = [".".join([part] * 20_000) for part in ("a", " a ", '"a"', "'#'", '"\\""', '""', "1")]


@pytest.mark.parametrize("key", LONG_KEYS, ids=range(len(LONG_KEYS)))
@pytest.mark.parametrize("line", ["KEY = 1", "[KEY]", "[[KEY]]", "t = {KEY = 1}", 't = ["#", {KEY = 1}]'])
def test_a_long_dotted_key_is_refused_before_it_is_parsed(monkeypatch, line, key):
    monkeypatch.delattr(tomllib, "loads")
    text = '''note = """it's\n"two" lines"""" # it's\n''' + line.replace("KEY", key)
    with pytest.raises(InputError, match="f, line 3: a key with 20,000 dotted parts is nested more than 64"):
        load_toml(text.encode(), "f")


def test_many_dotted_keys_are_refused_before_they_are_parsed(monkeypatch):
    monkeypatch.delattr(tomllib, "loads")
    text = "".join(f"key{number}{'.a' * 50} = 1\n" for number in range(2_000))
    with pytest.raises(InputError, match="over the limit of 100,000 parts"):
        load_toml(text.encode(), "f")


@pytest.mark.parametrize(
    "line",
    ['a = "DOTS"', "a = 'DOTS'", 'a = """\n"\\"""DOTS"""', "a = '''\n'DOTS'''", "# DOTS", '"DOTS" = 1'],
)
def test_dots_in_strings_comments_and_numbers_are_no_keys(line):
    text = line.replace("DOTS", "a." * 500) + f"\nb.c.d = {[0.5] * 500}"
    assert load_toml(text.encode(), "f") == tomllib.loads(text)


def test_nan_is_never_published():
    with pytest.raises(ValueError, match="Out of range"):
        dump_json({"recall": float("nan")})
