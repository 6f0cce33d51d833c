import csv
import gzip
import io

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import metanet
from metanet.data.cells.numerals import read_numbers
from metanet.data.reading.sources import read_table


def customers(rows=60):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {
            "city": rng.choice(["Zürich", "São Paulo", "New York, NY"], rows),
            "joined": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            "income": (rng.random(rows) * 5000).round(2),
            "visits": rng.integers(0, 30_000, rows),
            "change": rng.normal(size=rows).round(3),
            "label": rng.choice(["stay", "leave"], rows),
        }
    )


def text(frame, **options):
    return frame.to_csv(index=False, lineterminator="\n", **options)


def german(frame):
    swap = str.maketrans(",.", ".,")
    numbers = {name: frame[name].map("{:,}".format).str.translate(swap) for name in ("income", "visits", "change")}
    return text(frame.assign(**numbers), sep=";", date_format="%d.%m.%Y")


def spaced(frame):
    rows = [frame.columns, *frame.astype(str).to_numpy()]
    return "\n".join(", ".join(f'"{cell}"' if "," in cell else cell for cell in row) for row in rows)


SPELLINGS = {
    "plain": text,
    "semicolons": lambda frame: text(frame, sep=";"),
    "tabs": lambda frame: text(frame, sep="\t"),
    "bars": lambda frame: text(frame, sep="|"),
    "spaces": lambda frame: text(frame, sep=" "),
    "space after commas": spaced,
    "all quoted": lambda frame: text(frame, quoting=csv.QUOTE_ALL),
    "decimal commas": lambda frame: text(frame, sep=";", decimal=","),
    "german": german,
    "thousands": lambda frame: text(frame.assign(visits=frame["visits"].map("{:,}".format))),
    "money": lambda frame: text(frame.assign(income=frame["income"].map("${:,.2f}".format))),
    "day first": lambda frame: text(frame, date_format="%d/%m/%Y"),
    "month first": lambda frame: text(frame, date_format="%m/%d/%y"),
    "month names": lambda frame: text(frame, date_format="%B %d, %Y"),
    "windows": lambda frame: "\ufeff" + text(frame).replace("\n", "\r\n"),
    "old mac": lambda frame: text(frame).replace("\n", "\r"),
    "title": lambda frame: "Customers, by city\n\nExported,2024-01-01\n" + text(frame),
    "group names": lambda frame: "Who,,Money,,,\n" + text(frame),
    "units": lambda frame: text(frame).replace("\n", "\n,,EUR,count,%,\n", 1),
    "footer": lambda frame: text(frame) + "Total,,99999,99999,1.5,\n\nSource: our own books\n,,,,,\n",
    "trailing commas": lambda frame: text(frame).replace("\n", ",\n"),
    "blank lines": lambda frame: text(frame).replace("stay\n", "stay\n\n  \n"),
    "two files joined": lambda frame: text(frame[:30]) + text(frame[30:]),
    "row numbers": lambda frame: frame.to_csv(),
    "shouting": lambda frame: text(frame).replace("label", " LABEL ").replace("stay", " Stay", 3),
}


# The longer table is read by Arrow where it is regular, the shorter by the csv module.
@pytest.mark.parametrize("rows", [60, 300])
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_file_gives_the_same_data_however_it_was_saved(tmp_path, spelling, rows):
    frame, path = customers(rows), tmp_path / "table.csv"
    path.write_bytes(SPELLINGS[spelling](frame).encode())
    data = metanet.load_dataset(path)
    assert data.fingerprint() == metanet.load_dataset(frame).fingerprint()
    assert data.encoding.classes == ("leave", "stay")
    assert [feature.name for feature in data.encoding.features] == list(frame.columns[:-1])


def write_workbook(frame, path):
    with pd.ExcelWriter(path) as book:
        pd.DataFrame({"Read me": ["Made up for a test"]}).to_excel(book, sheet_name="Notes", index=False)
        frame.to_excel(book, sheet_name="Data", index=False, startrow=2, startcol=1)


