"""Reads DIALS' files by their published conventions, without DIALS and without any code of Friedel's."""

import io
import json
import struct

import numpy as np

COLUMN_TYPES = {
    "bool": ("?", 1),
    "int": ("<i4", 1),
    "int6": ("<i4", 6),
    "std::size_t": ("<u8", 1),
    "double": ("<f8", 1),
    "vec3<double>": ("<f8", 3),
    "cctbx::miller::index<>": ("<i4", 3),
}


def unpack(stream):
    """MessagePack's types with a length of 32 bits."""
    tag, size = struct.unpack(">BI", stream.read(5))
    readers = {
        0xCE: lambda: size,
        0xC6: lambda: stream.read(size),
        0xDB: lambda: stream.read(size).decode(),
        0xDD: lambda: [unpack(stream) for _ in range(size)],
        0xDF: lambda: {unpack(stream): unpack(stream) for _ in range(size)},
    }
    return readers[tag]()


def read_reflections(path):
    stream = io.BytesIO(path.read_bytes())
    kind, version, table = unpack(stream)
    assert (kind, version, stream.read()) == ("dials::af::reflection_table", 1, b"")
    columns = {}
    for name, (type_name, (rows, data)) in table["data"].items():
        assert rows == table["nrows"]
        dtype, width = COLUMN_TYPES[type_name]
        columns[name] = np.frombuffer(data, dtype).reshape((rows, width) if width > 1 else rows)
    return table["identifiers"], columns


def read_experiments(path):
    listed = json.loads(path.read_text("ascii"))
    return [
        {name: listed[name][value] if isinstance(value, int) else value for name, value in entry.items()}
        for entry in listed["experiment"]
    ]


def rotate(vectors, axis, degrees):
    axis, angle = np.asarray(axis), np.radians(np.reshape(degrees, (-1, 1)))
    along = np.outer(vectors @ axis, axis)
    return along + np.cos(angle) * (vectors - along) + np.sin(angle) * np.cross(axis, vectors)


def diffracted_vectors(experiment, hkl, z):
    """s1 of each reflection at a position among the images, from the scan-varying crystal."""
    scan, goniometer = experiment["scan"], experiment["goniometer"]
    z = z - (scan["image_range"][0] - 1)
    points = np.array(experiment["crystal"]["A_at_scan_points"])
    matrices = np.stack([np.interp(z, np.arange(len(points)), element) for element in points.T], 1).reshape(-1, 3, 3)
    vectors = np.einsum("nij,nj->ni", matrices, hkl)
    scanned = scan["oscillation"][0] + z * scan["oscillation"][1]
    for i, axis in enumerate(goniometer.get("axes") or [goniometer["rotation_axis"]]):
        vectors = rotate(vectors, axis, scanned if i == goniometer.get("scan_axis", 0) else goniometer["angles"][i])
    return vectors - np.array(experiment["beam"]["direction"]) / experiment["beam"]["wavelength"]


def positions_on(panel, s1):
    """In mm, and in pixels with dxtbx's parallax."""
    axes = np.array([panel["fast_axis"], panel["slow_axis"]])
    ray = s1 / np.linalg.norm(s1, axis=1, keepdims=True)
    normal = np.cross(*axes)
    cosine = ray @ normal
    mm = (ray * (panel["origin"] @ normal / cosine)[:, None] - panel["origin"]) @ axes.T
    mu, path = panel["mu"], panel["thickness"] / np.abs(cosine)
    depth = 1 / mu - (path + 1 / mu) * np.exp(-mu * path)
    return mm, (mm + depth[:, None] * (ray @ axes.T)) / panel["pixel_size"]
