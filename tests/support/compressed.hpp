#pragma once

// These functions make varied data, and compress and decompress it with the codecs' own libraries.

#include <thresher/events/stored.hpp>

#include <libdeflate.h>
#include <lz4.h>
#include <lz4hc.h>
#include <zstd.h>

#include <random>

namespace thresher::tests {

using Codec = events::StoredEvents::Codec;

/// Joins runs of noise, few symbols, skewed symbols, one byte, counting, and near and far repeats.
inline std::string mixed_runs(std::size_t size, unsigned seed) {
  std::mt19937 engine(seed);
  std::string bytes;
  for (auto const kinds = 1 + engine() % 127; bytes.size() < size;) {
    auto const kind = engine() % 7;
    auto const back = 1 + engine() % (1U << engine() % 18);
    for (auto left = (kinds >> kind & 1) * (1 + engine() % (2U << engine() % (seed % 18 + 1))); left > 0; --left) {
      std::size_t const at = bytes.size();
      bytes += static_cast<char>(kind == 0   ? engine()
                                 : kind == 1 ? engine() % 5
                                 : kind == 2 ? std::countr_zero(engine()) * 8 + engine() % 8
                                 : kind == 3 ? back
                                 : kind == 4 ? at / 4 >> at % 4 * 8
                                 : at < back ? 0
                                             : bytes[at - back] + (kind == 5 && engine() % 16 == 0 ? 1 : 0));
    }
  }
  return bytes.substr(0, size);
}

/// `level` is from 0 to 12.
inline std::string packed_by_library(Codec codec, std::string const& bytes, int level) {
  std::string out(2 * bytes.size() + 100, ' ');
  if (codec == Codec::zlib) {
    std::unique_ptr<libdeflate_compressor, void (*)(libdeflate_compressor*)> const state(
        libdeflate_alloc_compressor(level), libdeflate_free_compressor);
    out.resize(libdeflate_zlib_compress(state.get(), bytes.data(), bytes.size(), out.data(), out.size()));
  } else if (codec == Codec::zstd) {
    out.resize(ZSTD_compress(out.data(), out.size(), bytes.data(), bytes.size(), 2 * level - 3));
  } else {
    out.resize(
        LZ4_compress_HC(bytes.data(), out.data(), static_cast<int>(bytes.size()), static_cast<int>(out.size()), level));
  }
  return out;
}

/// Returns nothing unless the input gives exactly `size` bytes.
inline std::optional<std::string> unpacked_by_library(Codec codec, std::string const& in, std::size_t size) {
  static std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> const state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string out(size, ' ');
  bool const is_sound = codec == Codec::zlib ? libdeflate_zlib_decompress(state.get(), in.data(), in.size(), out.data(),
                                                                          size, nullptr) == LIBDEFLATE_SUCCESS
                        : codec == Codec::zstd ? ZSTD_decompress(out.data(), size, in.data(), in.size()) == size
                                               : LZ4_decompress_safe(in.data(), out.data(), static_cast<int>(in.size()),
                                                                     static_cast<int>(size)) == std::ssize(out);
  return is_sound ? std::optional(out) : std::nullopt;
}

}  // namespace thresher::tests