def write_arff(frame, path):
    kinds = ["string", 'date "yyyy-MM-dd"', "integer", "numeric", "real", "{stay,leave}"]
    header = "".join(f"@attribute {name} {kind}\n" for name, kind in zip(frame, kinds, strict=True))
    body = text(frame, header=False, quotechar="'", quoting=csv.QUOTE_NONNUMERIC)
    path.write_text(f"% comment\n@relation customers\n{header}@data\n{body}", encoding="utf-8")


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("table.XLSX", lambda frame, path: write_workbook(frame, path.open("wb"))),
        ("table.parquet", pd.DataFrame.to_parquet),
        ("table.arff", write_arff),
        ("table.csv.gz", lambda frame, path: path.write_bytes(gzip.compress(text(frame).encode()))),
    ],
)
def test_other_formats(tmp_path, name, write):
    write(customers(), tmp_path / name)
    assert metanet.load_dataset(tmp_path / name).fingerprint() == metanet.load_dataset(customers()).fingerprint()


@pytest.mark.parametrize(
    ("content", "names", "rows"),
    [
        ("1,2,3\n4,5,6\n7,8,9\n", "1 2 3", 3),
        ("5.1,3.5,a\n4.9,3.0,b\n", "1 2 3", 2),
        ("?,?,a\n4.9,3.0,b\n5,3,a\n", "1 2 3", 3),
        ("1.5,oops,2,a\n4.9,3.0,1,b\n5,3,0,a\n", "1 2 3 4", 3),
        ("1,5;2,5\n3,5;4,5\n", "1 2", 2),
        ("1,5 2,5\n3,5 4,5\n", "1 2", 2),
        ("  1.0   2.0\n 10.0  20.0\n", "1 2", 2),
        ("1\t\t2\n3\t4\n5\t6\n", "1 2", 3),
        ("x,s,e\nx,y,p\nb,s,e\nx,y,p\n", "1 2 3", 4),
        ("cap,stem,safe\nx,y,p\nb,s,e\nx,y,p\n", "cap stem safe", 3),
        ("0,1,2\n0.5,0.1,1\n0.2,0.7,0\n", "0 1 2", 2),
        ("2019,2020,kind\n" + "1.5,2.5,a\n3.5,1.5,b\n" * 5, "2019 2020 kind", 10),
        ("# a b\n1 2\n3 4\n", "a b", 2),
        ('"a" "b"\n"r1" 1 2\n"r2" 3 4\n', "1 a b", 2),
        ("'a' 'b'\n1 2\n", "a b", 1),
        ("a,a,b\n1,2,3\n", "a a_(2) b", 1),
        ("a,b\n1,2\n,\nNA,NA\n3,4\n,\n", "a b", 4),
        ('x\n1\n""\n3\n', "x", 3),
        ("a,b\n", "a b", 0),
    ],
)
def test_headers_are_told_from_data(tmp_path, content, names, rows):
    (tmp_path / "t.txt").write_text(content)
    table = read_table(tmp_path / "t.txt")
    assert (table.names, len(table)) == ([name.replace("_", " ") for name in names.split()], rows)


