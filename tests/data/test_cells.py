from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

from metanet.data.cells.dates import read_dates
from metanet.data.cells.numerals import read_number, read_numbers


@pytest.mark.parametrize(
    ("text", "decimal", "value"),
    [
        ("1,234.5", ".", 1234.5),
        ("1.234,5", ",", 1234.5),
        ("1 234,5", ",", 1234.5),
        ("1'234.5", ".", 1234.5),
        ("12,34,567", ".", 1234567),
        ("1,5E-3", ",", 0.0015),
        ("−3", ".", -3),
        ("(3.5)", ".", -3.5),
        ("3.5-", ".", -3.5),
        ("-$1,000", ".", -1000),
        ("12,50 €", ",", 12.5),
        ("7%", ".", 7),
        ("１２", ".", 12),
        ("1,23", ".", np.nan),
        ("0,123", ".", np.nan),
        ("1.2.3", ".", np.nan),
        ("1_000", ".", np.nan),
        ("3-5", ".", np.nan),
        ("-", ".", np.nan),
    ],
)
def test_numbers(text, decimal, value):
    np.testing.assert_equal(read_number(text, decimal), value)


def test_a_column_shows_its_own_decimal_mark():
    values, unread = read_numbers(pd.Series(["1,234", "0,5", "?", None, "lots"]), ".")
    np.testing.assert_equal(values, [1.234, 0.5, np.nan, np.nan, np.nan])
    assert unread.tolist() == [False, False, False, False, True]


def test_mixed_spellings_of_one_day_agree():
    spellings = ["2024-02-01", "01/02/2024", "1.2.24", "1 Feb 2024", "February 1st, 2024", "2024-02-01T01:00+01:00"]
    seconds, unread = read_dates(pd.Series([*spellings, "soon", "2024-02-31", ""]), day_first=True)
    assert seconds[:6].tolist() == [datetime(2024, 2, 1, tzinfo=UTC).timestamp()] * 6
    assert unread.tolist() == [False] * 6 + [True, True, False]


@pytest.mark.parametrize("text", ["2024-04", "Apr 2024", "Apr-24", "Apr-1-2024", "2024Q2", "20240401", "2024/4/1"])
def test_the_first_of_april(text):
    assert read_dates(pd.Series([text]), None)[0][0] == datetime(2024, 4, 1, tzinfo=UTC).timestamp()


def test_times_of_day():
    assert read_dates(pd.Series(["00:30", "1:15:05 PM"]), None)[0].tolist() == [1800, 13 * 3600 + 905]


def test_plain_dates_read_the_same_with_and_without_an_odd_one_beside_them():
    texts = ["2024-01-31", "2024-02-01 06:00:00", "2024-02-30", "1969-12-31T23:59:59"]
    alone, beside = (read_dates(pd.Series(cells), True) for cells in (texts, [*texts, "1 Feb 2024"]))
    for seconds, unread in (alone, beside):
        np.testing.assert_array_equal(seconds[:4], [1706659200, 1706767200, np.nan, -1])
        assert unread[:4].tolist() == [False, False, True, False]
