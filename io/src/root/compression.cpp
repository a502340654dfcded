#include "root/compression.hpp"

#include <libdeflate.h>
#include <lz4.h>
#include <lzma.h>
#include <xxhash.h>
#include <zstd.h>

namespace thresher::io::root {
namespace {

// A fuzzer cannot guess hashes, and would never get past them.
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
constexpr bool checks_hashes = false;
#else
constexpr bool checks_hashes = true;
#endif

/// Holds one compressed block, which decodes to less than 16 MiB.
struct CompressedBlock {
  explicit CompressedBlock(Cursor& in) : codec(in.text(3).substr(0, 2)) {
    std::uint64_t sizes = 0;
    std::memcpy(&sizes, in.take(6).data(), 6);
    bytes = in.take(static_cast<std::int64_t>(sizes & 0xFFFFFF));
    size = sizes >> 24;
  }

  std::string_view codec;
  ByteSpan bytes;
  std::size_t size;
};

bool decode_zlib(ByteSpan in, std::span<std::byte> out) {
  thread_local std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> const state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (!state) throw std::bad_alloc();
  return libdeflate_zlib_decompress(state.get(), in.data(), in.size(), out.data(), out.size(), nullptr) ==
         LIBDEFLATE_SUCCESS;
}

bool decode_zstd(ByteSpan in, std::span<std::byte> out) {
  thread_local std::unique_ptr<ZSTD_DCtx, std::size_t (*)(ZSTD_DCtx*)> const state(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!state) throw std::bad_alloc();
  return ZSTD_decompressDCtx(state.get(), out.data(), out.size(), in.data(), in.size()) == out.size();
}

bool decode_xz(ByteSpan in, std::span<std::byte> out) {
  std::uint64_t most_memory = 128 << 20;  // The highest level needs 65 MiB.
  std::size_t read = 0;
  std::size_t written = 0;
  return lzma_stream_buffer_decode(&most_memory, 0, nullptr, reinterpret_cast<std::uint8_t const*>(in.data()), &read,
                                   in.size(), reinterpret_cast<std::uint8_t*>(out.data()), &written,
                                   out.size()) == LZMA_OK &&
         written == out.size();
}

/// Returns what follows the hash of an LZ4 block, or nothing if that does not match.
ByteSpan without_hash(ByteSpan hashed) {
  Cursor in(hashed);
  auto const hash = in.big<std::uint64_t>();
  return !checks_hashes || XXH64(in.rest().data(), in.rest().size(), 0) == hash ? in.rest() : ByteSpan();
}

bool decode_hashed_lz4(ByteSpan hashed, std::span<std::byte> out) {
  ByteSpan const in = without_hash(hashed);
  return !in.empty() &&
         LZ4_decompress_safe(reinterpret_cast<char const*>(in.data()), reinterpret_cast<char*>(out.data()),
                             static_cast<int>(in.size()), static_cast<int>(out.size())) == std::ssize(out);
}

}  // namespace

Buffer decompress(ByteSpan stored, std::int64_t size) {
  // The blocks must vouch for the size before any memory is taken for it.
  std::int64_t total = 0;
  for (Cursor in(stored); total < size;) total += static_cast<std::int64_t>(CompressedBlock(in).size);
  verify(total == size, "the sizes of its compressed blocks do not add up");

  Buffer whole(size);
  Cursor in(stored);
  for (auto out = whole.span(); !out.empty();) {
    CompressedBlock const block(in);
    if (block.codec == "CS") throw Fault("is compressed with ROOT's oldest algorithm, which cannot be read", true);
    auto* const decode = block.codec == "ZL"   ? decode_zlib
                         : block.codec == "ZS" ? decode_zstd
                         : block.codec == "XZ" ? decode_xz
                         : block.codec == "L4" ? decode_hashed_lz4
                                               : nullptr;
    verify(decode != nullptr, "a block names no known compression");
    verify(decode(block.bytes, out.first(block.size)), "a compressed block does not decode, or fails its checksum");
    out = out.subspan(block.size);
  }
  return whole;
}

std::optional<events::StoredEvents::Piece> leave_compressed(ByteSpan stored, std::int64_t start, std::int64_t size) {
  using enum events::StoredEvents::Codec;
  Cursor in(stored);
  in.take(start);
  if (size < 0 || size > events::StoredEvents::Piece::max_bytes) return std::nullopt;
  auto const bytes = static_cast<int>(size);
  if (std::ssize(in.rest()) == size) return {{none, start, bytes, bytes}};
  CompressedBlock const block(in);
  auto const codec = block.codec == "ZL" ? zlib : block.codec == "ZS" ? zstd : block.codec == "L4" ? lz4 : none;
  ByteSpan const own = codec == lz4 ? without_hash(block.bytes) : block.bytes;
  if (codec == none || own.empty() || size == 0 || std::cmp_not_equal(block.size, size)) return std::nullopt;
  return {{codec, own.data() - stored.data(), static_cast<int>(own.size()), bytes}};
}

void verify_xxh3(ByteSpan bytes, std::uint64_t expected) {
  verify(!checks_hashes || XXH3_64bits(bytes.data(), bytes.size()) == expected, "a checksum does not match");
}

}  // namespace thresher::io::root
