import http.client
import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

import metanet
from metanet.study import (
    Picture,
    Report,
    ReportTable,
    Section,
    box_figure,
    convergence_figure,
    load_study,
    sweep_figure,
)

MARKUP = "<img src=x onerror=alert(1)>"
FORMULA = "=1+1"
TEX = r"_$\x{$ 5%&"
PATH = "../../名前"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    broken = metanet.FunctionProblem(lambda x: float(MARKUP), 2, (0, 1))
    data = {MARKUP: "iris", PATH: "sphere", "broken": broken}
    algorithms = {FORMULA: "de", TEX: "abc", "two\nlines\x07": "gcpso"}
    metanet.compare(data, algorithms, runs=2, budget=200, jobs=1, folder=folder)
    return folder


@pytest.fixture
def browser(tmp_path):
    """Sends one WebDriver command to a headless Chromium."""
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-component-update"
    flags += f" disable-sync{' no-sandbox' * (hasattr(os, 'geteuid') and os.geteuid() == 0)}"
    options = {"binary": chromium, "args": [*flags.split(), f"user-data-dir={tmp_path}"]}
    wanted = {"goog:chromeOptions": options, "goog:loggingPrefs": {"browser": "ALL", "performance": "ALL"}}
    with subprocess.Popen([driver, "--port=0"], stdout=subprocess.PIPE, text=True) as process:
        port = next(found[1] for line in process.stdout if (found := re.search(r"successfully on port (\d+)", line)))

        def send(path, body, method="POST"):
            with closing(http.client.HTTPConnection("127.0.0.1", int(port), timeout=120)) as connection:
                connection.request(method, f"/session{path}", json.dumps(body))
                response = connection.getresponse()
                assert response.status == 200, response.read()
                return json.load(response)["value"]

        try:
            session = send("", {"capabilities": {"alwaysMatch": wanted}})["sessionId"]
            yield lambda command, **body: send(f"/{session}/{command}", body)
            send(f"/{session}", {}, "DELETE")
        finally:
            process.terminate()


