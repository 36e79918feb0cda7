from fractions import Fraction

import numpy as np
import pytest

from maxent_sym.errors import InputError
from maxent_sym.model.data.table import complete, read_table


def table_of(text, tmp_path):
    path = tmp_path / "data.csv"
    path.write_bytes(text.encode())
    return read_table(path)


def cells(column):
    numbers = column.numbers
    return [None if code < 0 else numbers[code] for code in column.codes]


@pytest.mark.parametrize(
    "text",
    [
        "a,b\n1,0.10\n2,\n3,1234.5\n",
        "\ufeffa;b\r\n1;0,10\r\n2;NA\r\n3;1.234,5\r\n",
        "a\tb\n\n1\t0.10\n\t\n2\t?\n3\t1234.5",
        'Prices, by year\n\n"a", "b"\n1, 0.10\n2\n3,"1,234.5"\n',
        "Prices,,\n,,\na,b,\n1,0.10,\n2,,\n3,1234.5,\n",
        "sep=;\nA;B\n1;0,10\n2;\n3;1 234,5\n",
        "# made by NumPy\n# a b\n1 0.10\n2 nan\n3 1234.5\n",
        ",a,b\n0,1,0.10\n1,2,\n2,3,1234.5\n",
        '"a" "b"\n"1" 1 0.10\n"2" 2 NA\n"3" 3 1234.5\n',
        "b\n0,10\nNA\n1234,5\n",
        "Prices\n\nb\n0.10\nNA\n1234.5\n",
    ],
)
def test_files_as_people_save_them(text, tmp_path):
    assert cells(table_of(text, tmp_path).column("b")) == ["0.10", None, "1234.5"]


@pytest.mark.parametrize("text", ["0,1\n1,1\n0,0\n", "y;n\ny;y\nn;n\n", "Votes\ny,n\ny,y\nn,n\n"])
def test_a_file_without_a_header_loses_no_row(text, tmp_path):
    table = table_of(text, tmp_path)
    assert (table.names, table.named, len(table)) == (("x1", "x2"), False, 3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("a,b\n", "no rows"),
        ("a,b\n1,2\n1,2\n1,2,5\n", "Line 4 .* has 3 cells"),
        ("a,b\n1,2\n1,two\n1,3\n", "'two' on line 3 of column 'b' is not a finite number"),
        ("b\n#DIV/0!\n1\n2\n", "'#DIV/0!' on line 2"),
        ("a,b\n1,2\n1,1e999\n", "not a finite number"),
        ('a,b\n1,"1,234"\n2,7\n', "decimal or a number of thousands"),
        ("a;b\n1;1.234\n2;7\n", "decimal or a number of thousands"),
        ("a;b\n1;1,5\n2;2,5\n3;2.5\n", "'2.5' on line 4 .* another decimal mark"),
        ("a,b\n1,2\n3,4\nTotal,6\n", "holds totals"),
        ("b,b\n1,2\n", "2 columns are named 'b'"),
        ("a,bb\n1,2\n", "Did you mean 'bb'"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(text, message, tmp_path):
    with pytest.raises(InputError, match=message):
        table_of(text, tmp_path).column("b").floats()


def test_values_in_memory_are_not_rounded():
    values = [Fraction(1, 3), 10**30 + 1, 0.1, None, float("nan")]
    assert cells(read_table(values).at(0)) == [*values[:3], None, None]
    assert str(read_table(np.float32([0.1])).at(0).numbers[0]) == "0.1"
    assert cells(read_table(np.ma.array([1, 2], mask=[False, True])).at(0)) == [1, None]


def test_a_dataframe_keeps_its_names_and_its_gaps():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": pandas.array([True, None, False]), "b": [1.5, 2.5, np.nan]})
    table = read_table(frame)
    (a, b), left_out = complete([table.column("a"), table.column("b")])
    assert (cells(a), cells(b), left_out) == ([True], [1.5], 2)
    assert read_table(frame["b"]).names == ("b",)


@pytest.mark.parametrize("data", [3, [], [[1, 2], [3]], {"a": [1], "b": [1, 2]}, np.zeros((2, 2, 2))])
def test_what_is_not_a_table_is_refused(data):
    with pytest.raises(InputError):
        read_table(data)


@pytest.mark.parametrize(("weights", "message"), [([1], "1 weights for 2 rows"), ([1, -2], "negative")])
def test_bad_weights_are_refused(weights, message):
    with pytest.raises(InputError, match=message):
        read_table([1, 2]).weights(weights)


def test_a_series_is_matched_to_the_rows_by_its_index():
    pandas = pytest.importorskip("pandas")
    frame = pandas.DataFrame({"a": [1, 2, 3], "w": [10, np.nan, 30]}, index=list("pqr"))
    backwards = frame.w[::-1]
    assert read_table(frame.a[["r", "p"]]).weights(frame.w).floats().tolist() == [30, 10]
    assert read_table({"a": frame.a, "w": backwards}).column("w").floats()[0] == 10
    assert read_table([1, 2, 3]).weights(backwards).floats()[0] == 30
    assert [read_table(frame).weights_position(each) for each in (backwards, 2 * backwards)] == [1, None]
    with pytest.raises(InputError, match="index of the weights does not match"):
        read_table(frame).weights(pandas.Series([1, 2, 3]))


def test_whole_numbers_stay_whole_beside_a_missing_one():
    pandas = pytest.importorskip("pandas")
    assert read_table(pandas.Series([2**60 + 1, None], dtype="Int64")).at(0).numbers == [2**60 + 1]
