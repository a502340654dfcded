#pragma once

// A ROOT file's events can go to the device as they are stored, to be decompressed and laid out there. These types tell
// the kernels what a reader has left. This header needs no Kokkos.

#include <thresher/events/schema.hpp>

namespace thresher::events {

/// Says how the pieces that hold some events become a Block. Its tables are trusted, but nothing in a piece is.
struct StoredEvents {
  enum class Codec : std::uint8_t { none, zlib, zstd, lz4 };

  /// Describes the contents of a basket or a page.
  struct Piece {
    /// One warp decodes a piece, so the host is quicker with a larger one.
    static constexpr int max_bytes = 4 << 20;

    Codec codec;
    /// This is its place among the stored bytes.
    std::int64_t from;
    int stored_bytes;
    int bytes;
  };

  /// Says which numbers a piece starts with.
  struct Numbers {
    enum class Layout : std::uint8_t {
      plain,
      split,  // The first bytes of all come first, and so on. A signed number has its sign in the lowest bit.
      bits,   // Each is one bit, lowest first.
    };

    int piece = 0;
    int count = 0;
    NumberType type{};
    Layout layout = Layout::plain;
    /// If this is not 0, each event's values come after so many other bytes.
    int header_bytes = 0;

    bool operator==(Numbers const&) const = default;
  };

  /// Takes a piece's numbers to their place in the block.
  struct Values {
    Numbers numbers;
    NumberType wanted;
    std::size_t to;
    /// Those with headers belong to so many events, whose offsets lie here in the block.
    int events = 0;
    std::size_t offsets = 0;
  };

  /// Says how a piece tells the sizes of some events' lists.
  struct Sizes {
    enum class Kind : std::uint8_t {
      counts,   // The numbers are the sizes.
      ends,     // They are where each list ends, counting from `base`.
      steps,    // The first is such an end, and the others are sizes.
      table,    // They are the values, and a TTree's table of where each entry starts follows them.
      unknown,  // They are the values, and only their total is known.
    };
    /// A header of this size is a std::vector's, and ends with the number of its values.
    static constexpr int vector_header = 10;

    Kind kind;
    Numbers numbers;
    int events;
    /// For a table this is the position of the first entry, and else a number of objects.
    std::int64_t base = 0;
    /// Unless this is -1, the lists up to the piece's last have so many objects.
    std::int64_t end = -1;

    bool operator==(Sizes const&) const = default;
  };

  /// Lists consecutive Sizes that cover all events. The first list of a collection makes its offsets, and the others
  /// must agree with those.
  struct Lists {
    int first;
    int count;
    std::size_t offsets;
    std::int64_t objects;
    bool is_first;
  };

  Block block;
  /// This is what PlannedBlock has under the same name.
  std::int64_t stored_bytes = 0;
  std::vector<Piece> pieces{};
  std::vector<Values> values{};
  std::vector<Sizes> sizes{};
  std::vector<Lists> lists{};
};

/// Stands for some events of one input, which the host can decode, and perhaps the device too.
struct EventStretch {
  /// Reads some pieces as they are stored. Any thread may call `read`, for several loads at once.
  struct Load {
    std::size_t bytes;
    std::function<void(std::span<std::byte>)> read;
  };

  /// Plans one block a call for the host to decode, and returns nothing after the last.
  std::function<std::optional<PlannedBlock>()> next_block;
  /// One after the other, these give the stored bytes. There are none if the device cannot decode the events.
  std::vector<Load> loads{};
  /// Call this once after all loads. It returns nothing if they have met anything that only the host can judge.
  std::function<std::optional<StoredEvents>()> describe{};
  std::int64_t pieces = 0;
  /// The pieces are expected to decode to about so much.
  std::int64_t expected_bytes = 0;
};

}  // namespace thresher::events
