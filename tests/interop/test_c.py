import re
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from msgspec import structs

import metanet
from metanet import Architecture, MetanetError, Model, Network
from metanet.cli import main
from metanet.network.integer import IntegerInputs, IntegerNetwork

SHAPES = [
    ((1, 2), True),
    ((7, 1), False),
    ((2, 3), False),
    ((1, 1, 1), False),
    ((3, 2, 2), True),
    ((40, 24, 10), True),
    ((6, 9, 4, 2), False),
    ((300, 3, 3), True),
    ((2, 260, 2, 2, 1), False),
]
AWKWARD = ['*/ #error "x" /*', "a\\", "??/", 'q"\n#error y', "é\u202e\x00z", "%s{{ 1 }}"]


def by_hand(network, row):
    """In Python's unbounded integers."""
    signals = [int(value) for value in row]
    for depth, layer in enumerate(network.layers):
        sums = [sum(int(w) * x for w, x in zip(unit, [*signals, 128], strict=True)) for unit in layer]
        if depth < len(network.shifts):
            signals = [min(max(each, 0) >> network.shifts[depth], 32767) for each in sums]
    return sums


def hard_rows(network, rng, count):
    """Small, any and extreme inputs, and those that drive the first unit furthest each way."""
    shape = count, network.architecture.sizes[0]
    worst = [np.where(side * network.layers[0][0, :-1] > 0, 32767, -32768) for side in (1, -1)]
    kinds = rng.integers(-200, 200, shape), rng.integers(-32768, 32768, shape), rng.choice([-32768, 32767], shape)
    return np.vstack([*worst, np.zeros(shape[1]), *kinds]).astype(np.int16)


def calling(model, function="m_predict"):
    returns = model.encoding.classes or model.encoding.outputs == 1
    call = f"out[0] = {function}(row)" if returns else f"{function}(row, out)"
    return call, 1 if returns else model.encoding.outputs


