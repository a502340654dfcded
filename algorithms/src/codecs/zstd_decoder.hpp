#pragma once

// This class undoes one frame of zstd (RFC 8878). It declines dictionaries and checksums, which ROOT does not write.

#include "codecs/sequences.hpp"
#include "codecs/zstd_tables.hpp"

namespace thresher::codecs {

/// No block of a frame decodes to more.
inline constexpr int most_zstd_block = 128 << 10;

/// Decodes one frame with a warp.
template <class Warp>
class ZstdDecoder {
 public:
  /// `spare` holds one block's literals, and needs room for the lesser of `bytes` and `most_zstd_block`.
  THRESHER_DECODER ZstdDecoder(Warp const& warp, ZstdTables& tables, std::uint8_t const* in, int size,
                               std::uint8_t* out, int bytes, std::uint8_t* spare)
      : warp_(warp), tables_(tables), in_(in), size_(size), bits_(in, size), out_(out), bytes_(bytes), spare_(spare) {}

  /// Returns false unless the input gives exactly the output's bytes.
  THRESHER_DECODER bool run() {
    if (!read_header()) return false;
    on_first_lane(warp_, [&] { return prepare_tables(); });
    for (bool is_last = false; !is_last;) {
      int const header = take(3);
      is_last = header % 2 != 0;
      int const kind = header / 2 % 4;
      int const size = header / 8;
      int const end = next_ + (kind == 1 ? 1 : size);
      limit_ = bytes_ - done_ < most_block_ ? bytes_ : done_ + most_block_;
      if (end > size_ || size > most_block_ || kind == 3) return false;
      if (kind == 2 ? !decode_block(end) : !append(in_ + next_, end - next_, size)) return false;
      next_ = end;
    }
    return done_ == bytes_ && next_ == size_;
  }

 private:
  /// Reads a number of up to 3 bytes.
  THRESHER_DECODER int take(int count) {
    next_ += count;
    return bits_.at(bits_.start_of(next_ - count), 8 * count);
  }

  THRESHER_DECODER bool read_header() {
    if (take(2) != 0xB528 || take(2) != 0xFD2F) return false;
    int const flags = take(1);
    bool const is_one_segment = (flags & 32) != 0;
    if (flags % 16 != 0 || flags >= 192) return false;
    int const window = is_one_segment ? 0 : take(1);
    if (window >= 20 * 8) return false;
    int const reach = is_one_segment ? bytes_ : (8 + window % 8) << (7 + window / 8);
    most_block_ = reach < most_zstd_block ? reach : most_zstd_block;
    if (flags >= 128) return take(3) == bytes_ && take(1) == 0;
    return flags >= 64 ? take(2) + 256 == bytes_ : !is_one_segment || take(1) == bytes_;
  }

  THRESHER_DECODER bool prepare_tables() const {
    tables_.literals.log = tables_.matches.log = tables_.offsets.log = -1;
    for (int symbol = 0, least = 0; symbol < 36; least += 1 << extra_bits(Field::literals, symbol++))
      tables_.least_literals[symbol] = least;
    for (int symbol = 0, least = 3; symbol < 53; least += 1 << extra_bits(Field::match, symbol++))
      tables_.least_match[symbol] = least;
    return true;
  }

  THRESHER_DECODER bool append(std::uint8_t const* from, int period, int count) {
    if (count > limit_ - done_) return false;
    if (count > 0) copy_share(from, period, out_ + done_, count, warp_.lane, Warp::lanes);
    done_ += count;
    return true;
  }

  THRESHER_DECODER bool decode_block(int end) {
    if (!read_literals(end)) return false;
    int count = take(1);
    if (count >= 128) count = count < 255 ? 256 * (count - 128) + take(1) : take(2) + 0x7F00;
    if (count == 0 ? next_ != end : !read_codes(end) || !decode_sequences(count, end)) return false;
    return append(literals_, literals_left_, literals_left_);
  }

