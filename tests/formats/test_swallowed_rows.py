"""Two stray quotes must not make rows vanish, and honest cells of several lines still read."""

import pytest

from jobs.formats.tables import read_table
from services.errors import InputError


def total(text):
    return read_table(text.encode(), "t", ["n"]).numbers("n").sum()


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    "lines",
    [
        ["id\tnote\tn", "a\tok\t1", 'b\t"Big Meadow\t2', "c\tok\t4", 'd\tthe gate"\t8'],
        ["plot,species,n", "a,oak,1", 'b,",2', 'c,",4', "d,ash,8"],
        ["n;plot;species", "1;a;oak", '2;b;"', "4;c;ash", '8;d;"'],
        ["plot,species,n,note", "a,oak,1,", 'b,",2,', 'c,ash,4,"', "d,ash,8,"],
        ["species,n", "oak,1", '",2', '",4', "ash,8"],
        ["n,species", "1,oak", '2,"', "4,ash", '8,"'],
        ["n,site", "1,a", '2,"Big Meadow', "4,b", '8,the gate"'],
    ],
)
def test_rows_between_stray_quotes_are_refused_and_all_count_once_the_quotes_are_gone(lines, end):
    text = end.join(lines)
    for ending in ("", end):
        with pytest.raises(InputError, match=r"row 3: a quote joins [23] rows"):
            total(text + ending)
    assert total(text.replace('"', "")) == 15


@pytest.mark.parametrize(
    "text",
    [
        'id,address,n\n1,"Flat 2, High Street\nLeeds, UK",7\n2,x,8\n',
        'n,address\n7,"Rose Cottage\n12, High Street"\n8,x\n',
        'n,address\n7,"\nLeeds, UK\n"\n8,x\n',
        'id\tnote\tn\n1\t"two\nlines"\t7\n2\tx\t8\n',
    ],
)
def test_a_cell_of_several_lines_is_one_cell(text):
    assert total(text) == 15