def test_a_stray_word_late_in_a_large_file_changes_no_other_number(tmp_path, monkeypatch):
    monkeypatch.setattr("metanet.data.reading.delimited.BLOCK_CHARACTERS", 400)
    values = np.random.default_rng(0).uniform(1, 9, 900).round(3)
    values[0] = 0.5
    lines = [f"{value};{row % 2}".replace(".", ",") for row, value in enumerate(values)]
    (tmp_path / "t.csv").write_text("\n".join(["x;y", *lines, "oops;1", "Source: made up"]))
    data = metanet.load_dataset(tmp_path / "t.csv", validation=0, test=0)
    np.testing.assert_allclose(data.train.x[:-1, 0], (values - values.mean()) / values.std(), atol=1e-6)
    assert "'oops' in row 901" in data.describe()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", b"", "empty"),
        ("t.csv", b"\n \n,,\n", "empty"),
        ("t.csv", b"a,b\n", "no rows"),
        ("t.csv", "a,b\né,1\n".encode("cp1252"), "not UTF-8"),
        ("t.csv", b"a,b,c\n1,2,3\n1,2\n4,5,6\n", "line 3 has 2 cells"),
        ("t.csv", b"a,b\n" + b"1,2\n" * 300 + b"1,2,3\n", "line 302 has 3 cells"),
        ("t.csv", b'a,b\n1,x\n2,"y\n3,x\n4,y\n', "line 3 has a misplaced quote"),
        ("t.csv", b"a;b\n950;x\n1.234;y\n12.500;x\n", "row 2: '1.234' could have a decimal mark"),
        ("t.csv", b"a,b\n01/02/2024,x\n03/04/2024,y\n", "row 1: '01/02/2024' could have the day or the month"),
        ("t.csv", b"a,b\n1,x\ninf,y\n", "'a' holds an infinite"),
        ("t.csv.gz", b"not compressed", "Cannot read"),
        ("t.xlsx", b"a,b\n", "no spreadsheet"),
        ("t.parquet", b"a,b\n", "Cannot read"),
        ("t.arff", b"@relation r\n@attribute a numeric\n@data\n1,2\n", "line 4"),
    ],
)
def test_bad_files_name_their_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(metanet.MetanetError, match=message):
        metanet.load_dataset(tmp_path / name, validation=0, test=0)


def test_random_text_is_read_or_refused(tmp_path):
    rng = np.random.default_rng(0)
    pieces = [*',,,;\t \n\n\n"#-.', "1", "2.5", "1,234", "a", "b", "NA", "1/2/2024", "2024-13-45", "1e999", "25:61"]
    for _ in range(300):
        (tmp_path / "t.csv").write_text("".join(rng.choice(pieces, rng.integers(1, 40))))
        try:
            data = metanet.load_dataset(tmp_path / "t.csv")
        except metanet.MetanetError:
            continue
        assert np.isfinite(data.train.x).all()


@given(st.lists(st.floats(-1e100, 1e100), min_size=1, max_size=40), st.sampled_from(",;\t"))
def test_numbers_survive_a_file_exactly(tmp_path_factory, values, separator):
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    written = io.StringIO()
    csv.writer(written, delimiter=separator).writerows([("x", "half"), *((value, 0.5) for value in values)])
    path.write_text(written.getvalue())
    assert read_numbers(read_table(path)["x"], ".")[0].tolist() == values


@pytest.mark.parametrize(
    ("file", "target", "rows", "columns", "task", "outputs"),
    [
        ("tables/winequality-red.csv", None, 1599, 12, "classification", 6),
        ("tables/penguins.csv", "species", 344, 8, "classification", 3),
        ("tables/seeds_dataset.txt", None, 210, 8, "classification", 3),
        ("tables/traffic_sao_paulo.csv", None, 135, 18, "regression", 1),
        ("tables/ENB2012_data.xlsx", ["Y1", "Y2"], 768, 10, "regression", 2),
        ("uci/optdigits.tra", None, 3823, 65, "classification", 10),
        ("uci/optdigits.tes", None, 1797, 65, "classification", 10),
        ("uci/iris.data", None, 150, 5, "classification", 3),
        ("uci/wine.data", 1, 178, 14, "classification", 3),
        ("uci/glass.data", None, 214, 11, "classification", 6),
        ("uci/ionosphere.data", None, 351, 35, "classification", 2),
    ],
)
def test_real_files(shared_data, file, target, rows, columns, task, outputs):
    data = metanet.load_dataset(shared_data / file, target=target)
    assert (data.rows, len(data.encoding.columns), data.task, data.outputs) == (rows, columns, task, outputs)
    ids = [name for name, reason in data.encoding.ignored.items() if reason != "constant"]
    assert ids == (["1"] if "glass" in file else [])
