#pragma once

// Detectors' files are mostly compressed by bitshuffle and LZ4. Undoing that on the device spares the host's cores.

#include <thresher/core/stored_batch.hpp>
#include <thresher/core/views.hpp>

#include <cstddef>

namespace thresher::codecs {

/// Enqueues the unpacking of all blocks of `batch`, which lies at `in`, to `out`. The numbers have a `width` of 1, 2, 4
/// or 8 bytes. The table is trusted, but nothing in a block is: a damaged one sets `*damaged` to 1, and is left out.
template <class Exec>
void unpack_blocks(Exec const& exec, StoredBatch const& batch, std::byte const* in, int width, std::byte* out,
                   int* damaged);

}  // namespace thresher::codecs
