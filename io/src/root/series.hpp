#pragma once

// A TTree's branches and an RNTuple's columns are both stored as series of compressed pieces, called baskets or pages.
// These types decode each piece once, on whichever thread needs it first, and drop it after its last use.

#include "root/cursor.hpp"

#include <thresher/events/stored.hpp>

#include <atomic>
#include <map>

namespace thresher::io::root {

/// Holds what a piece decodes to.
struct Decoded {
  Buffer storage{};
  std::byte const* values = nullptr;
  NumberType type{};
  /// A piece of lists says here where each ends, counting from the first value of its cluster.
  std::vector<std::int64_t> ends{};
};

/// Tells a device how to decode a piece. Its place counts from the start of the piece's stored bytes.
struct Undecoded {
  events::StoredEvents::Piece piece;
  /// Only the numbers and the events of this matter, unless the piece has the ends of lists.
  events::StoredEvents::Sizes sizes;
};

/// Says how a series is cut into pieces. Its items are values, or else lists.
struct Pieces {
  struct Piece {
    std::int64_t first_item;
    /// None of its items belongs to an earlier event.
    std::int64_t first_event;
    std::int64_t stored_bytes;
    /// Each basket is a cluster of its own.
    std::size_t cluster;
    /// Its stored bytes lie here in the file, unless this is 0.
    std::int64_t position;
    /// It decodes to about so many.
    std::int64_t expected_bytes;
  };

  /// Returns the piece that has an item.
  std::size_t find(std::int64_t item) const;
  std::int64_t end_of(std::size_t piece) const { return piece + 1 < list.size() ? list[piece + 1].first_item : items; }

  std::string where;
  /// None is empty.
  std::vector<Piece> list{};
  std::int64_t items = 0;
  /// Each event has this many items. It is 0 for the values of an RNTuple's lists.
  std::int64_t items_per_event = 1;
  /// For those, this has the first item of each cluster, and then their total.
  std::vector<std::int64_t> cluster_starts{};
  std::function<Decoded(std::size_t)> decode{};
  /// Takes a piece's stored bytes, and returns nothing if only the host can decode them.
  std::function<std::optional<Undecoded>(std::size_t, ByteSpan)> inspect{};
};

class Reading;

/// Hands the items of one series to its users, each of which takes any item at most once.
class Series {
 public:
  /// Gets `count` items of a piece, from the one at `skipped` on.
  using Use = std::function<void(std::size_t piece, Decoded const&, std::int64_t skipped, std::int64_t count)>;

  Series(Reading& reading, Pieces pieces);

  Pieces const& pieces() const { return pieces_; }
  /// All users must be added before any takes something. One that plans the blocks should never have to wait.
  void add_user(bool plans);
  void take(std::int64_t first, std::int64_t count, Use const& use);
  /// Returns where the first list of a piece starts in its cluster.
  std::int64_t start_of(std::size_t piece);

 private:
  friend class Reading;
  enum class State : std::uint8_t { stored, decoding, done };

  struct Slot {
    std::atomic<State> state = State::stored;
    /// So many items have been asked for by all users together, and so many of those are done with.
    std::atomic<std::int64_t> claimed = 0;
    std::atomic<std::int64_t> taken = 0;
    std::unique_ptr<Decoded> decoded;
    std::exception_ptr fault;
    /// This outlasts the rest.
    std::int64_t last_end = 0;
  };

  bool try_decode(std::size_t piece);
  Slot& await(std::size_t piece);
  bool decode_ahead();

  Reading& reading_;
  Pieces pieces_;
  std::vector<Slot> slots_;
  std::int64_t users_ = 0;
  bool is_planned_with_ = false;
  /// This is the furthest piece that was asked for, or -1 if it is not yet known where reading starts.
  std::atomic<std::int64_t> furthest_ = -1;
};

/// Holds the series that one pass over some events reads. A thread that would wait for a piece decodes another.
class Reading {
 public:
  Reading(std::int64_t begin, std::int64_t end, std::function<Pieces(std::size_t)> pieces_of)
      : begin_(begin), end_(end), pieces_of_(std::move(pieces_of)) {}

  std::int64_t begin() const { return begin_; }
  std::int64_t end() const { return end_; }
  /// Adds a user to the series with this number.
  Series& use(std::size_t number, bool plans);
  /// Decodes the pieces that the planner will need next, so that its one thread does not hold the readers up.
  void help_planner();
  /// Decodes one piece that will soon be needed. Returns false if there is none.
  bool help();

 private:
  std::int64_t begin_;
  std::int64_t end_;
  std::function<Pieces(std::size_t)> pieces_of_;
  std::map<std::size_t, Series> series_;
};

}  // namespace thresher::io::root
