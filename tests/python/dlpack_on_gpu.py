"""DLPack on a GPU, with PyTorch and CuPy. It needs no pytest. Usage: python dlpack_on_gpu.py IMAGES

IMAGES is a sweep of uint16. Each check prints one line, and the exit status is the number of failures.
"""

import sys
import tempfile
import traceback
from concurrent.futures import ThreadPoolExecutor
from importlib.util import find_spec

import numpy as np

import friedel

CYCLES = 1_500_000_000  # About a second


class Torch:
    def __init__(self):
        import torch

        self.torch, self.side = torch, torch.cuda.Stream()
        self.from_dlpack, self.synchronize = torch.from_dlpack, torch.cuda.synchronize

    def upload(self, frames):
        return self.torch.from_numpy(frames).cuda()

    def download(self, array):
        return array.cpu().numpy()

    def address(self, array):
        return array.data_ptr()

    def on_side_stream(self):
        return self.torch.cuda.stream(self.side)

    def copy_late(self, target, source, cycles):
        self.torch.cuda._sleep(cycles)
        target.copy_(source)

    def is_busy(self):
        return not self.side.query()


class CuPy:
    def __init__(self):
        import cupy

        self.cupy, self.side = cupy, cupy.cuda.Stream(non_blocking=True)
        self.from_dlpack, self.synchronize = cupy.from_dlpack, cupy.cuda.runtime.deviceSynchronize
        self.upload, self.download = cupy.asarray, cupy.asnumpy
        spin = 'extern "C" __global__ void spin(long long n) { for (n += clock64(); clock64() < n;) {} }'
        self.spin = cupy.RawKernel(spin, "spin")

    def address(self, array):
        return array.data.ptr

    def on_side_stream(self):
        return self.side

    def copy_late(self, target, source, cycles):
        self.spin((1,), (1,), (np.int64(cycles),))
        self.cupy.copyto(target, source)

    def is_busy(self):
        return not self.side.done


class Unordered:
    """A producer that ignores the consumer's stream."""

    def __init__(self, array):
        self.__dlpack_device__ = array.__dlpack_device__
        self.__dlpack__ = lambda **_: array.__dlpack__(stream=-1)


def engines(sweep, device="auto"):
    """Functions from frames to bytes."""
    finder = friedel.SpotFinder(sweep.geometry, device=device)
    integrator = friedel.AzimuthalIntegrator(sweep.geometry, device=device)
    return [lambda x: finder.find(x).tobytes(), lambda x: integrator.integrate(x).intensity.tobytes()]


def the_gpu_gives_the_bytes_of_the_cpu(library, sweep):
    for on_cpu, in_place, uploading in zip(*(engines(sweep, name) for name in ("cpu", "auto", "gpu")), strict=True):
        for dtype in ("uint8", "int8", "uint16", "int16", "uint32", "int32"):
            frames = sweep[:].astype(dtype)
            frames[:, 50:52, 60:62] = min(100_000, np.iinfo(dtype).max)
            array = library.upload(frames)
            assert on_cpu(frames) == in_place(array) == uploading(frames), dtype
            assert on_cpu(frames[1::3]) == in_place(array[1::3]), dtype


def engines_wait_for_a_producer_that_is_still_writing(library, sweep):
    frames = sweep[:].astype(np.int32)
    for engine in engines(sweep):
        truth, blank = library.upload(frames), np.zeros_like(frames)
        # Every kernel runs once, since loading one waits for the whole GPU.
        library.copy_late(library.upload(blank), truth, 1)
        expected, too_early = engine(truth), engine(library.upload(blank))
        assert expected != too_early
        for wrap, outcome in ((Unordered, too_early), (lambda array: array, expected)):
            target = library.upload(blank)
            library.synchronize()
            with library.on_side_stream():
                library.copy_late(target, truth, CYCLES)
                assert library.is_busy(), "the producer had already finished"
                assert engine(wrap(target)) == outcome, f"wrong with {wrap.__name__}"
            library.synchronize()


def frames_go_out_with_no_copy_and_outlive_their_readers(library, sweep):
    lent = sweep.to_gpu(slice(0, 10))
    first, second = library.from_dlpack(lent), library.from_dlpack(lent)
    assert library.address(first) == library.address(second)
    assert engines(sweep)[0](lent) == engines(sweep)[0](sweep[:10])
    target = library.upload(np.zeros_like(sweep[:10]))
    library.copy_late(library.upload(sweep[:10]), first, 1)
    del lent, first, second
    library.synchronize()
    with library.on_side_stream():
        library.copy_late(target, library.from_dlpack(sweep.to_gpu(slice(0, 10))), CYCLES)
    assert library.is_busy(), "letting go of the frames waited for their reader"
    others = [sweep.to_gpu(slice(10, 20)) for _ in range(8)]
    library.synchronize()
    assert (library.download(target) == sweep[:10]).all()
    assert (library.download(library.from_dlpack(others[0])) == sweep[10:20]).all()


def lent_memory_comes_back(library, sweep):
    addresses = set()
    for _ in range(50):
        addresses.add(library.address(library.from_dlpack(sweep.to_gpu())))
        library.synchronize()
    assert len(addresses) < 25, len(addresses)


def one_engine_serves_many_threads(library, sweep):
    arrays = [library.upload(frame) for frame in sweep]
    for engine in engines(sweep):
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(engine, arrays)) == [engine(frame) for frame in sweep]


def wrong_arrays_are_refused(library, sweep):
    array = library.upload(sweep[0].astype(np.int32))
    for device, frames, cause in (
        ("cpu", array, "on a GPU"),
        ("auto", array.T, "strides"),
        ("auto", array / 2, "dtype"),
    ):
        try:
            engines(sweep, device)[0](frames)
            raise AssertionError(f"no error for {cause}")
        except friedel.UsageError as error:
            assert cause in str(error), error


def a_job_gives_the_md5_of_the_cpu(library, sweep):
    with tempfile.TemporaryDirectory() as folder:
        on_cpu, on_gpu = (friedel.process(sweep.name, output=f"{folder}/x", device=name) for name in ("cpu", "gpu"))
        assert on_cpu.report["md5"] == on_gpu.report["md5"] and on_gpu.report["device"] != "cpu"
    spots = friedel.find_spots(sweep, device="gpu")
    found = [friedel.index(sweep.geometry, spots, device=name).hkl for name in ("cpu", "gpu")]
    assert (found[0] == found[1]).all()


CHECKS = [
    the_gpu_gives_the_bytes_of_the_cpu,
    engines_wait_for_a_producer_that_is_still_writing,
    frames_go_out_with_no_copy_and_outlive_their_readers,
    lent_memory_comes_back,
    one_engine_serves_many_threads,
    wrong_arrays_are_refused,
    a_job_gives_the_md5_of_the_cpu,
]


def main():
    sweep = friedel.open(sys.argv[1]).sweeps[0]
    libraries = [kind() for kind in (Torch, CuPy) if find_spec(kind.__name__.lower())]
    failures = 0 if libraries else 1
    for library in libraries:
        for check in CHECKS:
            try:
                check(library, sweep)
                print("passed:", type(library).__name__, check.__name__, flush=True)
            except Exception:
                failures += 1
                print("FAILED:", type(library).__name__, check.__name__, traceback.format_exc(-2), flush=True)
    return failures


if __name__ == "__main__":
    sys.exit(main())
