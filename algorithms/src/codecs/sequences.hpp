#pragma once

// LZ4, deflate and zstd all describe their output as sequences: some literal bytes, and then a match, which repeats
// earlier output. A copy through a GPU's memory takes long however short it is, so each lane copies one sequence.

#include "codecs/decoder.hpp"

namespace thresher::codecs {

/// A lane without a sequence has lengths of 0.
struct Sequence {
  /// This is where its literals go in the output.
  int to = 0;
  /// This is where they come from.
  int from = 0;
  int literals = 0;
  int match = 0;
  /// The match starts so far back.
  int offset = 1;
};

/// Copies `count` bytes with one of `lanes` lanes, starting over after each `period` of them. So a match that overlaps
/// itself reads only what was there before it.
THRESHER_DECODER void copy_share(std::uint8_t const* from, int period, std::uint8_t* to, int count, int lane,
                                 int lanes) {
  constexpr int at_once = 8;  // All their loads start before the first store waits for one.
  int const step = lanes < period ? lanes : lanes % period;
  int source = lane < period ? lane : lane % period;
  for (int first = lane; first < count; first += at_once * lanes) {
    std::uint8_t bytes[at_once] = {};
    for (int k = 0; k < at_once; ++k) {
      if (first + k * lanes < count) bytes[k] = from[source];
      source += source + step < period ? step : step - period;
    }
    for (int k = 0; k < at_once; ++k) {
      if (first + k * lanes < count) to[first + k * lanes] = bytes[k];
    }
  }
}

/// Makes each lane's copy, of which none may read what another writes. The whole warp takes the long ones in turn.
template <class Warp>
THRESHER_DECODER void copy_each(Warp const& warp, std::uint8_t const* source, int from, int period, std::uint8_t* out,
                                int to, int count) {
  constexpr int most_alone = 32;
  if (count > 0 && count <= most_alone) copy_share(source + from, period, out + to, count, 0, 1);
  for (std::uint32_t longer = warp.ballot(count > most_alone); longer != 0;) {
    int const owner = warp.highest_bit(longer);
    longer ^= 1U << owner;
    copy_share(source + warp.shuffle(from, owner), warp.shuffle(period, owner), out + warp.shuffle(to, owner),
               warp.shuffle(count, owner), warp.lane, Warp::lanes);
  }
}

/// Writes the lanes' sequences, which follow each other in the order of the lanes, and must lie within the output.
/// Returns false if a match starts before that.
template <class Warp>
THRESHER_DECODER bool write_sequences(Warp const& warp, Sequence const& own, std::uint8_t const* literals,
                                      std::uint8_t* out) {
  int const start = own.to + own.literals;
  bool is_waiting = own.match > 0;
  if (warp.ballot(is_waiting && (own.offset < 1 || own.offset > start)) != 0) return false;
  copy_each(warp, literals, own.from, own.literals, out, own.to, own.literals);
  int const period = own.offset < own.match ? own.offset : own.match;
  // All is written up to the first match that waits, so each round takes the matches that read no further.
  for (std::uint32_t waiting = warp.ballot(is_waiting); waiting != 0; waiting = warp.ballot(is_waiting)) {
    int const written = warp.shuffle(start, warp.highest_bit(waiting & (0 - waiting)));
    bool const is_ready = is_waiting && start - own.offset + period <= written;
    warp.synchronise();
    copy_each(warp, out, start - own.offset, period, out, start, is_ready ? own.match : 0);
    is_waiting = is_waiting && !is_ready;
  }
  return true;
}

/// Hands the sequences that the whole warp parses to one lane after another, and writes them when each has one.
template <class Warp>
class SequenceQueue {
 public:
  THRESHER_DECODER SequenceQueue(Warp const& warp, std::uint8_t const* literals, std::uint8_t* out)
      : warp_(warp), literals_(literals), out_(out) {}

  // Both return what `write_sequences` does.

  THRESHER_DECODER bool add(Sequence const& sequence) {
    if (warp_.lane == count_) own_ = sequence;
    return ++count_ < Warp::lanes || flush();
  }

  THRESHER_DECODER bool flush() {
    bool const is_sound = write_sequences(warp_, own_, literals_, out_);
    own_ = {};
    count_ = 0;
    return is_sound;
  }

 private:
  Warp warp_;
  std::uint8_t const* literals_;
  std::uint8_t* out_;
  Sequence own_;
  int count_ = 0;
};

}  // namespace thresher::codecs
