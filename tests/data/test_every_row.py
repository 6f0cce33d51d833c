"""When predicting, a table has one row for each row of its file."""

import numpy as np
import pandas as pd
import pytest

from metanet.data.cells.numerals import read_numbers
from metanet.data.reading.sources import read_table
from metanet.data.reading.table import Expected

HOUSES = Expected(["area", "state", "price"], ["Good", "Poor", "New York"], every_row=True)


def read(tmp_path, content, expected=HOUSES):
    (tmp_path / "t.csv").write_text(content)
    return read_table(tmp_path / "t.csv", expected)


@pytest.mark.parametrize("header", ["area,state\n", ""])
@pytest.mark.parametrize("odd", [",", "<50,Good", "<50,Other", "Total,", "80,mean", "-,-", "see note,", ",Good", "?,?"])
@pytest.mark.parametrize("place", [0, 2, 4])
def test_no_row_that_could_be_data_is_skipped(tmp_path, header, odd, place):
    rows = ["80,Good", "90,Poor", "100,Good", "110,Poor"]
    rows.insert(place, odd)
    table = read(tmp_path, header + "\n".join(rows) + "\n")
    assert [",".join(row) for row in table.frame.to_numpy()] == rows


@pytest.mark.parametrize(
    ("content", "cells"),
    [
        ("area\n\n1\n\n3\n\n", ["", "1", "", "3", ""]),
        ("\n1\n \n3", ["", "1", "", "3"]),
        ("area\n1,5\n2,5\n", ["1,5", "2,5"]),
        ("state\nNew York\nSan Jose\n", ["New York", "San Jose"]),
        ("New York\nNew York\n", ["New York", "New York"]),
    ],
)
def test_each_line_of_one_column_is_a_row(tmp_path, content, cells):
    table = read(tmp_path, content)
    assert table.frame.to_numpy().tolist() == [[cell] for cell in cells]


def test_what_is_skipped_is_told(tmp_path):
    table = read(tmp_path, "New houses\n\narea,state\n80,Good\n\narea,state\n90,Poor\n\n\n")
    assert len(table) == 2
    assert table.notes == (
        "Skipped 1 of the first rows as titles or units.",
        "Skipped rows repeating the header: 1.",
        "Skipped blank lines, which have no cells: 1.",
    )
    assert not read(tmp_path, "area,state\n80,Good\n\n").notes


def test_names_that_are_numbers(tmp_path):
    table = read(tmp_path, "2019,2021\n5,6\n7,8\n", Expected(["2019", "2021", "y"], every_row=True))
    assert (table.names, len(table)) == (["2019", "2021"], 2)
    assert len(read(tmp_path, "5,6,7\n0.5,0.1,1\n0.2,0.7,0\n", Expected(every_row=True))) == 3


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("empty", [0, 1, 3])
def test_empty_rows_of_a_sheet(tmp_path, header, empty):
    frame = pd.DataFrame({"area": [80.0, 90, 100, 120], "state": ["Good", "Good", "Poor", "Good"]})
    frame.loc[empty] = None
    frame.to_excel(tmp_path / "t.xlsx", index=False, header=header)
    table = read_table(tmp_path / "t.xlsx", HOUSES)
    np.testing.assert_array_equal(read_numbers(table[table.names[0]], ".")[0], frame["area"])


def test_verbatim_columns_keep_their_text_and_their_numbers(tmp_path):
    content = "area,price\n" + "".join(f"{n}.50,{n}.50\n" for n in range(50))
    table = read(tmp_path, content, Expected(every_row=True, verbatim=["Area"]))
    assert table["area"][7] == "7.50"
    assert read_numbers(table["area"], table.decimal)[0].tolist() == table["price"].tolist()