@pytest.mark.parametrize(("sizes", "classifies"), SHAPES)
def test_the_c_is_exact_and_as_small_as_promised(tools, tmp_path, sizes, classifies):
    rng = np.random.default_rng(len(sizes))
    for largest in (min(16383, 65000 // max(sizes[:-1])), 1):
        model = tools.random_model(sizes, classifies, rng, largest)
        model.export(tmp_path / "m.c")
        if largest > 1:
            network, (call, outputs) = model.networks[0], calling(model)
            rows = hard_rows(network, rng, 5)
            expected = np.array([by_hand(network, row) for row in rows])
            assert np.array_equal(network.integer_sums(rows), expected)
            expected = expected.argmax(axis=1)[:, None] if classifies else expected
            assert np.array_equal(tools.on_host(tmp_path, call, rows, outputs=outputs), expected)
            assert np.array_equal(tools.on_avr(tmp_path, call, rows, outputs=outputs)[0], expected)
    size = tools.linked_size(tmp_path)
    assert size <= model.flash <= 1.1 * size


def test_the_largest_weights_that_are_allowed_do_not_overflow(tools, tmp_path):
    model = tools.random_model((5, 1), False, np.random.default_rng(0))
    network = replace(model.networks[0], weights=np.array([-16383.0] * 4 + [-3, 255]))
    Model([network], model.encoding).export(tmp_path / "m.c")
    rows = np.full((1, 5), -32768, np.int16)
    assert tools.on_host(tmp_path, "out[0] = m_predict(row)", rows) == 2**31 - 128
    with pytest.raises(MetanetError, match="overflow"):
        replace(network, weights=np.array([-16383.0] * 4 + [-3, 256]))


@pytest.fixture(scope="module")
def table():
    rng, rows = np.random.default_rng(0), 150
    days = pd.to_timedelta(rng.integers(0, 900 * 24, rows), "h")
    table = pd.DataFrame(
        {
            "heat": np.where(rng.random(rows) < 0.2, np.nan, rng.normal(20, 5, rows)),
            "tail": rng.lognormal(0, 3, rows),
            "kind": rng.choice(["a", "b", "c", None], rows),
            "when": pd.Timestamp("2020-01-01") + days,
        }
    )
    return table.assign(size=rng.normal(500, 40, rows), mass=rng.normal(size=rows), grade=rng.choice([*"xyz"], rows))


def untrained(table, targets, kind):
    """Random weights, on every kind of input."""
    rng, frame = np.random.default_rng(1), table[["heat", "tail", "kind", "when", *targets]]
    encoding = metanet.load_dataset(frame, target=targets, seed=0, shuffle=True).encoding
    width, output = encoding.inputs, "softmax" if encoding.classes else "linear"
    assert [feature.width for feature in encoding.features][:3] == [2, 1, 4]
    assert encoding.features[1].knee and encoding.features[3].cycles
    if kind == "integer":
        shape = Architecture((width - 1, 5, encoding.outputs), "relu", output)
        places = np.delete(np.arange(width), 4)
        inputs = IntegerInputs(width, places, rng.normal(size=width - 1), rng.uniform(50, 9000, width - 1))
        return Model([IntegerNetwork(shape, rng.integers(-9, 10, shape.dim) * 1.0, inputs, (4,), 1e-4)], encoding)
    kinds = [((4,), "tanh", output), ((), "relu", output), ((3, 6), "relu", output), ((5,), "step", output)]
    kinds.append(((4,), "sigmoid", "sigmoid" if encoding.classes else output))
    shapes = [Architecture((width, *hidden, encoding.outputs), *rest) for hidden, *rest in kinds]
    networks = [Network(shape, rng.normal(size=shape.dim)) for shape in shapes]
    return Model(networks if kind == "ensemble" else networks[-1:], encoding)


def raw_values(model, table):
    levels = {level or None: number for number, level in enumerate(model.encoding.features[2].levels)}
    kinds = [np.nan if pd.isna(kind) else levels.get(kind, -1) for kind in table["kind"]]
    seconds = (table["when"] - pd.Timestamp(0)).dt.total_seconds()
    return np.column_stack([table["heat"], table["tail"], kinds, seconds])


@pytest.mark.filterwarnings("ignore:Column")
@pytest.mark.parametrize("kind", ["integer", "one", "ensemble"])
@pytest.mark.parametrize("targets", [["grade"], ["size"], ["size", "mass"]], ids="+".join)
def test_raw_values_get_the_models_answers(tools, tmp_path, table, targets, kind):
    model = untrained(table, targets, kind)
    model.export(tmp_path / "m.c")
    rows = table.copy()
    rows.loc[0, ["heat", "tail", "kind", "when"]] = 1e9, 1e30, "new", pd.NaT
    rows.loc[1, ["heat", "tail"]] = -1e9, -5.0
    raw, (call, outputs) = raw_values(model, rows), calling(model, "m_predict_raw")
    found, expected = tools.on_host(tmp_path, call, raw, "float64", outputs).squeeze(), model.predict(rows)
    if model.encoding.classes:
        assert model.classes[found.astype(int)].tolist() == expected.tolist()
    else:
        np.testing.assert_allclose(
            found, expected, rtol=1e-12 if kind == "integer" else 1e-5, atol=1e-9 if kind == "integer" else 1e-4
        )
    if targets != ["grade"]:
        return
    if kind == "integer":
        inputs = model.integer_inputs(rows)
        assert np.array_equal(tools.on_host(tmp_path, "m_inputs(row, out)", raw, "int16", inputs.shape[1]), inputs)
    else:
        shares = tools.on_host(tmp_path, "m_probabilities(row, out)", model.encode(rows).copy("C"), "float32", 3)
        np.testing.assert_allclose(shares, model.predict_proba(rows), atol=1e-5)
    assert np.array_equal(tools.on_avr(tmp_path, call, raw[:20])[0][:, 0], found[:20])


def test_the_headers_formulas_give_the_inputs(tmp_path, table):
    model = untrained(table, ["grade"], "integer")
    model.export(tmp_path / "m.c")
    lines = re.findall(r'inputs\[\d+\]  "(\w+)": (.*)', (tmp_path / "m.h").read_text())
    seconds = table.assign(when=(table["when"] - pd.Timestamp(0)).dt.total_seconds())
    names = {"clip": np.clip, "asinh": np.arcsinh, "sin": np.sin, "cos": np.cos, "pi": np.pi}
    for (column, rule), expected in zip(lines, model.integer_inputs(table).T, strict=True):
        x = seconds[column]
        if flag := re.fullmatch(r'(\S+) if it is "?(\w+)"?, else (\S+)', rule):
            found = np.where(x.isna() if flag[2] == "missing" else x.isin([flag[2]]), int(flag[1]), int(flag[3]))
        else:
            formula, gap = rule.replace("2 pi x", "2 * pi * x").split("; if missing, ")
            found = eval(formula, names | {"x": x}).fillna(int(gap)).clip(-32768, 32767)
        np.testing.assert_allclose(found, expected, atol=0.51)


@pytest.mark.parametrize("kind", ["integer", "ensemble"])
def test_it_needs_no_library_and_keeps_its_constants_in_flash(tools, tmp_path, table, kind):
    untrained(table, ["grade"], kind).export(tmp_path / "m.c")
    promised = int(re.search(r"M_RAM_BYTES (\d+)", (tmp_path / "m.h").read_text())[1])
    for compiler in (tools.CORTEX_M0, tools.AVR):
        tools.run(*compiler, *tools.STRICT, "-fstack-usage", "-c", "m.c", folder=tmp_path)
        symbols = tools.run(compiler[0].replace("gcc", "nm"), "m.o", folder=tmp_path).stdout.decode()
        # Names with two underscores are the compiler's own arithmetic.
        assert all(name.startswith("__") for name in re.findall(r" U (\w+)", symbols))
        frames = dict(re.findall(r":(\w+)[\w.]*\t(\d+)", (tmp_path / "m.su").read_text()))
        called = "m_predict", "next_sum", "read_bit", "run", "layer", "normalise", "activated", "decay"
        assert sum(int(frames.get(name, 0)) for name in called) <= promised
    sections = tools.run("avr-size", "-A", "m.o", folder=tmp_path).stdout.decode()
    assert not any(map(int, re.findall(r"^\.(?:data|bss|rodata)\S*\s+(\d+)", sections, re.MULTILINE)))
    if kind == "integer":
        tools.run(*tools.CORTEX_M0, "-DM_NO_RAW", "-nostdlib", "-Wl,-e,m_predict", "m.c", folder=tmp_path)


def test_a_date_without_a_trend(tools, tmp_path):
    days = pd.Series(pd.date_range("2020-01-01", periods=140)).mask(np.arange(140) % 30 == 7)
    table = pd.DataFrame({"day": days, "y": np.arange(140) % 7 + 0.5})
    model = metanet.train(table, "lbfgs", budget=60, seed=0)
    assert not model.encoding.features[0].has_trend
    model.export(tmp_path / "m.c")
    seconds = (days - pd.Timestamp(0)).dt.total_seconds().to_numpy()[:, None]
    found = tools.on_host(tmp_path, "out[0] = m_predict_raw(row)", seconds, "float64", 1)
    np.testing.assert_allclose(found[:, 0], model.predict(table), atol=1e-4)


def test_an_avr_gets_no_raw_functions_for_a_column_that_its_double_cannot_resolve(tools, tmp_path):
    x = np.random.default_rng(0).uniform(0, 2, 60)
    model = metanet.train(pd.DataFrame({"hertz": 1e7 + x, "y": x > 1}), "lbfgs", budget=30, seed=0)
    with pytest.warns(UserWarning, match="cannot tell apart the values of 'hertz'"):
        model.export(tmp_path / "m.c")
    for compiler, has_raw in ((tools.CORTEX_M0, True), (tools.AVR, False)):
        tools.run(*compiler, *tools.STRICT, "-c", "m.c", folder=tmp_path)
        symbols = tools.run(compiler[0].replace("gcc", "nm"), "m.o", folder=tmp_path).stdout
        assert (b"m_predict_raw" in symbols) == has_raw


def test_names_and_labels_stay_text(tools, tmp_path):
    model = tools.random_model((len(AWKWARD), len(AWKWARD)), True, np.random.default_rng(0))
    features = tuple(structs.replace(f, name=name) for f, name in zip(model.encoding.features, AWKWARD, strict=True))
    names = {"columns": (*AWKWARD, "*/"), "targets": ("*/",), "classes": tuple(AWKWARD)}
    model.encoding = structs.replace(model.encoding, features=features, **names)
    model.export(tmp_path / "m.c")
    call = "char a[][32] = M_LABELS, b[][32] = M_COLUMN_NAMES; for (int i = 0; i < 64; i++) "
    call += "out[i] = (unsigned char)(i < 32 ? a : b)[row[0]][i % 32]"
    found = tools.on_host(tmp_path, call, np.arange(len(AWKWARD), dtype=np.int16)[:, None], outputs=64)
    assert [bytes(row.tolist()) for row in found] == [2 * name.encode().ljust(32, b"\0") for name in AWKWARD]


def test_the_command_writes_both_files_and_spares_other_peoples(tools, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tools.random_model((2, 2), True, np.random.default_rng(0)).save("m.safetensors")
    (tmp_path / "mine.h").write_text("int mine;")

    def export(name):
        return CliRunner().invoke(main, ["export", "m.safetensors", "-o", name])

    assert export("2nd-try.c").exit_code == export("2nd-try.c").exit_code == 0
    assert "int32_t model_2nd_try_predict(const int16_t *inputs);" in (tmp_path / "2nd-try.h").read_text()
    for name, cause in (("mine.c", "is not C that metanet wrote"), ('a"b.c', "only letters"), ("m.cpp", ".onnx or .c")):
        assert cause in export(name).output
        assert not (tmp_path / name).exists()
    assert (tmp_path / "mine.h").read_text() == "int mine;"


def test_onnx_runs_the_same_integer_network(tmp_path, table):
    onnxruntime = pytest.importorskip("onnxruntime")
    model = untrained(table, ["size", "mass"], "integer")
    model.export(tmp_path / "m.onnx")
    feed = dict(zip(["heat", "tail", "kind", "when"], raw_values(model, table).T, strict=True))
    feed["kind"] = table["kind"].fillna("").to_numpy(dtype=object)
    (found,) = onnxruntime.InferenceSession(tmp_path / "m.onnx").run(None, feed)
    np.testing.assert_allclose(found, model.predict(table), rtol=1e-12)


def test_the_tutorials_sketch_compiles_for_an_uno(tools, tmp_path, monkeypatch):
    board = Path("/usr/share/arduino/hardware/arduino/avr")
    if not board.is_dir():
        pytest.skip("needs arduino-core-avr")
    monkeypatch.chdir(tmp_path)
    page = (Path(__file__).parents[2] / "docs" / "chips.md").read_text(encoding="utf-8")
    code = dict(reversed(re.findall(r"^```(\w+)\n(.*?)^```", page, re.S | re.M)))
    exec(code["python"], {})
    for line in code["sh"].splitlines():
        assert CliRunner().invoke(main, line.split()[1:]).exit_code == 0
    assert '#define POT_COLUMN_NAMES {"moisture", "light"}' in (tmp_path / "pot.h").read_text()
    (tmp_path / "plant.cpp").write_text("#include <Arduino.h>\n" + code["cpp"])
    core = board / "cores" / "arduino"
    parts = "main.cpp hooks.c wiring.c wiring_analog.c Print.cpp HardwareSerial.cpp HardwareSerial0.cpp abi.cpp"
    options = "-DF_CPU=16000000L", f"-I{core}", f"-I{board}/variants/standard", "-std=gnu++11", "-fno-exceptions"
    tools.run(*tools.AVR, *options, "plant.cpp", "pot.c", *(core / part for part in parts.split()), folder=tmp_path)
    assert b"pot_predict_raw" in tools.run("avr-nm", "a.out", folder=tmp_path).stdout
