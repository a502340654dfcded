"""Finds photons in the frames of a charge-integrating pixel detector, as aare does."""

import os
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from . import _core
from ._call import Call, whole
from ._histogram import Flow, Histogram
from ._keywords import as_text
from ._libraries import Array, to_numpy
from ._stage import Name, Names, Report, Stage, host_columns, host_map, run_job

__all__ = [
    "Acquisition",
    "ClusterFinder",
    "Clusters",
    "Components",
    "Eta",
    "Pedestal",
    "Report",
    "Result",
    "StoredClusters",
    "components",
    "eta",
    "read",
    "reduce",
    "run",
    "run_components",
    "run_select",
    "select",
]

# These are all the types that can be lent to C++, which decides how they are searched.
_NUMBERS = tuple(map(np.dtype, ("u2", "u4", "f4", "u1", "u8", "i1", "i2", "i4", "i8", "f2", "f8")))
_SUMS = ("origin", "sum", "squares", "held_mean", "held_variance")


class Clusters(NamedTuple):
    """Clusters come in frame order, and then row by row, as arrays of the frames' kind."""

    offsets: Array
    """Frame f has the clusters from `offsets[f]` to `offsets[f + 1] - 1`."""
    x: Array
    """This is the centre's column."""
    y: Array
    """This is the centre's row."""
    data: Array
    """This is [cluster, row, column], and holds the samples less the pedestal, over any gain."""


class StoredClusters(NamedTuple):
    """Holds the clusters of a file as `Clusters` does, and each frame's number."""

    offsets: NDArray[np.int64]
    x: NDArray[np.uint16]
    y: NDArray[np.uint16]
    data: NDArray[Any]
    frame_number: NDArray[np.int64]


class Eta(NamedTuple):
    """Says for each cluster how its charge is shared, as arrays of the payloads' kind."""

    x: Array
    y: Array
    corner: Array
    """This is the place of the brightest 2x2 block, from 0 to 3 in row order. It is 0 for the 3x3 kinds."""
    energy: Array


class Components(NamedTuple):
    """Clusters of any shape come in frame order, and then by their first pixel, as arrays of the frames' kind."""

    offsets: Array
    x: Array
    """This is the highest pixel's column."""
    y: Array
    """This is the highest pixel's row."""
    size: Array
    """This counts the pixels."""
    energy: Array
    """This is their sum."""
    peak: Array
    """This is the highest pixel's value."""


@dataclass(frozen=True)
class Pedestal:
    """Holds all that a finder needs to go on from where another stopped. It can be pickled."""

    mean: NDArray[np.float64]
    noise: NDArray[np.float64]
    _counters: tuple[int, int, int]
    _sums: dict[str, NDArray[np.float64]]


@dataclass(frozen=True)
class Acquisition:
    """Says what became of one input of `run`. The output has the same counts as attributes."""

    source: str
    frames_searched: int
    frames_unwritten: int
    """These frames were skipped because they were never written, or are all 0."""
    frames_incomplete: int
    """These frames were skipped because they lost packets."""
    clusters: int
    stuck_pixels: int
    spectrum: Histogram
    frames_missed: int = 0
    """These frames of a stream never came."""


@dataclass(frozen=True)
class Result:
    """Holds what the command's summary shows. The clusters themselves are in the file `output`."""

    output: Path
    acquisitions: list[Acquisition]
    """There is one for each input."""
    notices: list[str]
    backend: str
    seconds: float
    """This is the time from opening the inputs to naming the output, less any verification."""
    bytes_read: int
    """This counts the frames and the darks."""
    verified: bool
    timings: dict[str, float]
    """With `timings=True`, this has the seconds of each stage and kernel."""


def _histogram_of(spectrum: _core.Spectrum) -> Histogram:
    return Histogram([spectrum.edges], spectrum.counts, Flow(spectrum.underflow, spectrum.overflow))


def run(inputs: Names, *, dark: Name | None = None, output: Name, **options: Any) -> Result:
    """Runs `thresher clusters`, from files to a file. If it fails or is interrupted, it leaves no output.

    Args:
        inputs: One acquisition or several: HDF5 as FILE or FILE:/path, slsDetector masters, or one stream.
        dark: Frames without photons. Give `pedestal=` instead to go on from an earlier output.
        output: HDF5, or aare's format if the name ends in .clust.
        options: Any other option of the command, with underscores for hyphens, as in `pedestal_frames=500`,
            `roi=(0, 200, 0, 100)`, `payload="none"` or `overwrite=True`. One that is None counts as not given.
    """
    keywords = as_text({"inputs": inputs, "dark": dark, "output": output, **options})
    fields = _core.run_clusters(keywords)
    fields["notices"] = [*map(os.fsdecode, fields["notices"])]
    fields["acquisitions"] = [
        Acquisition(os.fsdecode(name), **own | {"spectrum": _histogram_of(own["spectrum"])})
        for name, own in zip(keywords["inputs"], fields["acquisitions"], strict=True)
    ]
    return Result(Path(os.fsdecode(output)), **fields)


