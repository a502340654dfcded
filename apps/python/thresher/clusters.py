"""Finds photons in the frames of a charge-integrating pixel detector, as aare does."""

import threading
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._call import Call, whole
from ._histogram import Flow, Histogram
from ._libraries import Array, to_numpy

__all__ = ["ClusterFinder", "Clusters", "Pedestal"]

_SAMPLES = tuple(map(np.dtype, ("uint16", "uint32", "float32")))
_SUMS = ("origin", "sum", "squares", "held_mean", "held_variance")


class Clusters(NamedTuple):
    """In frame order, and then row by row, as arrays of the frames' kind."""

    offsets: Array
    """Frame f has the clusters from `offsets[f]` to `offsets[f + 1] - 1`."""
    x: Array
    """The centre's column."""
    y: Array
    """The centre's row."""
    data: Array
    """[cluster, row, column]: the samples less the pedestal, over any gain."""


@dataclass(frozen=True)
class Pedestal:
    """All that a finder needs to go on from where another stopped. It can be pickled."""

    mean: NDArray[np.float64]
    noise: NDArray[np.float64]
    _counters: tuple[int, int, int]
    _sums: dict[str, NDArray[np.float64]]


def _map(value: Any, name: str, shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    array = to_numpy(value)
    if array.shape != shape:
        raise ValueError(f"{name} has the shape {array.shape}, but must have {shape}")
    return array.astype(dtype, order="C", casting="same_kind")


class ClusterFinder:
    """Tracks each pixel's pedestal through stacks of frames, and gives the clusters in them.

    Frames are [frame, row, column], or one [row, column], of uint16, uint32 or float32, or of a type that fits one.
    Samples that are not finite take no part, and neither does a receiver's padding: eight or more samples side by
    side with every bit set.

    Args:
        shape: The rows and columns of a frame.
        size: The side of a cluster, from 3 to 9.
        sigma: The threshold, in units of a pixel's noise.
        pedestal_frames: The darks that make the pedestal, and the length of its memory afterwards.
        pedestal_interval: The mean and noise are refreshed before every this many frames.
        fixed_noise: Keeps the noise as it was after the darks, as newer releases of aare do.
        state: The precision of the pedestal and the decisions.
        dtype: Of the clusters' data: int32, int16 or float32.
        mask: True for each pixel to leave out.
        gain: Each pixel's ADU per keV.
        gain_stages: Instead of `gain`, JUNGFRAU's pedestals and gains, each [3, rows, columns].
        pixel_map: For each pixel, its place in a stored frame.
        bins, range: Of the spectrum. The range is by default 0 to 10000, or to 100 with a gain.
    """

    def __init__(
        self,
        shape: tuple[int, int],
        size: int = 3,
        sigma: float = 5,
        *,
        pedestal_frames: int = 1000,
        pedestal_interval: int = 1,
        fixed_noise: bool = False,
        state: Literal["float64", "float32"] = "float64",
        dtype: DTypeLike = "int32",
        mask: Array = None,
        gain: Array = None,
        gain_stages: tuple[Array, Array] | None = None,
        pixel_map: Array = None,
        bins: int = 1000,
        range: tuple[float, float] | None = None,
    ) -> None:
        self._shape, self._size = tuple(whole(side, "shape") for side in shape), whole(size, "size")
        self._dtype = np.dtype(dtype).newbyteorder("=")
        if self._dtype.name not in _core.Payload.__members__:
            raise ValueError(f"dtype is {self._dtype}, but must be int32, int16 or float32")
        if np.dtype(state).name not in ("float64", "float32"):
            raise ValueError(f"state is {state}, but must be float64 or float32")
        options = _core.ClusterOptions()
        options.rows, options.cols = self._shape
        options.size, options.sigma, options.fixed_noise = self._size, float(sigma), bool(fixed_noise)
        options.pedestal_frames = whole(pedestal_frames, "pedestal_frames")
        options.pedestal_interval = whole(pedestal_interval, "pedestal_interval")
        low, high = (0, 10000 if gain is None and gain_stages is None else 100) if range is None else range
        options.set_spectrum(whole(bins, "bins"), low, high)
        if np.dtype(state) == np.float32:
            options.use_float32()
        if mask is not None:
            options.mask = _map(to_numpy(mask) != 0, "mask", self._shape, np.uint8)
        if gain is not None:
            options.gain = _map(gain, "gain", self._shape, np.float64)
        if gain_stages is not None:
            options.set_gain_stages(*(_map(each, "a gain stage", (3, *shape), np.float64) for each in gain_stages))
        if pixel_map is not None:
            options.pixel_map = _map(pixel_map, "pixel_map", self._shape, np.int64)
        self._host = Call()
        self._finder = _core.Finder.make(self._host.where, options, _core.Payload[self._dtype.name])
        self._lock = threading.Lock()

    def _stack(self, frames: Array) -> tuple[Call, Array]:
        call = Call(frames, self._host.backend)
        stack = call.adopt(frames, "the stack of frames", _SAMPLES)
        if stack.ndim not in (2, 3):
            raise ValueError(f"the frames have the shape {tuple(stack.shape)}, but must be [frame, row, column]")
        return call, stack if stack.ndim == 3 else stack[None]

    def _is_direct(self, call: Call, stack: Array) -> bool:
        """Starting the pipeline's threads would take longer than a few frames do."""
        return call.on_gpu or (not call.is_staged and len(stack) <= self._finder.batch_frames)

    def add_darks(self, darks: Array) -> None:
        """The first `pedestal_frames` make the pedestal. Later ones count as frames without photons.

        A dark that never arrived is left out: one with every bit set, or one that is all 0 among darks that are not.
        """
        call, stack = self._stack(darks)
        with self._lock:
            if self._is_direct(call, stack):
                self._finder.add_darks(call.where, call.library.lend(stack))
            else:
                self._finder.stream(call.where, call.library.lend(stack), True)

    def find(self, frames: Array) -> Clusters:
        """Searches the next frames. If that fails or is interrupted, the pedestal has taken some of them."""
        call, stack = self._stack(frames)
        with self._lock:
            return (self._find_directly if self._is_direct(call, stack) else self._find_in_pipeline)(call, stack)

    def _find_in_pipeline(self, call: Call, stack: Array) -> Clusters:
        offsets, x, y, data = self._finder.stream(call.where, call.library.lend(stack), False)
        data = data.view(self._dtype).reshape(-1, self._size, self._size)
        return Clusters(*map(call.library.array, (offsets.view(np.int64), x.view(np.uint16), y.view(np.uint16), data)))

    def _find_directly(self, call: Call, stack: Array) -> Clusters:
        frames, step, library = len(stack), self._finder.batch_frames, call.library
        offsets, before, pieces = library.empty((frames + 1,), np.int64), 0, []
        for first in range(0, max(frames, 1), step):
            batch = stack if frames <= step else stack[first : first + step]
            count = self._finder.search(call.where, library.lend(batch))
            x, y = library.empty((count,), np.uint16), library.empty((count,), np.uint16)
            piece = (x, y, library.empty((count, self._size, self._size), self._dtype))
            self._finder.fetch(call.where, before, (library.address(offsets) + 8 * first, *map(library.address, piece)))
            pieces.append(piece)
            before += count
        joined = pieces[0] if len(pieces) == 1 else [library.concatenate(list(p)) for p in zip(*pieces, strict=True)]
        return Clusters(offsets, *joined)

    def pedestal(self) -> Pedestal:
        """As it is now. Its `mean` and `noise` are NaN for a pixel without one."""
        with self._lock:
            saved = self._finder.pedestal(self._host.where)
        mean, noise = (values.reshape(self._shape) for values in (saved.mean(), saved.noise()))
        sums = {name: getattr(saved, name) for name in _SUMS}
        return Pedestal(mean, noise, (saved.frames, saved.interval, saved.place), sums)

    def restore(self, pedestal: Pedestal) -> None:
        """Takes the place of the darks."""
        rows, cols = pedestal.mean.shape
        saved = _core.Pedestal(rows, cols, *pedestal._counters)
        for name in _SUMS:
            setattr(saved, name, pedestal._sums[name])
        with self._lock:
            self._finder.restore(self._host.where, saved)

    def spectrum(self) -> Histogram:
        """Of the sums of all clusters so far."""
        spectrum = self._finder.spectrum(self._host.where)
        return Histogram([spectrum.edges], spectrum.counts, Flow(spectrum.underflow, spectrum.overflow))

    def hit_map(self) -> NDArray[np.int64]:
        """The clusters so far that are centred on each pixel."""
        return self._finder.hit_map(self._host.where).reshape(self._shape)

    def frames_since_quiet(self) -> NDArray[np.int64]:
        """For each pixel, the frames since its pedestal last took a sample. It grows for one that is stuck."""
        return self._finder.frames_since_quiet(self._host.where).reshape(self._shape)
