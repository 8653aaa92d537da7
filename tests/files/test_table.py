import re

import pytest

from fbdmpi.errors import InputError
from fbdmpi.files.table import read_table

CLEAN = "taxon\tmin_age\tmax_age\nA\t2.5\t12.125\nB\t10\t20\n"


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.replace("\t", ","),
        CLEAN.replace("\t", " , "),
        CLEAN.replace("\t", "   "),
        CLEAN.replace("\t", ";").replace(".", ","),
        CLEAN.replace(".", ","),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\t\t\n\t\t\t\t\n\n"),
        "Table S1. The age of each taxon, in Ma\n\n" + CLEAN + "# from Smith's \"Fossils\n",
        "sep=,\n" + CLEAN.replace("\t", ","),
        "#" + CLEAN,
        CLEAN.replace("taxon\tmin_age\tmax_age", "Taxon\tMin Age\tMaxAge"),
        CLEAN.replace("_age", ""),
        CLEAN.replace("B\t", "taxon\tmin_age\tmax_age\nB\t"),
        '"","max_age","taxon","min_age","status"\n"1",12.125,"A",2.5,NA\n"2",20,"B",10,NA',
    ],
)
def test_forms_of_one_table(save, content):
    assert [cells for _, cells in read_table(save(content)).rows] == [
        {"taxon": "A", "min_age": "2.5", "max_age": "12.125"},
        {"taxon": "B", "min_age": "10", "max_age": "20"},
    ]


def test_rows_keep_their_lines_and_quoted_priors(save):
    table = read_table(save('Ages\ntaxon,age\n\n# old\nA,"uniform(1, 2)"\n'))
    assert table.rows == ((5, {"taxon": "A", "age": "uniform(1, 2)"}),)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("A\t1\nB\t2", "no header was found"),
        ("taxon\tage\n", "no rows"),
        ("taxon,age,Age\nA,1,2", "two columns are named age"),
        ("taxon,age\nA,uniform(1, 2)", "line 2: the row has more cells"),
        ("taxon,age\nA,12,5", "line 2: the row has more cells"),
        ("taxon\tage\nA\t1,200", "line 2: the mark in 1,200"),
        ("taxon;age\nA;2,5\nB;1.200", "line 3: the mark in 1.200"),
        ('taxon,age,note\nA,1,"open\nB,2,x', "quote left open"),
        (CLEAN + "Total\t12.5\t32.125", "line 4: this row sums up"),
    ],
)
def test_refusals(save, content, message):
    with pytest.raises(InputError, match=r"file\.txt.*" + re.escape(message)):
        read_table(save(content))