def test_a_browser_draws_the_report_with_no_error_and_no_request(browser, folder):
    address = (folder / "report.html").as_uri()
    browser("url", url="about:blank")
    for log in ("browser", "performance"):
        browser("se/log", type=log)  # empties it of the browser's own start page
    browser("url", url=address)
    events = [json.loads(entry["message"])["message"] for entry in browser("se/log", type="performance")]
    requests = {each["params"]["request"]["url"] for each in events if each["method"] == "Network.requestWillBeSent"}
    assert {url for url in requests if not url.startswith("data:")} == {address}
    assert browser("se/log", type="browser") == []

    def page(expression):
        return browser("execute/sync", script=f"return {expression}", args=[])

    widths = page("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) == len(list(folder.glob("figures/*.svg"))) == 8 and min(widths) > 300
    assert page("document.querySelector('h2').innerText") == "Verdict"
    assert all(name in page("document.body.innerText") for name in (MARKUP, TEX, PATH, "6 of 18 runs failed"))
    phone = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser("goog/cdp/execute", cmd="Emulation.setDeviceMetricsOverride", params=phone)
    assert page("document.documentElement.scrollWidth") <= 360


def test_every_link_leads_to_a_file_inside_the_folder(folder):
    links = set(re.findall(r'<a href="([^"#]+)"', (folder / "report.html").read_text("utf-8")))
    files = {path.relative_to(folder).as_posix() for path in folder.glob("*/*")}
    assert links == files | {"runs.csv"}


def test_names_stay_text_in_every_file(folder):
    assert "<img src=x" not in (folder / "report.html").read_text("utf-8")
    for table in ("runs.csv", "tables/overview.csv"):
        assert pd.read_csv(folder / table).algorithm[0] == f"'{FORMULA}"
    assert r"\_\$\textbackslash{}x\{\$ 5\%\&" in (folder / "tables/overview.tex").read_text("utf-8")
    for figure in folder.glob("figures/*.svg"):
        assert TEX in "".join(ElementTree.parse(figure).getroot().itertext())


def test_the_overview_holds_the_mean_and_sd_of_the_runs(folder):
    runs = pd.read_csv(folder / "runs.csv")
    errors = runs[(runs.dataset == MARKUP) & (runs.algorithm == TEX)].test_error
    assert pd.read_csv(folder / "tables/overview.csv").loc[1, ["mean", "sd"]].tolist() == pytest.approx(
        [errors.mean(), errors.std()]
    )
    assert f"{errors.mean():.2f} ({errors.std():.2f})" in (folder / "report.html").read_text("utf-8")


def test_every_latex_table_has_a_label_of_its_own(folder):
    for table in folder.glob("tables/*.tex"):
        assert rf"\label{{tab:{table.stem}}}" in table.read_text("utf-8")


def test_the_set_up_comes_first_and_long_specs_get_short_names():
    long = "chain(pso(particles=7), de(size=8))"
    study = metanet.compare("iris", [long, "de"], folds=3, budget=60, hidden=2, loss="f1", jobs=1)
    head, rest = str(study).split("\n\n", 1)
    assert all(fact in head for fact in ("4-2-3 sigmoid", "f1", "60 evaluations", "3-fold", long, "metanet compare"))
    assert "chain A" in head and "chain A" in rest and long not in rest and "baseline" in rest
    assert study.algorithms[0] == long


def test_the_report_of_a_study_in_format_1_can_be_written_again(tmp_path):
    load_study(Path(__file__).with_name("format_1_costs")).save_report(tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "auto has the lowest mean test error, 6.67%" in page and "--no-resample" in page
    assert len(list(tmp_path.glob("figures/*.svg"))) == 4


def pixels_of_each_entry(figure):
    """How many pixels inside the axes change when each line of the legend is taken away."""
    canvas, axes = FigureCanvasAgg(figure), figure.axes[0]

    def picture():
        canvas.draw()
        figure.set_layout_engine(None)
        left, bottom, right, top = axes.bbox.extents.astype(int)
        return np.array(canvas.buffer_rgba())[::-1][bottom:top, left:right]

    def look(line):
        return line.get_color(), line.get_marker()

    whole, counts = picture(), []
    for entry in figure.legends[0].get_lines():
        line = next(line for line in axes.lines if look(line) == look(entry))
        line.set_visible(False)
        counts.append(np.any(picture() != whole, axis=2).sum())
        line.set_visible(True)
    return counts


def test_each_legend_entry_has_a_visible_line():
    def run(*losses):
        return [np.column_stack([np.geomspace(10, 100, len(losses))] * 2 + [losses] * 2)]

    equal = run(90, 50, 30, 20)
    curves = {"a": equal, "b": equal, "c": equal, "tiny": run(1e-20, 1e-25, 1e-28, 1e-30), "zero": run(0, 0, 0, 0)}
    counts = pixels_of_each_entry(convergence_figure(curves | {"one row": run(0.01), "nothing": run(np.nan)}, ""))
    assert len(counts) == 6 and min(counts) > 10 and min(counts[:5]) > 150
    runs = pd.DataFrame({"series": list("aabb"), "value": [1, 2, 1, 2], "score": [5, 5, 5, 5]})
    assert min(pixels_of_each_entry(sweep_figure(runs, "score", "", ""))) > 40


def test_a_curve_starts_at_its_first_row_and_is_dotted_across_a_gap():
    rows = np.array([[1, 1, 9, 9], [21, 2, 8, 8], [10_000, 3, 2, 2], [20_000, 4, 1, 1]], dtype=float)
    solid, *dotted = convergence_figure({"uabc": [rows]}, "").axes[0].lines
    np.testing.assert_array_equal(solid.get_xdata(), [1, np.nan, 21, np.nan, 10_000, 20_000])
    assert [(line.get_linestyle(), *line.get_xdata()) for line in dotted] == [(":", 1, 21), (":", 21, 10_000)]


def test_an_algorithm_has_one_colour_in_every_figure_and_shares_it_with_none():
    study = metanet.compare("iris", ["auto", *(f"pso(particles={n})" for n in range(3, 12))], runs=1, budget=40, jobs=1)
    boxes, curves = (part.draw() for part in study.report().sections[-1].parts[-4:-2])
    dots = [line.get_color() for line in boxes.axes[0].lines if line.get_marker() == "."]
    assert len(set(dots)) == 10 and [line.get_color() for line in curves.legends[0].get_lines()] == dots[1:]


def test_a_new_report_removes_its_predecessors_files_and_no_others(tmp_path):
    study = metanet.compare("sphere", "de", runs=1, budget=5, jobs=1)
    boxes = Picture("old", "", lambda: box_figure({"de": np.ones(2)}, ""))
    Report("", [], [Section("", [boxes, ReportTable("old", "", study.summary)])]).save(tmp_path, study)
    (tmp_path / "figures/mine.svg").touch()
    Report("", [], [Section("", [ReportTable("A b", "", study.summary), ReportTable("a/B", "", study.summary)])]).save(
        tmp_path, study
    )
    assert [path.name for path in tmp_path.glob("figures/*")] == ["mine.svg"]
    assert len(list(tmp_path.glob("tables/a-b*"))) == len(list(tmp_path.glob("tables/*"))) == 4


def test_a_curve_is_the_median_and_its_band_the_quartiles():
    runs = [np.array([[10, 0.1, 50 + end, np.nan], [20, 0.2, end, np.nan]]) for end in (1, 2, 3, 4, 40)]
    axes = convergence_figure({"de": runs}, "loss", x="seconds").axes[0]
    assert axes.lines[0].get_xydata()[[0, -1]] == pytest.approx(np.array([[0.1, 53], [0.2, 3]]))
    band = axes.collections[0].get_paths()[0].vertices
    assert set(band[band[:, 0] == 0.2, 1]) == {2, 4}


def test_a_sweep_curve_is_the_mean_at_each_value_in_order():
    runs = pd.DataFrame({"series": "abc", "value": [30.0, 30.0, 10.0, 10.0], "score": [1, 3, 5, 9]})
    assert sweep_figure(runs, "score", "colony", "").axes[0].lines[0].get_xydata().tolist() == [[10, 7], [30, 2]]


def test_study_plugins_may_call_a_reports_table_table():
    assert metanet.study.Table is ReportTable


def test_latex_wraps_sentences_and_sets_numbers_to_the_right():
    frame = pd.DataFrame({"set": ["iris"], "mean": [1.5], "finding": ["The limit has no effect from about 30 upward"]})
    assert r"\begin{tabular}{lrp{0.55\linewidth}}" in ReportTable("", "", frame).latex()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_a_wide_table_of_awkward_names_within_the_page(tmp_path):
    names = [MARKUP, FORMULA, TEX, r"[a] \input{b} #1 ~^|", "*Größe ± 1", "† R²"]
    frame = pd.DataFrame({"name": names} | {f"error on set {number} (%)": 1.5 for number in range(8)})
    table = ReportTable("", TEX, frame, bold={(2, 0)}).latex()
    document = rf"\documentclass{{article}}\usepackage{{booktabs,graphicx}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "paper.tex").write_text(document, "utf-8")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and b"Overfull" not in done.stdout, done.stdout.decode(errors="replace")
