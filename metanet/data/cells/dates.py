"""Dates and times as people write them, read as seconds since 1970."""

import re
import warnings
from contextlib import suppress
from datetime import date, datetime, timedelta

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pandas.api.types import is_datetime64_any_dtype, is_string_dtype
from pandas.tseries.api import guess_datetime_format

from metanet.core.support.errors import MetanetError
from metanet.data.cells.text import NO_VALUE, distinct_texts

DAY = 86_400.0
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(?:\d{4}|\d\d)(?![\d.])")
_CLOCK = re.compile(r"\d\d?:\d\d(:\d\d(\.\d+)?)?( ?[ap]m)?$", re.IGNORECASE)
_DATE = re.compile(
    r"\d{4}[-/.]\d\d?[-/.]\d\d?(?![\d.])|\d{4}-(?:0[1-9]|1[0-2])$"
    rf"|(?:[a-z]+,? )?(?:\d\d?(?:st|nd|rd|th|\.)?[- /]?{_MONTH}|{_MONTH}[- ]\d\d?(?:st|nd|rd|th)?)[-, /]*\d\d"
    rf"|{_MONTH}[- ]\d{{4}}$",
    re.IGNORECASE,
)
_COMPACT = re.compile(r"((?:19|20)\d\d)(0[1-9]|1[0-2])([0-3]\d)(?:\.0)?")
# A spreadsheet's count of days, from 1982 to 2036.
_SERIAL = re.compile(r"[34]\d{4}(?:\.\d+)?")
# Periods as statistics offices write them: 2024-W05, 2024M01, 2024 Q1 and Q1 2024.
_PERIOD = re.compile(r"([12]\d{3})[- ]?([WMQ])(\d\d?)|(Q)([1-4])[- /]?(\d{4})", re.IGNORECASE)
_MONTH_AND_YEAR = re.compile(rf"({_MONTH})-(\d\d)", re.IGNORECASE)


def is_numeric_date(text: str) -> bool:
    """Whether `text` is a number that can stand for a date: 20240131, or a spreadsheet's 45322."""
    return bool(_COMPACT.fullmatch(text) or _SERIAL.fullmatch(text))


def is_date(text: str) -> bool:
    """Whether `text` has the form of a date or a time of day."""
    starts_as_one = _DATE.match(text) or _YEAR_LAST.match(text) or _CLOCK.match(text)
    return bool(starts_as_one or _MONTH_AND_YEAR.fullmatch(text) or _PERIOD.fullmatch(text))


def is_plain_iso(column: pd.Series) -> bool:
    """Whether every cell is like 2024-01-31 or 2024-01-31 12:00:00, so that none needs a look of its own."""
    if not len(column) or not is_string_dtype(column) or column.hasnans:
        return False
    return bool(column.str.fullmatch(r"[0-9]{4}-[0-9]{2}-[0-9]{2}(?:[ T][0-9]{2}:[0-9]{2}:[0-9]{2})?").all())


def evident_day_first(texts: list[str]) -> bool | None:
    """Whether the day comes before the month, if any date shows it: 13/01/2024 and 01.02.2024 do."""
    found = [match for text in texts if (match := _YEAR_LAST.match(text))]
    votes = sum((int(match[1]) > 12) - (int(match[3]) > 12) for match in found)
    return votes > 0 if votes else True if any(match[2] == "." for match in found) else None


def read_dates(column: pd.Series, day_first: bool | None) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    """A column's seconds since 1970, NaN where there are none, and which cells hold text that is no date.

    Times with a zone are taken in UTC. `day_first` is the order to assume where the column does not show its own.
    """
    if is_datetime64_any_dtype(column):
        return _seconds(column, "ISO8601"), np.zeros(len(column), dtype=bool)
    if is_plain_iso(column):
        seconds = _seconds(column, "ISO8601")
        return seconds, np.isnan(seconds)
    codes, texts = distinct_texts(column)
    evident = evident_day_first(texts)
    day_first = day_first if evident is None else evident
    if day_first is None:
        for position, text in enumerate(texts):
            if (match := _YEAR_LAST.match(text)) and int(match[1]) != int(match[3]):
                raise MetanetError(
                    f"Column {column.name!r}, row {column.index[np.argmax(codes == position)] + 1}: {text!r} could "
                    "have the day or the month first. Write the dates as year-month-day, or drop the column."
                )
    dates = pd.Series([_in_full(text) for text in texts], dtype=object)
    candidate = np.array([is_date(text) for text in dates])
    year_last = np.array([bool(_YEAR_LAST.match(text)) for text in texts])
    seconds = np.full(len(texts), np.nan)
    # Apart, because pandas would otherwise read 2024-01-02 as the first of February beside day-first dates.
    for group, first in ((year_last, bool(day_first)), (candidate & ~year_last, False)):
        seconds[group] = _parse(dates[group], first)
    unread = np.isnan(seconds) & np.array([text.casefold() not in NO_VALUE for text in texts])
    return seconds[codes], unread[codes]


def _in_full(text: str) -> str:
    """Spells out the forms that pandas would complete from today's date, or not read."""
    if match := _COMPACT.fullmatch(text):
        return "-".join(match.groups())
    if _SERIAL.fullmatch(text):
        return str(datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * DAY)))
    if match := _MONTH_AND_YEAR.fullmatch(text):  # as Excel shows a month: Jan-24
        return f"01-{match[1]}-{match[2]}"
    if match := _PERIOD.fullmatch(text):
        year, unit, number = int(match[1] or match[6]), (match[2] or match[4]).upper(), int(match[3] or match[5])
        with suppress(ValueError):  # there is no such week or month
            month = 3 * number - 2 if unit == "Q" else number
            return str(date.fromisocalendar(year, number, 1) if unit == "W" else date(year, month, 1))
    return f"1970-01-01 {text}" if _CLOCK.match(text) else text


def _parse(texts: pd.Series, day_first: bool) -> NDArray[np.float64]:
    """Reads with the first text's format, which is quick, and then the rest one by one."""
    if texts.empty:
        return np.empty(0)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        seconds = _seconds(texts, guess_datetime_format(texts.iloc[0], dayfirst=day_first) or "ISO8601")
        left = np.isnan(seconds)
        seconds[left] = _seconds(texts[left], "mixed", day_first)
    return seconds


def _seconds(values: pd.Series, spelling: str, day_first: bool = False) -> NDArray[np.float64]:
    moments = pd.to_datetime(values, format=spelling, dayfirst=day_first, utc=True, errors="coerce")
    return (moments.dt.tz_localize(None).to_numpy("datetime64[ms]") - np.datetime64(0, "ms")) / np.timedelta64(1, "s")