def run_select(inputs: Names, *, output: Name, **options: Any) -> Report:
    """Runs `thresher select`. It takes any option of the command, as in `energy=(900, 1500)` or `reduce=2`."""
    return run_job("select", inputs, output, options)


def run_components(inputs: Names, *, output: Name, **options: Any) -> Report:
    """Runs `thresher components`. It takes any option of the command, as in `dark="dark.h5"` or `join_sigma=2`."""
    return run_job("components", inputs, output, options)


def read(inputs: Names, **options: Any) -> StoredClusters:
    """Reads the clusters of HDF5 outputs or `.clust` files into NumPy's arrays, one file after the other.

    It takes the options of `thresher select`, such as `size=5, payload="float32"` for a `.clust` file, which does not
    record them, and the cuts `energy=`, `region=` and `noise=`.
    """
    columns = host_columns(_core.read_clusters(as_text({"inputs": inputs, **options})))
    return StoredClusters(offsets=np.cumsum(np.insert(columns.pop("sizes"), 0, 0)), **columns)


def select(
    clusters: Any,
    *,
    energy: tuple[float, float] | None = None,
    region: tuple[int, int, int, int] | None = None,
    noise: Array = None,
    noise_factor: float = 1,
) -> Clusters:
    """Returns the clusters that pass each cut that is given. Clusters on a GPU stay there.

    Args:
        clusters: Anything with `offsets`, `x`, `y` and `data`.
        energy: The sum of the payload must be at least the first value, and below the second.
        region: X0, X1, Y0 and Y1. The centre must lie in columns X0 to X1 - 1 of rows Y0 to Y1 - 1.
        noise, noise_factor: With n their product at the centre, the centre must be above n, the brightest 2x2 block
            around it above 2 n, and the sum above 3 n.
    """
    cuts = energy, region, host_map(noise, "noise"), float(noise_factor), 0
    stage = Stage(_core.Stage.selector, *cuts, like=clusters.data)
    return Clusters(**stage.take(data=clusters.data, offsets=clusters.offsets, x=clusters.x, y=clusters.y))


def reduce(data: Array, size: int) -> Array:
    """Cuts payloads [cluster, K, K] down to their 3x3 centre, or to the brightest 2x2 block around the centre."""
    stage = Stage(_core.Stage.selector, None, None, np.empty(0), 1.0, whole(size, "size"), like=data)
    return stage.take(data=data)["data"]


def eta(data: Array, kind: str = "eta2") -> Eta:
    """Says how the charge of payloads [cluster, K, K] is shared. `kind` is eta2, full_eta2, eta3 or cross_eta3."""
    return Eta(**Stage(_core.Stage.eta, kind, like=data).take(data=data))


def components(frames: Array, noise: Array, seed_sigma: float = 5, join_sigma: float = 3) -> Components:
    """Finds the clusters of any shape in float32 frames [frame, row, column], as `frames.Corrector` gives them.

    Pixels above `join_sigma` times their `noise` that touch form a component, which is a cluster if one is above
    `seed_sigma` times its own. `noise` is [row, column], in the units of the frames.
    """
    noises = host_map(noise, "noise")
    stage = Stage(_core.Stage.components, *noises.shape, noises, float(seed_sigma), float(join_sigma), like=frames)
    return Components(**stage.take(("f4",), frames=frames))


