"""A file reads the same whatever its length, and wherever its odd cells and the reader's blocks fall."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metanet import MetanetError
from metanet.data.cells.numerals import read_numbers
from metanet.data.reading import delimited
from metanet.data.reading.records import cut_regular, records
from metanet.data.reading.sources import read_table
from metanet.data.reading.table import Expected

ODD_CELLS = [
    "",
    " ",
    "NA",
    "007",
    "1.50",
    "1,5",
    " 2 ",
    "oops",
    '5"',
    '"a,b"',
    '"a" ',
    '"a\nb"',
    ' "a"',
    "'a,b'",
    "'80s",
    '"',
    "\n",
]
CELLS = st.sampled_from(ODD_CELLS) | st.text("ab1 \t,;'\"\n", max_size=4)


def outcome(path, expected=None):
    try:
        table = read_table(path, expected)
    except MetanetError as error:
        return str(error)
    return table.frame.astype(str).to_dict("list"), table.frame.dtypes.tolist(), table.decimal, table.notes


@settings(max_examples=500)
@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=3), st.sampled_from(",;\t|"), st.sampled_from(["", "\n"]))
def test_the_quick_cut_agrees_with_the_plain_one(rows, separator, end):
    block = "\n".join(map(separator.join, rows)) + end
    if (quick := cut_regular(block.encode(), separator, 2)) is not None:
        plain = [record.cells for record in records(io.StringIO(block), separator) if record.cells]
        assert list(map(list, zip(*(column.to_pylist() for column in quick.columns), strict=True))) == plain


@settings(max_examples=200)
@given(st.lists(st.lists(st.text('ab ,;"\n', max_size=5), min_size=2, max_size=3), max_size=4), st.sampled_from(",;"))
def test_what_the_csv_module_writes_is_read_back(rows, separator):
    written = io.StringIO()
    csv.writer(written, delimiter=separator, lineterminator="\n").writerows(rows)
    read = [record.cells for record in records(io.StringIO(written.getvalue()), separator)]
    assert read == [[cell.strip() for cell in row] for row in rows]


@settings(max_examples=60)
@given(
    st.dictionaries(st.tuples(st.integers(0, 149), st.integers(0, 2)), CELLS, max_size=3),
    st.sampled_from(",;\t"),
    st.integers(1, 300),
    st.booleans(),
)
def test_blocks_change_nothing(tmp_path_factory, odd, separator, block, every_row):
    rows = [
        [odd.get((n, place), cell) for place, cell in enumerate([f"{n}.5", f"{n * n}", "pq"[n % 2]])]
        for n in range(150)
    ]
    path, expected = tmp_path_factory.getbasetemp() / "blocks.csv", Expected(every_row=every_row)
    path.write_text("".join(separator.join(row) + "\n" for row in [["a", "b", "c"], *rows]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(delimited, "BLOCK_CHARACTERS", block)
        in_blocks = outcome(path, expected)
        patch.undo()
        patch.setattr(delimited, "cut_regular", lambda *_: None)
        assert in_blocks == outcome(path, expected)


@pytest.mark.parametrize(
    "cell", [cell for cell in ODD_CELLS if cell not in ("1,5", '"', "\n")] + ["12345678901234567891"]
)
def test_an_odd_cell_reads_the_same_early_and_late(tmp_path, cell):
    lines = [f"{n}.50,{n},x\n" for n in range(400)]
    frames = []
    for place in (3, 390):
        (tmp_path / "t.csv").write_text("".join(["a,b,c\n", *lines[:place], f"{cell},{cell},y\n", *lines[place:]]))
        frames.append(read_table(tmp_path / "t.csv").frame.sort_values("c", kind="stable", ignore_index=True))
    pd.testing.assert_frame_equal(*frames)


@pytest.mark.parametrize(("late", "first"), [("2,5", 1001), ("2.5", 1.001)])
def test_a_late_cell_settles_the_decimal_mark(tmp_path, late, first):
    (tmp_path / "t.csv").write_text("a;b\n" + "".join(f"1.{n:03};1\n" for n in range(1, 900)) + f"950;{late}\n")
    table = read_table(tmp_path / "t.csv")
    assert read_numbers(table["a"], table.decimal)[0][0] == first


@pytest.mark.parametrize("rows", [30, 3000])
@pytest.mark.parametrize("closing", ["fine", '5 inch"', '"good', '"good"'])
@pytest.mark.parametrize("start", ["{n},{n},", "p{n},q{n},"])
def test_stray_quotes_are_refused_with_their_line(tmp_path, rows, closing, start):
    remarks = {rows // 3: '"nice', rows - 5: closing}
    lines = [start.format(n=n % 7) + remarks.get(n, "fine") for n in range(rows)]
    (tmp_path / "t.csv").write_text("\n".join(["a,y,remark", *lines]))
    with pytest.raises(MetanetError, match=f"line {rows // 3 + 2} has a misplaced quote"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("rows", [30, 3000])
def test_text_of_several_lines_is_one_cell(tmp_path, rows):
    texts = ["Good, mostly\nbut late, again", 'One\n\nTwo "2"\nThree', "Fine"]
    frame = pd.DataFrame({"review": np.resize(texts, rows), "stars": np.arange(rows) % 5})
    frame.to_csv(tmp_path / "t.csv", index=False)
    assert read_table(tmp_path / "t.csv")["review"].tolist() == frame["review"].tolist()


@pytest.mark.parametrize(("separator", "line"), [(",", '"1,2,3"'), (",", "1,,2,3"), ("\t", "1 000\t5")])
def test_no_cell_is_moved_to_another_column(tmp_path, separator, line):
    (tmp_path / "t.csv").write_text(("a,b,c\n" + "1,2,3\n" * 200).replace(",", separator) + line)
    with pytest.raises(MetanetError, match="line 202 has"):
        read_table(tmp_path / "t.csv")


@pytest.mark.parametrize("rows", [30, 3000])
def test_a_value_beyond_the_header_is_refused(tmp_path, rows):
    (tmp_path / "t.csv").write_text("a,b\n" + "1,2,\n" * rows + "1,2,3\n")
    with pytest.raises(MetanetError, match=f"line {rows + 2} has 3 cells"):
        read_table(tmp_path / "t.csv")
