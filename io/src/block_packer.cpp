#include "codecs/filters.hpp"

#include <thresher/io/block_packer.hpp>

#include <algorithm>
#include <array>
#include <stdexcept>

namespace thresher::io {
namespace {

/// Bitshuffle gathers each bit of all the numbers in a row. A single value makes every row all 0 or all 1.
bool shows_two_values(codecs::BitshuffleBlock const& block) {
  if (!block.is_compressed) return false;
  std::array<std::byte, PackedBlock::max_bytes> room;  // NOLINT(cppcoreguidelines-pro-type-member-init)
  auto const rows = std::span(room).first(block.bytes);
  codecs::lz4_block(block.stored, rows);
  return std::ranges::any_of(rows, [](std::byte bits) { return bits != std::byte{0} && bits != std::byte{0xFF}; });
}

bool fits_the_kernel(codecs::BitshuffleBlock const& block) {
  return block.bytes <= PackedBlock::max_bytes && block.stored.size() <= codecs::most_encoded(block.bytes);
}

}  // namespace

std::span<std::byte> BlockPacker::room(std::size_t stored_bytes) const {
  return buffer_.subspan(used_, stored_bytes <= buffer_.size() - used_ ? stored_bytes : 0);
}

bool BlockPacker::add(std::size_t stored_bytes, std::size_t width, std::size_t bytes) try {
  auto const blocks = codecs::bitshuffle_blocks(buffer_.subspan(used_, stored_bytes), width, bytes);
  if (!std::ranges::all_of(blocks, fits_the_kernel) || std::ranges::none_of(blocks, shows_two_values)) return false;
  std::int64_t const end = unpacked_ + static_cast<std::int64_t>(bytes);
  for (codecs::BitshuffleBlock const& block : blocks) {
    blocks_.push_back({block.stored.data() - buffer_.data(), unpacked_, static_cast<std::int32_t>(block.stored.size()),
                       static_cast<std::int32_t>(block.bytes)});
    unpacked_ += blocks_.back().bytes;
  }
  used_ += stored_bytes;
  return unpacked_ == end && table_at() + blocks_.size() * sizeof(PackedBlock) <= buffer_.size();
} catch (std::runtime_error const&) {
  return false;
}

StoredBatch BlockPacker::finish(std::int64_t frames) {
  auto const table = std::as_bytes(std::span(blocks_));
  std::ranges::copy(table, buffer_.subspan(table_at()).begin());
  auto const blocks_at = static_cast<std::int64_t>(table_at());
  return {frames, blocks_at + std::ssize(table), std::ssize(blocks_), blocks_at,
          std::ranges::max(blocks_, {}, &PackedBlock::bytes).bytes};
}

}  // namespace thresher::io