  THRESHER_DECODER bool read_literals(int end) {
    int const start = bits_.start_of(next_);
    int const kind = bits_.at(start, 2);
    int const form = bits_.at(start + 2, 2);
    bool const is_coded = kind >= 2;
    int const width = is_coded ? (form < 2 ? 10 : 6 + 4 * form) : form % 2 == 0 ? 5 : 8 + 4 * form;
    int const count = literals_left_ = bits_.at(start + (width == 5 ? 3 : 4), width);
    next_ += (width * (is_coded ? 2 : 1) + 4) / 8;
    int begin = next_;
    next_ += is_coded ? bits_.at(start + 4 + width, width) : kind == 0 ? count : 1;
    if (next_ >= end || count > limit_ - done_) return false;
    literals_ = kind == 0 ? in_ + begin : spare_;
    warp_.synchronise();  // Some lanes may still be copying the last block's literals.
    if (kind == 1) copy_share(in_ + begin, 1, spare_, count, warp_.lane, Warp::lanes);
    if (kind == 2) {
      begin = on_first_lane(warp_, [&] { return read_huffman(bits_, begin, tables_); });
      has_huffman_ = begin >= 0;
    }
    bool const is_sound = !is_coded || (has_huffman_ && decode_literals(begin, form == 0 ? 1 : 4));
    warp_.synchronise();
    return warp_.ballot(!is_sound) == 0;
  }

  /// A lane takes each of the streams. The sizes of three come before four.
  THRESHER_DECODER bool decode_literals(int start, int streams) const {
    int const share = (literals_left_ + streams - 1) / streams;
    if (literals_left_ < (streams == 1 ? 1 : 6)) return false;
    for (int stream = warp_.lane; stream < streams; stream += Warp::lanes) {
      auto const size_of = [&](int which) { return bits_.at(bits_.start_of(start + 2 * which), 16); };
      int begin = start + 2 * (streams - 1);
      for (int before = 0; before < stream; ++before) begin += size_of(before);
      bool const is_last = stream == streams - 1;
      int const end = is_last ? next_ : begin + size_of(stream);
      if (!decode_stream(begin, end, spare_ + stream * share, is_last ? literals_left_ - stream * share : share))
        return false;
    }
    return true;
  }

  /// The frame's headers lie before any stream, so 64 bits below a sound position can be read.
  THRESHER_DECODER bool decode_stream(int begin, int end, std::uint8_t* to, int count) const {
    constexpr int longest = ZstdTables::longest_code;
    constexpr int at_once = 64 / longest;
    int position = top_of_stream(bits_, begin, end);
    auto const decode = [&](int first, int symbols) {
      std::uint64_t window = std::uint64_t{bits_.at(position - 32)} << 32 | bits_.at(position - 64);
      warp_.prefetch(bits_.word_of(position - 1024));
      for (int i = 0; i < symbols; ++i) {
        int const found = tables_.huffman[window >> (64 - longest)];
        to[first + i] = static_cast<std::uint8_t>(found >> 8);
        window <<= found & 63;
        position -= found & 63;
      }
    };
    int done = 0;
    for (; done + at_once <= count; done += at_once) decode(done, at_once);
    decode(done, count - done);
    return position == bits_.start_of(begin);
  }

  THRESHER_DECODER bool read_codes(int end) {
    int const modes = take(1);
    next_ = on_first_lane(warp_, [&] {
      int start = read_sequence_code(bits_, next_, modes >> 6, tables_.literals, Field::literals, tables_.shares);
      start = read_sequence_code(bits_, start, modes >> 4 & 3, tables_.offsets, Field::offset, tables_.shares);
      return read_sequence_code(bits_, start, modes >> 2 & 3, tables_.matches, Field::match, tables_.shares);
    });
    return modes % 4 == 0 && next_ >= 0 && next_ < end;
  }

  /// Holds the states of the three codes at one sequence, whose bits end at `position`.
  struct States {
    int position;
    FseState literals;
    FseState offset;
    FseState match;
  };

  /// Only the states depend on each other. So the whole warp walks those, and then each lane works out one sequence.
  THRESHER_DECODER bool decode_sequences(int count, int end) {
    int position = top_of_stream(bits_, next_, end);
    auto const first_of = [&](auto const& table) { return table.states[bits_.at(position -= table.log, table.log)]; };
    States now{0, first_of(tables_.literals), first_of(tables_.offsets), first_of(tables_.matches)};
    now.position = position;
    for (; count > 0; count -= Warp::lanes) {
      int const here = count < Warp::lanes ? count : Warp::lanes;
      warp_.prefetch(bits_.word_of(now.position - 1024 - 64 * warp_.lane));
      States own = now;
      for (int lane = 0; lane < here; ++lane) {
        if (lane == warp_.lane) own = now;
        advance(now);
      }
      Sequence sequence = sequence_of(own);
      // The last sequence updates no state, so the stream ends with the bits of its values.
      position = warp_.shuffle(own.position, here - 1);
      if (warp_.lane >= here) sequence = {};
      resolve_offsets(sequence, here);
      if (!place(sequence) || !write_sequences(warp_, sequence, literals_, out_)) return false;
      int const used = warp_.shuffle(sequence.from + sequence.literals, Warp::lanes - 1);
      literals_ += used;
      literals_left_ -= used;
    }
    return position == bits_.start_of(next_);
  }

