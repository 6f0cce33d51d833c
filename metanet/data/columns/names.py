"""What a column's name says about it. Only whole words count, and only where the values leave a doubt."""

import re

_PERSONAL_IDS = {"userid", "patientid", "customerid", "subjid", "usubjid", "ptid", "pid", "mrn"}
_ID = {"id", "uuid", "guid", "uid", "itemid", *_PERSONAL_IDS}
# These end `order_number`, but also `atomic_number`.
_NUMBERING = {"no", "nr", "num", "number", "code", "key", "ref", "index", "idx", "row", "rownames", "serial"}
_COUNTERS = {"", "index", "idx", "row", "rownames", "no", "nr", "unnamed 0"}
_POSTCODES = {"zip", "zipcode", "postcode"}
_CLASSES = {"class", "label", "category", "type", "species", "digit", "group", "cluster", "letter"}
_KINDS = _POSTCODES | {"class", "label", "category", "type", "species", "status", "kind"}
_INDIVIDUALS = {
    *("patient", "subject", "participant", "person", "individual", "respondent", "customer", "client", "user"),
    *("student", "employee", "player", "speaker", "writer", "donor", "animal", "household", "family"),
    *("cust", "subj", "account", "driver", "mouse", "rat", "pupil", "athlete", *_PERSONAL_IDS),
}
_CALENDAR = {
    *("year", "yr", "quarter", "qtr", "month", "week", "wk", "day"),
    *("date", "datum", "dt", "timestamp", "ts", "period", "yearmonth", "yyyymm"),
}
_MEASURES = {
    *("age", "size", "dose", "temp", "temperature", "angle", "length", "width", "height", "depth", "distance", "area"),
    *("weight", "mass", "speed", "price", "amount", "quantity", "score", "level", "count", "total", "cost", "income"),
    *("wavelength", "frequency", "voltage", "pressure", "volume", "altitude", "concentration", "year", "rank"),
}


def _words(name: str) -> list[str]:
    """PassengerId, passenger_id and "Passenger ID 2" all begin with the words passenger and id."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z])|(?<=[^\W\d_])(?=\d)", " ", name)
    return re.findall(r"[^\W_]+", spaced.casefold())


def _letters(name: str) -> list[str]:
    """The words without any digits, each also without a plural's s."""
    words = [word for word in _words(name) if not word.isdigit()]
    return [word.removesuffix("s") if word[:-1] in _MEASURES | _CLASSES else word for word in words]


def is_id(name: str) -> bool:
    """`shop_id`, `zip` or `patient_no`: whole numbers under such a name have no size."""
    found = _letters(name)
    records = _INDIVIDUALS | {"row", "record", "case", "serial", "obs"}
    numbered = len(found) == 2 and found[0] in records and found[1] in _NUMBERING
    marks = _ID | _POSTCODES
    return numbered or bool(marks & set(found[-1:])) or (bool(marks & set(found)) and not is_measure(name))


def is_numbering(name: str) -> bool:
    """`order_number` or `key`, but not `number_of_rooms`."""
    return bool(_NUMBERING & set(_letters(name)[-1:]))


def names_rows(name: str) -> bool:
    """Whether a column of this name is an id, or an index that a program saved."""
    return " ".join(_words(name)) in _COUNTERS or is_id(name)


def is_individual(name: str) -> bool:
    """`patient` or `subject_no`, but not `patient_age`, nor the count `num_patient`."""
    found = _letters(name)
    return (
        bool(_INDIVIDUALS & set(found))
        and found[0] not in _NUMBERING
        and set(found) <= _INDIVIDUALS | _ID | _NUMBERING | {"name"}
    )


def is_birth(name: str) -> bool:
    return bool({"birth", "born", "dob", "birthday", "birthdate"} & set(_words(name)))


def is_kind(name: str) -> bool:
    """`zip` or `category_id`: new rows will hold the same values again."""
    return bool(_KINDS & set(_letters(name)))


def is_class(name: str) -> bool:
    """`class` or `leaf_type_id`, but not `class_size`."""
    return bool(_CLASSES & set([word for word in _letters(name) if word not in _ID | _NUMBERING][-1:]))


def is_measure(name: str) -> bool:
    return bool(_MEASURES & set(_letters(name))) or name == "x"


def is_time_unit(name: str) -> bool:
    return is_calendar(name) or _words(name) in (["hour"], ["minute"], ["min"], ["second"], ["sec"])


def is_date(name: str) -> bool:
    return bool({"date", "day", "dt", "datum"} & set(_words(name)))


def is_calendar(name: str) -> bool:
    """`year` or `week_number`, but not `years_of_experience` or `year_built`."""
    found = {word for word in _words(name) if not word.isdigit()}
    return bool(found & _CALENDAR) and found <= _CALENDAR | _NUMBERING | {"calendar", "fiscal", "unix"}
