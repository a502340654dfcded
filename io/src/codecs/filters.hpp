#pragma once

// HDF5 runs its filters one at a time under its lock, and some plugins trust the lengths in a damaged chunk. So the
// common filters are undone here instead, on any thread and with every length checked.

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace thresher::io::codecs {

inline constexpr int deflate_id = 1;
inline constexpr int shuffle_id = 2;
inline constexpr int fletcher32_id = 3;
inline constexpr int lzf_id = 32000;
inline constexpr int lz4_id = 32004;
inline constexpr int bitshuffle_id = 32008;

/// Describes one step of a dataset's chain of filters.
struct Filter {
  int id = 0;
  std::vector<unsigned> parameters;

  std::string name() const;
  /// Says what to install so that HDF5 can apply it.
  std::string remedy() const;
};

/// Returns true for any chain of shuffle, deflate, LZF, LZ4, bitshuffle and Fletcher32.
bool can_decode(std::span<Filter const> filters);

/// No sound chain of filters makes more than this of `bytes`, at its end or on the way.
constexpr std::size_t most_encoded(std::size_t bytes) { return 2 * bytes + 4096; }

/// Says whether the chain is just that, for numbers of `width` bytes.
bool is_bitshuffle_with_lz4(std::span<Filter const> filters, std::size_t width);

/// Points to one block of a bitshuffled chunk. The last few numbers, if they are fewer than eight, are stored as they
/// are.
struct BitshuffleBlock {
  std::span<std::byte const> stored;
  std::size_t bytes;
  bool is_compressed;
};

// These two throw std::runtime_error if the data is damaged.

/// Lists the blocks of a chunk from bitshuffle with LZ4, which may unpack to at most `room`.
std::vector<BitshuffleBlock> bitshuffle_blocks(std::span<std::byte const> in, std::size_t width, std::size_t room);
/// Fills `out` exactly.
void lz4_block(std::span<std::byte const> in, std::span<std::byte> out);

/// Undoes one filter, and returns how much of `out` that filled. Throws std::runtime_error if the data is damaged, or
/// does not fit.
std::size_t undo(Filter const& filter, std::span<std::byte const> in, std::span<std::byte> out);

/// Undoes those `filters` whose bit in `skipped` is clear. Throws std::runtime_error unless that fills `out` exactly.
void decode(std::span<Filter const> filters, std::uint32_t skipped, std::span<std::byte const> stored,
            std::span<std::byte> out);

}  // namespace thresher::io::codecs