  THRESHER_DECODER void advance(States& now) const {
    now.position -= FseState{now.literals.word + now.offset.word + now.match.word}.all_bits();
    std::uint32_t bits = bits_.at(now.position);
    auto const follow = [&](FseState& state, auto const& table) {
      int const count = state.bits();
      state = table.states[state.base() + (bits & ((1U << count) - 1))];
      bits >>= count;
    };
    follow(now.offset, tables_.offsets);
    follow(now.match, tables_.matches);
    follow(now.literals, tables_.literals);
  }

  /// Its offset is still as stored: 1 to 3 stand for recent ones, and the others are 3 too large.
  THRESHER_DECODER Sequence sequence_of(States& own) const {
    auto const rest_of = [&](FseState state) {
      int const count = state.all_bits() - state.bits();
      return bits_.at(own.position -= count, count);
    };
    Sequence sequence;
    sequence.offset = (1 << own.offset.symbol()) + rest_of(own.offset);
    sequence.match = tables_.least_match[own.match.symbol()] + rest_of(own.match);
    sequence.literals = tables_.least_literals[own.literals.symbol()] + rest_of(own.literals);
    return sequence;
  }

  /// Replaces the stored offsets of the first `count` lanes by real ones, and keeps the three most recent.
  THRESHER_DECODER void resolve_offsets(Sequence& own, int count) {
    // A recent offset is named here by minus its rank. Without literals the first is not wanted, so the ranks move on,
    // and -3 means the first less one.
    own.offset = own.offset > 3 ? own.offset - 3 : (own.literals == 0 ? 0 : 1) - own.offset;
    std::uint32_t repeats = warp_.ballot(warp_.lane < count && own.offset <= 0);
    for (int lane = 0; lane < count; ++lane) {
      // Of a row of new offsets, only the last three matter.
      int const next = repeats == 0 ? count : warp_.highest_bit(repeats & (0 - repeats));
      if (lane < next - 3) lane = next - 3;
      if (lane == next) repeats &= repeats - 1;
      int const named = warp_.shuffle(own.offset, lane);
      if (named == 0) {
        if (lane == warp_.lane) own.offset = first_;
        continue;
      }
      int const offset = named > 0 ? named : named == -1 ? second_ : named == -2 ? third_ : first_ - 1;
      if (named != -1) third_ = second_;
      second_ = first_;
      first_ = offset;
      if (lane == warp_.lane) own.offset = offset;
    }
  }

  /// Lines the lanes' sequences up. Returns false if they need more literals or room than there is.
  THRESHER_DECODER bool place(Sequence& own) {
    int literals = own.literals;
    int all = own.literals + own.match;
    for (int distance = 1; distance < Warp::lanes; distance *= 2) {
      int const literals_before = warp_.shuffle(literals, warp_.lane - distance);
      int const all_before = warp_.shuffle(all, warp_.lane - distance);
      literals += warp_.lane >= distance ? literals_before : 0;
      all += warp_.lane >= distance ? all_before : 0;
    }
    own.from = literals - own.literals;
    own.to = done_ + all - own.literals - own.match;
    done_ += warp_.shuffle(all, Warp::lanes - 1);
    return warp_.ballot(literals > literals_left_) == 0 && done_ <= limit_;
  }

  Warp warp_;
  ZstdTables& tables_;
  std::uint8_t const* in_;
  int size_;
  Bits bits_;
  std::uint8_t* out_;
  int bytes_;
  std::uint8_t* spare_;
  int most_block_ = 0;
  // These count the bytes that have been read and written, and say where the block's output must end.
  int next_ = 0;
  int done_ = 0;
  int limit_ = 0;
  bool has_huffman_ = false;
  std::uint8_t const* literals_ = nullptr;
  int literals_left_ = 0;
  // These are the most recent offsets.
  int first_ = 1;
  int second_ = 4;
  int third_ = 8;
};

}  // namespace thresher::codecs
