""".npz, .mat and .mtx files, which the package reads for the plugin."""

import gzip
import json
import zipfile

import neurobatch as nb
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from neurobatch._fmu import pack
from python_host import DECAY, OPTIONS, changed, decayed

W = np.array([[0, 0.5, 0], [0, 0, -2], [1e-3, 0, 0]])
MTX = "%%MatrixMarket matrix coordinate real general\n% a note\n3 3 3\n1 2 0.5\n2 3 -2\n3 1 1e-3\n"
WRITERS = {
    "one.npz": lambda path: np.savez(path, W),
    "packed.npz:w": lambda path: np.savez_compressed(path, w=W, other=W.T, notes=np.array([{}])),
    "sparse.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(W)),
    "one.mat": lambda path: scipy.io.savemat(path, {"w": W, "title": "text"}),
    "old.MAT:w": lambda path: scipy.io.savemat(path, {"w": W, "other": W.T}, format="4"),
    "sparse.mat": lambda path: scipy.io.savemat(path, {"w": scipy.sparse.csc_array(W)}, do_compression=True),
    "struct.mat:sc.in.w": lambda path: scipy.io.savemat(path, {"sc": {"in": {"w": W}, "n": 3}}),
    "text.mat": lambda path: np.savetxt(path, W),
    "sparse.mtx": lambda path: path.write_text(MTX),
    "windows.mtx": lambda path: path.write_text(MTX + "\n", "utf-8-sig", newline="\r\n"),
    "wide.mtx": lambda path: path.write_text(MTX.replace(" ", "\t").strip(), "utf-16"),
    "pasted.mtx": lambda path: path.write_text(MTX.replace(" ", "\xa0"), "utf-8"),
    "dense.mtx": lambda path: scipy.io.mmwrite(path, W),
    "packed.mtx.gz": lambda path: path.write_bytes(gzip.compress(MTX.encode())),
}


def weighted(name):
    file, _, key = name.partition(":")
    w = {"file": file} | ({"key": key} if key else {})
    cell = {"size": 3, "state": {"x": "10^i"}, "receives": ["net"], "equations": ["dx/dt = net"]}
    syn = {"from": "cell", "to": "cell", "parameters": {"w": w}, "equations": ["post.net += w * pre.x"]}
    config = {"version": 1, "dt": 1, "duration": 2, "method": "euler", "precision": "float64"}
    return config | {"populations": {"cell": cell}, "projections": {"syn": syn}, "record": {"x": {"of": "cell.x"}}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", WRITERS)
def test_a_matrix_arrives(name, tmp_path):
    WRITERS[name](tmp_path / name.partition(":")[0])
    with nb.Batch(weighted(name), **OPTIONS) as batch:
        np.testing.assert_array_equal(batch["syn.w"][0], W)


def test_from_a_file_into_a_store_and_an_fmu(tmp_path):
    (tmp_path / "model").mkdir()
    WRITERS["struct.mat:sc.in.w"](tmp_path / "model/w.mat")
    (config := tmp_path / "model/config.json").write_text(json.dumps(weighted("w.mat:sc.in.w")))
    for output in None, "out.zarr":
        result = nb.run(config, output=output, **OPTIONS)
        np.testing.assert_allclose(result["x"][1, 0], [1, 10, 100] @ (np.eye(3) + W))
        assert "w.mat-sc.in.w" in result.attrs["configuration"]
    pack(config, tmp_path / "out.fmu")
    with zipfile.ZipFile("out.fmu") as archive, archive.open("resources/0.npy") as packed:
        np.testing.assert_array_equal(np.load(packed), W)
    with pytest.raises(nb.InvalidError, match="allow_files"):
        nb.plan(weighted("model/w.mat"), allow_files=False, **OPTIONS)
    config.write_text(config.read_text().replace('"dt": 1', '"dt": 1, "dt": 2'))
    with pytest.raises(nb.InvalidError, match="dt"):
        nb.plan(config, **OPTIONS)


def test_a_symmetric_pattern(tmp_path):
    (tmp_path / "w.mtx").write_text("%%MatrixMarket matrix coordinate pattern symmetric\n3 3 2\n2 1\n3 3\n")
    with nb.Batch(weighted("w.mtx"), **OPTIONS) as batch:
        assert batch["syn.w"][0].tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 1]]


def test_rows_are_vectors_and_axes_take_named_vectors():
    scipy.io.savemat("sets.mat", {"cell": {"tau": [2.0, 8], "drive": [[3], [5]]}})
    np.savez("sets.npz", **{"cell.tau": [2.0, 8], "cell.drive": [3, 5], "loss": [0, 1]})
    for axis in {"file": "sets.mat"}, {"file": "sets.npz", "columns": ["cell.drive", 0]}:
        result = nb.run(changed(DECAY, batch=[{"axis": "set", **axis}]), **OPTIONS)
        np.testing.assert_allclose(result["top"][:, 0], decayed(19, np.array([2, 8]), np.array([3, 5])))
    config = changed(DECAY, inputs={"wave": {"file": "sets.mat", "key": "cell.tau"}})
    with pytest.warns(nb.NeurobatchWarning, match="wave"):
        assert nb.plan(config, **OPTIONS)["arrays"]["wave"]["shape"] == [2]


def cut(writer):
    return lambda path: (WRITERS[writer](path), path.write_bytes(path.read_bytes()[:-20]))


def mtx(old, new):
    return lambda path: path.write_text(MTX.replace(old, new))


@pytest.mark.parametrize(
    ("name", "write", "words"),
    [
        ("w.npz", WRITERS["packed.npz:w"], r"several arrays.*'key' from: 'w' \[3, 3\], 'other' \[3, 3\]$"),
        ("w.mat:sc", WRITERS["struct.mat:sc.in.w"], "called 'sc'.*'sc.in.w'.*'sc.n'"),
        ("w.mtx:w", WRITERS["sparse.mtx"], "remove 'key'"),
        ("w.mat:w", lambda path: None, "cannot be opened"),
        ("w.npz", cut("one.npz"), "damaged or cut short"),
        ("w.mat", cut("sparse.mat"), "damaged or cut short"),
        ("w.mtx", mtx("3 1 1e-3\n", ""), "damaged or cut short"),
        ("w.mtx", mtx("0.5", "0,5"), "line 4, '1 2 0,5'"),
        ("w.mtx", mtx("1e-3", "1D-3"), "line 6"),
        ("w.mtx", mtx("-2", "-2 7"), "line 5"),
        ("w.mtx", mtx("real", "integer"), "line 4"),
        ("w.mtx", mtx("1 2 0.5", "0 2 0.5"), "out of bounds"),
        ("w.mtx", mtx("3 3 3", "9000000 9000000 3"), "GiB"),
        ("w.mat", lambda path: path.write_bytes(b"MATLAB 7.3".ljust(124) + b"\0\2IM" + bytes(400)), "-v7"),
        ("w.mat", lambda path: scipy.io.savemat(path, {"w": W * 1j}), "complex"),
        ("w.mat", lambda path: scipy.io.savemat(path, {"w": np.where(W, W, np.nan)}), r"nan at \[0, 0\]"),
        ("w.npz", lambda path: np.savez(path, w=np.array([{}])), "no array of numbers"),
    ],
)
def test_a_bad_file_is_explained(tmp_path, name, write, words):
    write(tmp_path / name.partition(":")[0])
    with pytest.raises(nb.Error, match=f"^/projections/syn/parameters/w/file: '{name[:5]}'.*{words}"):
        nb.plan(weighted(name), **OPTIONS)
