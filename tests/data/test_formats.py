import bz2
import io
import lzma
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.io
from sklearn.datasets import dump_svmlight_file

import metanet
from metanet.data.reading.sources import read_table
from metanet.data.reading.table import Expected

FRAME = pd.DataFrame({"t (°C)": np.arange(30) / 4, "kind": ["a", "b"] * 15})
CSV = FRAME.to_csv(index=False)


def read(tmp_path, name, content, **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, **options)


def cells(table):
    return table.frame.astype(object).where(table.frame.notna(), None).to_numpy().tolist()


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in members.items():
            archive.writestr(name, text)
    return content.getvalue()


def written(write):
    content = io.BytesIO()
    write(content)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("t.zip", zipped({"d/": "", "d/t.csv": CSV, "__MACOSX/d/._t.csv": "x", "README.txt": "Hello"}), None),
        ("t.zip", zipped({"t.parquet": FRAME.to_parquet()}), None),
        ("t.zip", zipped({"t.xlsx": written(lambda file: FRAME.to_excel(file, index=False))}), None),
        ("t.csv.bz2", bz2.compress(CSV.encode("cp1252")), "cp1252"),
        ("t.csv.xz", lzma.compress(CSV.encode()), None),
        ("t.csv.zst", pa.compress(CSV.encode(), "zstd", asbytes=True), None),
        ("t.txt", CSV.encode("utf-16"), "utf-16"),
        ("t.csv", CSV.encode("utf-8-sig"), "UTF8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_packing_and_encoding(tmp_path, name, content, encoding):
    table = read(tmp_path, name, content, encoding=encoding)
    assert (table.names, cells(table)) == (list(FRAME), FRAME.to_numpy().tolist())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.mat", b"", "MATLAB"),
        ("t.data", written(lambda file: scipy.io.savemat(file, {"x": np.eye(2)})), "MATLAB"),
        ("t.npz", written(lambda file: np.savez(file, x=np.eye(2))), "NumPy"),
        ("t", written(lambda file: dump_svmlight_file(np.eye(3) + 0.5, [1, -1, 1], file)), "LIBSVM"),
        ("t.txt", '[{"a": 1, "b": 2}]', "JSON"),
        ("t.csv", zipped({"t.csv": CSV}), "End its name in .zip"),
        ("t.zip", zipped({"a.csv": CSV, "b.csv": CSV}), r"2 files \(a.csv, b.csv\)"),
        ("t.zip", zipped({"t.csv": CSV})[:-30], "Cannot read"),
        ("t.csv.bz2", bz2.compress(CSV.encode())[:-9], "Cannot read"),
        ("t.csv", "a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 9000 + b"\xe9,2\n", "--encoding"),
        ("t.arff", "@relation r\n@attribute a {x,y}\n@data\nx\n\nz\n", "line 6 has 'z'"),
        ("t.arff", "@relation r\n@attribute a real\n@data\nlow\n", "line 4 has 'low'"),
        ("t.arff", "@relation r\n@attribute a real\n@data\n{1 2}\n", "line 4 has '1 2'"),
        ("t.arff", "@relation r\n@attribute a relational\n", "line 2 needs"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_refusals_name_their_cause(tmp_path, name, content, message):
    with pytest.raises(metanet.MetanetError, match=message):
        read(tmp_path, name, content)


@pytest.mark.parametrize("encoding", ["klingon", "hex", 5])
def test_an_unknown_encoding(tmp_path, encoding):
    with pytest.raises(metanet.MetanetError, match="must name a text encoding"):
        read(tmp_path, "t.csv", CSV, encoding=encoding)


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ('a b\tc\n1   2.\t"x y"\n3   4.\t"z"\n', [["1", "2.", "x y"], ["3", "4.", "z"]]),
        ("1.5 2.5\tx\n3.5 4.5\ty\n", [["1.5", "2.5", "x"], ["3.5", "4.5", "y"]]),
        ("first name\tage\nAl Bo\t3\nCy Di\t4\n", [["Al Bo", "3"], ["Cy Di", "4"]]),
        ("'a','b'\n1,'x, y'\n2,'O'Neil'\n3,'it''s'\n", [["1", "x, y"], ["2", "O'Neil"], ["3", "it's"]]),
        ("a b\n1 'x y'\n2 'z'\n", [["1", "x y"], ["2", "z"]]),
        ("a,b\n'80s,1\n'90s,2\n5' 2\",3\n", [["'80s", "1"], ["'90s", "2"], ["5' 2\"", "3"]]),
        ("5 10:30\n6 11:45\n", [["5", "10:30"], ["6", "11:45"]]),
    ],
)
def test_spaces_tabs_and_quotes(tmp_path, content, rows):
    assert cells(read(tmp_path, "t.txt", content)) == rows


def test_arff(tmp_path):
    content = r"""% A comment
@RELATION	'odd one'
@attribute c{x,'y, z'}
@attribute	'a\'s size'	INTEGER % another
@attribute note string
@DATA
x, 1.5, 'it\'s 5%'
'y, z',?,"b" % a third
x	2	c
{1 3, 2 'd e'}
{0 'y, z'}, {0.5}
{}
"""
    table = read(tmp_path, "t.arff", content)
    assert table.names == ["c", "a's size", "note"]
    dense = [["x", 1.5, "it's 5%"], ["y, z", None, "b"], ["x", 2, "c"]]
    assert cells(table) == [*dense, ["x", 3, "d e"], ["y, z", 0, None], ["x", 0, None]]
    assert "weights" in table.notes[0]


def test_keel(tmp_path):
    header = "@relation r\n@attribute y {low, high}\n@attribute a real[0.0,9.0]\n@attribute b integer [0, 9]\n"
    table = read(tmp_path, "t.dat", header + "@inputs a\n@outputs y\n@data\nlow, 1.5, 2\nhigh, <null>, 3\n")
    assert (cells(table), table.targets, table.unused) == ([["low", 1.5, 2], ["high", None, 3]], ("y",), ("b",))


def test_a_hash_starts_a_comment_among_attributes_but_a_value_below_them(tmp_path):
    header = "# by hand\n@relation r\n@attribute colour {#f00, #0f0}\n#@attribute old real\n@attribute y real\n"
    assert cells(read(tmp_path, "t.dat", header + "@data\n#f00, 1\n#0f0, 2\n")) == [["#f00", 1], ["#0f0", 2]]


def test_a_hidden_sheet_is_never_read(tmp_path):
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        FRAME.head(5).to_excel(book, sheet_name="Shown", index=False)
        for state in ("hidden", "veryHidden"):
            FRAME.to_excel(book, sheet_name=state, index=False)
            book.sheets[state].sheet_state = state
    assert len(read_table(tmp_path / "t.xlsx")) == 5


@pytest.mark.parametrize(
    ("frame", "names"),
    [
        (FRAME.rename_axis("id"), ["id", *FRAME]),
        (FRAME.set_axis(pd.date_range("2024-01-01", periods=30)), ["date", *FRAME]),
        (FRAME.set_axis([n * n for n in range(30)]).set_index("kind", append=True), ["kind", "t (°C)"]),
        (FRAME.set_index("kind", drop=False), list(FRAME)),
        (FRAME.sample(frac=1, random_state=0), list(FRAME)),
    ],
)
def test_a_named_or_dated_index_is_the_first_column(tmp_path, frame, names):
    assert read(tmp_path, "t.parquet", frame.to_parquet()).names == read_table(frame).names == names


def test_an_index_shifts_no_column_when_predicting():
    assert read_table(FRAME.rename_axis("id"), Expected(every_row=True)).names == list(FRAME)
    assert read_table(FRAME.rename_axis("id"), Expected(every_row=True, verbatim=["id"])).names == ["id", *FRAME]
