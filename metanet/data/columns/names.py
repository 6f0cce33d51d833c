"""What a column's name says about it. Only whole words count, and only where the values leave a doubt."""

import re

_PERSONAL_IDS = {"userid", "patientid", "customerid", "subjid", "usubjid", "ptid", "pid", "mrn"}
_ID = {"id", "uuid", "guid", "uid", "itemid", *_PERSONAL_IDS}
# These end `order_number`, but also `atomic_number`.
_NUMBERING = {"no", "nr", "num", "number", "code", "key", "ref", "index", "idx", "row", "rownames", "serial"}
_COUNTERS = {"", "index", "idx", "row", "rownames", "no", "nr", "unnamed 0"}
_RECORDS = {"row", "record", "case", "serial", "obs"}
_POSTCODES = {"zip", "zipcode", "postcode"}
_CLASSES = {"class", "label", "category", "type", "species", "digit", "group", "cluster", "letter"}
_KINDS = _POSTCODES | {"class", "label", "category", "type", "species", "status", "kind"}
_INDIVIDUALS = {
    *("patient", "subject", "participant", "person", "individual", "respondent", "customer", "client", "user"),
    *("student", "employee", "player", "speaker", "writer", "donor", "animal", "household", "family"),
    *("cust", "subj", "account", "driver", "mouse", "rat", "pupil", "athlete", *_PERSONAL_IDS),
}
# From the longest to the shortest.
_UNITS = [("year", "yr"), ("quarter", "qtr"), ("month",), ("week", "wk"), ("day",)]
_CALENDAR = {"date", "datum", "dt", "timestamp", "ts", "period", "yearmonth", "yyyymm"}.union(*_UNITS)
_MEASURES = {
    *("year", "month", "week", "day", "hour", "minute", "second", "time", "age", "step", "epoch", "size", "dose"),
    *("rank", "temp", "temperature", "degree", "angle", "length", "width", "height", "depth", "distance", "area"),
    *("weight", "mass", "speed", "price", "amount", "quantity", "score", "level", "value", "count", "total", "cost"),
    *("wavelength", "frequency", "voltage", "pressure", "volume", "altitude", "duration", "income", "salary"),
    *("population", "concentration", "load", "force", "power", "energy", "rate", "percent", "timestamp"),
    *("mileage", "revenue", "sale", "profit", "vote", "capacity", "current", "resistance", "cycle", "date"),
    *("nm", "mm", "cm", "km", "kg", "mg", "ml", "ms", "hz", "rpm"),
}


def words(name: str) -> list[str]:
    """PassengerId, passenger_id and "Passenger ID 2" all hold the words passenger and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])|(?<=[^\W\d_])(?=\d)", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())


def _singular(name: str) -> list[str]:
    """The words without any digits, each also without a plural's s."""
    return [word.removesuffix("s") if word[:-1] in _MEASURES | _CLASSES else word for word in _letters(name)]


def _letters(name: str) -> list[str]:
    return [word for word in words(name) if not word.isdigit()]


def is_id(name: str) -> bool:
    """`shop_id`, `zip` or `patient_no`: whole numbers under such a name have no size."""
    found = _letters(name)
    numbered = len(found) == 2 and found[0] in _RECORDS | _INDIVIDUALS and found[1] in _NUMBERING
    marks = _ID | _POSTCODES
    return numbered or bool(marks & set(found[-1:])) or (bool(marks & set(found)) and not is_measure(name))


def is_numbering(name: str) -> bool:
    """`order_number` or `key`, but not `number_of_rooms`."""
    return bool(_NUMBERING & set(_letters(name)[-1:]))


def is_counter(name: str) -> bool:
    """The names that programs give to a saved index."""
    return " ".join(words(name)) in _COUNTERS


def names_rows(name: str) -> bool:
    """Whether a column of this name is a row's number or id."""
    return is_counter(name) or is_id(name)


def is_individual(name: str) -> bool:
    """`patient` or `subject_id`, but not `patient_age`."""
    found = set(_letters(name))
    return bool(found & _INDIVIDUALS) and found <= _INDIVIDUALS | _ID | _NUMBERING | {"name"}


def may_be_topic(name: str) -> bool:
    """A `subject` may be a person, or mathematics; a `family`, a household or the cats."""
    return _letters(name) in (["subject"], ["family"], ["animal"], ["account"], ["client"])


def is_birth(name: str) -> bool:
    return bool({"birth", "born", "dob", "birthday", "birthdate"} & set(words(name)))


def calendar_unit(name: str) -> int | None:
    """0 for a column of years, and more for each shorter unit."""
    units = [place for place, spellings in enumerate(_UNITS) if set(spellings) & set(words(name))]
    return units[0] if len(units) == 1 and is_calendar(name) else None


def is_kind(name: str) -> bool:
    """`zip` or `category_id`: new rows will hold the same values again."""
    return bool(_KINDS & set(_letters(name)))


def is_class(name: str) -> bool:
    """`class` or `leaf_type_id`, but not `class_size`."""
    return bool(_CLASSES & set([word for word in _singular(name) if word not in _ID | _NUMBERING][-1:]))


def is_measure(name: str) -> bool:
    return bool(_MEASURES & set(_singular(name))) or _letters(name) in (["x"], ["t"])


def is_date(name: str) -> bool:
    return bool({"date", "day", "dt", "datum"} & set(words(name)))


def is_calendar(name: str) -> bool:
    """`year` or `week_number`, but not `years_of_experience` or `year_built`."""
    found = set(_letters(name))
    return bool(found & _CALENDAR) and found <= _CALENDAR | _NUMBERING | {"calendar", "fiscal", "unix"}
