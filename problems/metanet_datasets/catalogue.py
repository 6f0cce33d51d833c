"""What each named data set is, and whom to credit."""

from typing import NamedTuple


class Entry(NamedTuple):
    summary: str
    creators: str


PROBEN1_CREDIT = (
    "L. Prechelt, PROBEN1: A Set of Neural Network Benchmark Problems and Benchmarking Rules, "
    "Technical Report 21/94, Universität Karlsruhe, 1994."
)
UCI_CREDIT = "UCI Machine Learning Repository, CC BY 4.0."
# The heart data's terms ask that every publication names all four.
_HEART = (
    "Andras Janosi, M.D. (Hungarian Institute of Cardiology, Budapest); William Steinbrunn, M.D. (University "
    "Hospital, Zurich); Matthias Pfisterer, M.D. (University Hospital, Basel); Robert Detrano, M.D., Ph.D. "
    "(V.A. Medical Center, Long Beach, and Cleveland Clinic Foundation)"
)
_GLASS = "B. German; donated by V. Spiehler"

PROBEN1 = {
    "building": Entry(
        "a building's hourly use of energy (regression)",
        "ASHRAE's Great Energy Predictor Shootout, 1993, chaired by J. F. Kreider and J. S. Haberl",
    ),
    "cancer": Entry("benign or malignant breast tumours", "W. H. Wolberg, University of Wisconsin Hospitals, Madison"),
    "card": Entry("approval of credit cards", "A confidential source; donated by R. Quinlan"),
    "diabetes": Entry(
        "diabetes among Pima women",
        "National Institute of Diabetes and Digestive and Kidney Diseases; donated by V. Sigillito",
    ),
    "flare": Entry("counts of solar flares (regression)", "Donated by G. Bradshaw"),
    "gene": Entry("splice junctions in DNA", "G. Towell, M. Noordewier, J. Shavlik; GenBank 64.1"),
    "glass": Entry("types of glass", _GLASS),
    "heart": Entry("heart disease", _HEART),
    "hearta": Entry("degree of heart disease (regression)", _HEART),
    "heartac": Entry("degree of heart disease, Cleveland only (regression)", _HEART),
    "heartc": Entry("heart disease, Cleveland only", _HEART),
    "horse": Entry("the fate of horses with colic", "M. McLeish, M. Cecile"),
    "mushroom": Entry(
        "edible or poisonous mushrooms",
        "G. H. Lincoff, The Audubon Society Field Guide to North American Mushrooms, 1981; donated by J. Schlimmer",
    ),
    "soybean": Entry("diseases of soybeans", "R. S. Michalski, R. L. Chilausky"),
    "thyroid": Entry("thyroid function", "R. Quinlan (Garvan Institute); donated by R. Werner"),
}
UCI = {
    "digits": Entry("handwritten digits, 8 by 8 pixels", "E. Alpaydin, C. Kaynak"),
    "glass": Entry("types of glass", _GLASS),
    "ionosphere": Entry("good or bad radar returns", "V. Sigillito, S. Wing, L. Hutton, K. Baker"),
    "iris": Entry("three species of iris (no download)", "R. A. Fisher"),
    "wine": Entry("three cultivars of wine (no download)", "S. Aeberhard, M. Forina"),
}
#: The columns of UCI's files, which have no header.
COLUMNS = {
    "glass": ["id", "RI", "Na", "Mg", "Al", "Si", "K", "Ca", "Ba", "Fe", "type"],
    "ionosphere": [*(f"pulse{pulse}_{part}" for pulse in range(1, 18) for part in ("real", "imaginary")), "return"],
    "iris": ["sepal_length", "sepal_width", "petal_length", "petal_width", "species"],
    "wine": [
        *("cultivar", "alcohol", "malic_acid", "ash", "alcalinity_of_ash", "magnesium", "total_phenols", "flavanoids"),
        *(
            "nonflavanoid_phenols",
            "proanthocyanins",
            "color_intensity",
            "hue",
            "od280/od315_of_diluted_wines",
            "proline",
        ),
    ],
}
