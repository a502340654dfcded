#pragma once

// These functions undo ROOT's compression, and check its checksums.

#include "root/cursor.hpp"

namespace thresher::io::root {

/// Decodes a series of blocks of zlib, LZMA, LZ4 or zstd, which must come to exactly `size` bytes.
Buffer decompress(ByteSpan stored, std::int64_t size);

/// Checks bytes against the XXH3 hash that an RNTuple has for them.
void verify_xxh3(ByteSpan bytes, std::uint64_t expected);

}  // namespace thresher::io::root
