"""Windows and wide words on streams, and how the time to compile a video pipeline grows with its picture."""

import time
from collections.abc import Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import hlsflow as hcl
from hlsflow.testing import check_design
from scripts.benchmarks.designs import Case
from scripts.benchmarks.ratios import Ratio, in_new_process

_BYTE = hcl.UInt(8)
_TAPS = np.array([[3, -7, 2], [11, 5, -1], [-4, 9, 6]])


def strided_convolution(size: int = 16) -> Case:
    """3x3, with a stride of 2 and a border of zeros, from one AXI-Stream to another."""

    def convolve(image):
        taps = hcl.const_tensor(_TAPS, "taps", hcl.Int(8))
        r, c = hcl.reduce_axis(0, 3, "r"), hcl.reduce_axis(0, 3, "c")

        def pixel(y, x):
            return hcl.select(hcl.and_(y >= 0, y < size, x >= 0, x < size), image[y, x], 0)

        def output(y, x):
            return hcl.sum(pixel(2 * y + r - 1, 2 * x + c - 1) * taps[r, c], axis=[r, c])

        return hcl.compute((size // 2, size // 2), output, "sums", hcl.Int(16))

    s = hcl.create_schedule(hcl.placeholder((size, size), "image", _BYTE), convolve)
    stage = s[convolve.sums]
    s.reuse_at(s.reuse_at(convolve.image, stage, 0, "lines"), stage, 1, "window")
    stage.pipeline(1, 2)
    s.interface(convolve.image, "axis")
    s.interface(convolve.sums, "axis")
    image = np.random.default_rng(0).integers(0, 256, (size, size))
    return Case(s, [image], [(sliding_window_view(np.pad(image, 1), (3, 3))[::2, ::2] * _TAPS).sum(axis=(2, 3))])


def wide_increment(count: int = 64) -> Case:
    """Adds one to each of the 16 numbers in a word of 512 bits."""

    def increment(words):
        parts = hcl.unpack(words, factor=16, name="parts")
        return hcl.pack(hcl.compute(parts.shape, lambda i: parts[i] + 1, "sums", hcl.UInt(32)), factor=16, name="out")

    s = hcl.create_schedule(hcl.placeholder((count,), "words", hcl.UInt(512)), increment)
    s[increment.parts].unroll(0, 16)
    s[increment.sums].unroll(0, 16)
    s.dataflow()
    s.interface(increment.words, "axis")
    s.interface(increment.out, "axis")
    parts = np.random.default_rng(0).integers(0, 1 << 32, (count, 16), np.uint32)
    before, after = (
        np.array([int.from_bytes(row.astype("<u4").tobytes(), "little") for row in each], object)
        for each in (parts, parts + np.uint32(1))
    )
    return Case(s, [before], [after])


# A title, the design, and the most cycles that it may take.
CYCLE_ROWS = {
    "strided_convolution": ("3x3 convolution of stride 2 and padding 1, on 16x16 pixels", strided_convolution, 405),
    "wide_increment": ("`unpack`, add one and `pack`, on 64 words of 512 bits, unrolled by 16", wide_increment, 90),
}


def sharpening(height: int, width: int) -> hcl.Schedule:
    """Three stages between two AXI-Streams. The first feeds both others, so one FIFO must hold a line."""

    def sharpen(image):
        r, c = hcl.reduce_axis(0, 3, "r"), hcl.reduce_axis(0, 3, "c")
        dark = hcl.compute(image.shape, lambda y, x: 255 - image[y, x], "dark", _BYTE)

        def pixel(y, x):
            return hcl.select(hcl.and_(y >= 0, y < height, x >= 0, x < width), dark[y, x], 0)

        soft = hcl.compute(
            image.shape, lambda y, x: hcl.sum(pixel(y + r - 1, x + c - 1), axis=[r, c]), "soft", hcl.UInt(12)
        )
        return hcl.compute(image.shape, lambda y, x: 10 * dark[y, x] - soft[y, x], "sharp", hcl.Int(16))

    s = hcl.create_schedule(hcl.placeholder((height, width), "image", _BYTE), sharpen)
    stage = s[sharpen.soft]
    s.reuse_at(s.reuse_at(sharpen.dark, stage, 0, "lines"), stage, 1, "window")
    stage.pipeline(1)
    s.dataflow()
    s.interface(sharpen.image, "axis")
    s.interface(sharpen.sharp, "axis")
    return s


def sharpened(height: int, width: int) -> Case:
    image = np.random.default_rng(0).integers(0, 256, (height, width))
    soft = sliding_window_view(np.pad(255 - image, 1), (3, 3)).sum(axis=(2, 3))
    return Case(sharpening(height, width), [image], [10 * (255 - image) - soft])


def picture_growth(turns: int = 3) -> Iterator[Ratio]:
    """CPU time, less the imports and whatever else a process does only once."""
    check_design(*sharpened(90, 160), backends=["cosim"])

    def cost(height: int, width: int) -> float:
        return float(in_new_process(f"from {__name__} import print_cost; print_cost({height}, {width})"))

    small, large = np.min([[cost(90, 160), cost(2160, 3840)] for _ in range(turns)], axis=0)
    yield Ratio("`lower` and `estimate` of three stages at 4K", large, "160x90", small, "s", 2)


def print_cost(height: int, width: int) -> None:
    hcl.estimate(sharpening(72, 128))
    s = sharpening(height, width)
    start = time.process_time()
    hcl.lower(s)
    if hcl.estimate(s).functions[0].cycles < height * width:
        raise AssertionError("the estimate has fewer cycles than the picture has pixels")
    print(time.process_time() - start)
