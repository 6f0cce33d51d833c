import functools
import hashlib
import http.server
import subprocess
import sys
import threading

import numpy as np
import pytest
from sklearn.datasets import load_iris, load_wine

import metanet
import metanet_datasets
from metanet_datasets import downloads
from metanet_papers import cuckoo


def test_every_listed_file_has_a_name():
    files = [line.split()[0] for line in downloads.SOURCES.read_text().splitlines()]
    proben1 = {file.removeprefix("proben1/").removesuffix(".dt") for file in files if file.endswith(".dt")}
    assert len(proben1) == 45
    assert set(metanet.datasets()) >= proben1 | {"digits", "glass", "ionosphere", "iris", "wine"}


def test_listing_and_iris_import_nothing_slow():
    code = (
        "import sys, metanet, metanet_datasets; assert not {'pandas', 'pooch', 'numba'} & set(sys.modules);"
        "metanet.load_dataset('iris'); assert not {'sklearn', 'pooch', 'numba'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("name", "load"), [("iris", load_iris), ("wine", load_wine)])
def test_the_offline_sets_are_scikit_learns(name, load):
    x, y = metanet_datasets.raw_table(name)
    assert np.array_equal(x, load().data)
    assert np.array_equal(np.unique(y, return_inverse=True)[1], load().target)
    data = metanet.load_dataset(name, seed=1)
    assert (data.name, data.rows, data.inputs, data.outputs) == (name, *x.shape, 3)
    assert "UCI" in data.credit
    assert data.fingerprint() != metanet.load_dataset(name).fingerprint()


@pytest.mark.parametrize(
    ("name", "inputs", "outputs", "sizes"),
    [
        ("thyroid1", 21, 3, [3600, 1800, 1800]),
        ("heart2", 35, 2, [460, 230, 230]),
        ("horse3", 58, 3, [182, 91, 91]),
        ("soybean1", 82, 19, [342, 171, 170]),
        ("gene1", 120, 3, [1588, 794, 793]),
    ],
)
def test_proben1_sets_keep_their_splits_and_values(shared_data, name, inputs, outputs, sizes):
    data, rows = metanet.load_dataset(name), np.loadtxt(shared_data / f"proben1/{name}.dt", skiprows=7)
    splits = (data.train, data.validation, data.test)
    assert (data.inputs, data.outputs, list(map(len, splits))) == (inputs, outputs, sizes)
    expected = (rows[:, :inputs] > 0 if name == "gene1" else rows[:, :inputs]).astype(np.float32)
    assert np.array_equal(np.vstack([split.x for split in splits]), expected)
    assert np.array_equal(data.encoding.encode(rows[:, :inputs]), expected)
    assert np.array_equal(np.concatenate([split.y for split in splits]), rows[:, inputs:].argmax(axis=1))
    assert "Prechelt" in data.credit
    assert ("Detrano" in data.credit) == (name == "heart2")


def test_digits(shared_data):
    data, rows = metanet.load_dataset("digits"), np.loadtxt(shared_data / "uci/optdigits.tra", delimiter=",")
    assert (len(data.train), len(data.validation), len(data.test)) == (3058, 765, 1797)
    assert np.array_equal(data.validation.x, rows[3058:, :64] / 16)
    assert np.array_equal(data.encoding.encode(rows[:3058, :64]), data.train.x)


def test_glass_comes_without_its_id(shared_data):
    file = np.loadtxt(shared_data / "uci/glass.data", delimiter=",")
    np.testing.assert_allclose(metanet_datasets.raw_table("glass")[0], file[:, 1:-1])
    np.testing.assert_allclose(cuckoo.whole_table("glass").train.x, file[:, :-1], rtol=1e-6)
    assert all(metanet.load_dataset("glass", seed=seed).inputs == 9 for seed in range(10))


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A file on a server of our own, which is the only source listed."""
    file = tmp_path / "toy.data"
    file.write_text("1,2,3\n")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}/toy.data"
        (tmp_path / "sources.txt").write_text(f"uci/toy.data {hashlib.sha256(file.read_bytes()).hexdigest()} {url}\n")
        monkeypatch.setattr(downloads, "SOURCES", tmp_path / "sources.txt")
        monkeypatch.setenv("METANET_DATA", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_file_is_downloaded_once_and_again_if_damaged(served, tmp_path):
    path = downloads.fetch("uci/toy.data")
    assert path == tmp_path / "cache/uci/toy.data"
    path.write_text("damaged")
    assert downloads.fetch("uci/toy.data").read_text() == "1,2,3\n"
    served.unlink()
    assert downloads.fetch("uci/toy.data") == path


def test_a_wrong_download_is_not_kept(served, tmp_path):
    served.write_text("something else")
    with pytest.raises(metanet.MetanetError, match="wrong checksum"):
        downloads.fetch("uci/toy.data")
    assert not (tmp_path / "cache/uci/toy.data").exists()


def test_a_failed_download_says_which_file_to_put_where(served):
    served.unlink()
    with pytest.raises(metanet.MetanetError, match=r"Get http://127.*toy.data and save it as .*cache.uci.toy.data"):
        downloads.fetch("uci/toy.data")
