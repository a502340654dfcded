#pragma once

// These functions undo ROOT's compression, and check its checksums.

#include "root/cursor.hpp"

#include <thresher/events/stored.hpp>

namespace thresher::io::root {

/// Decodes a series of blocks of zlib, LZMA, LZ4 or zstd, which must come to exactly `size` bytes.
Buffer decompress(ByteSpan stored, std::int64_t size);

/// Finds what a device needs to decode the `stored` bytes from `start` on, which may be just the `size` bytes
/// themselves. Returns nothing if it cannot.
std::optional<events::StoredEvents::Piece> leave_compressed(ByteSpan stored, std::int64_t start, std::int64_t size);

/// Checks bytes against the XXH3 hash that an RNTuple has for them.
void verify_xxh3(ByteSpan bytes, std::uint64_t expected);

}  // namespace thresher::io::root