class ClusterFinder:
    """Tracks each pixel's pedestal through stacks of frames, and gives the clusters in them.

    Frames are [frame, row, column], or one [row, column], of any integers or reals. They are converted as the command
    converts files, and a receiver's padding and samples that are not finite take no part in the same way. Frames on a
    GPU stay there.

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

    Attributes:
        notices: What the command would have noted about the frames so far, such as the rounding of float64.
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
        if np.dtype(state).name not in ("float64", "float32"):
            raise ValueError(f"state is {state}, but must be float64 or float32")
        options = _core.ClusterOptions()
        options.rows, options.cols = self._shape
        options.size, options.sigma, options.fixed_noise = self._size, float(sigma), bool(fixed_noise)
        options.pedestal_frames = whole(pedestal_frames, "pedestal_frames")
        options.pedestal_interval = whole(pedestal_interval, "pedestal_interval")
        if np.dtype(state) == np.float32:
            options.use_float32()
        if mask is not None:
            options.mask = host_map(to_numpy(mask) != 0, "mask", self._shape, np.uint8)
        if gain is not None:
            options.gain = host_map(gain, "gain", self._shape, np.float64)
        if gain_stages is not None:
            options.set_gain_stages(*(host_map(each, "a gain stage", (3, *shape), np.float64) for each in gain_stages))
        if pixel_map is not None:
            options.pixel_map = host_map(pixel_map, "pixel_map", self._shape, np.int64)
        options.set_spectrum(whole(bins, "bins"), range)
        self.notices: set[str] = set()
        self._host = Call()
        self._finder = _core.Finder.make(self._host.where, options, self._dtype.name)
        self._lock = threading.Lock()

    def _stack(self, frames: Array) -> tuple[Call, Array]:
        call = Call(frames, self._host.backend)
        stack = call.adopt(frames, "the stack of frames", _NUMBERS)
        if stack.ndim not in (2, 3):
            raise ValueError(f"the frames have the shape {tuple(stack.shape)}, but must be [frame, row, column]")
        return call, stack if stack.ndim == 3 else stack[None]

    def _device_batches(self, call: Call, stack: Array) -> Iterator[tuple[_core.Array, int]]:
        """Lends each part of a stack on the GPU, with the number of frames before it."""
        step = self._finder.device_batch
        for first in range(0, max(len(stack), 1), step):
            yield call.library.lend(stack if len(stack) <= step else stack[first : first + step]), first

    def add_darks(self, darks: Array) -> None:
        """The first `pedestal_frames` make the pedestal. Later ones count as frames without photons.

        A dark that never arrived is left out: one with every bit set, or one that is all 0 among darks that are not.
        """
        call, stack = self._stack(darks)
        with self._lock:
            if call.on_gpu:
                for batch, first in self._device_batches(call, stack):
                    self.notices.update(self._finder.add_device_darks(call.where, batch, first))
            else:
                self.notices.update(self._finder.add_darks(self._host.where, call.library.lend(stack)))

    def find(self, frames: Array) -> Clusters:
        """Searches the next frames. If that fails or is interrupted, the pedestal has taken some of them."""
        call, stack = self._stack(frames)
        with self._lock:
            return self._find_on_device(call, stack) if call.on_gpu else self._find_on_host(call, stack)

    def _find_on_host(self, call: Call, stack: Array) -> Clusters:
        (offsets, x, y, data), notices = self._finder.find(self._host.where, call.library.lend(stack))
        self.notices.update(notices)
        data = data.view(self._dtype).reshape(-1, self._size, self._size)
        return Clusters(*map(call.library.array, (offsets.view(np.int64), x.view(np.uint16), y.view(np.uint16), data)))

    def _find_on_device(self, call: Call, stack: Array) -> Clusters:
        """The array library makes room for the results, since its pool is far quicker than the driver."""
        library, before, pieces = call.library, 0, []
        offsets = library.empty((len(stack) + 1,), np.int64)
        for batch, first in self._device_batches(call, stack):
            count, notices = self._finder.search_on_device(call.where, batch, first)
            self.notices.update(notices)
            x, y = library.empty((count,), np.uint16), library.empty((count,), np.uint16)
            piece = (x, y, library.empty((count, self._size, self._size), self._dtype))
            addresses = [library.address(offsets) + 8 * first, *map(library.address, piece)]
            self._finder.copy_found(call.where, before, addresses)
            pieces.append(piece)
            before += count
        joined = pieces[0] if len(pieces) == 1 else [library.concatenate(list(p)) for p in zip(*pieces, strict=True)]
        return Clusters(offsets, *joined)

    def pedestal(self) -> Pedestal:
        """Returns the pedestal as it is now. Its `mean` and `noise` are NaN for a pixel without one."""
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
        """Returns the histogram of the sums of all clusters so far."""
        return _histogram_of(self._finder.spectrum(self._host.where))

    def hit_map(self) -> NDArray[np.int64]:
        """Counts the clusters so far that are centred on each pixel."""
        return self._finder.hit_map(self._host.where).reshape(self._shape)

    def frames_since_quiet(self) -> NDArray[np.int64]:
        """Counts each pixel's frames since its pedestal last took a sample. It grows for one that is stuck."""
        return self._finder.frames_since_quiet(self._host.where).reshape(self._shape)
