#pragma once

// These types undo deflate (RFC 1951) within zlib's header and checksum (RFC 1950).

#include "codecs/sequences.hpp"

namespace thresher::codecs {

/// Decodes one of deflate's Huffman codes. A table has the codes of up to `Quick` bits, and the others are counted out.
template <int Symbols, int Quick>
class PrefixCode {
 public:
  static constexpr int longest = 15;

  /// Takes the length of each symbol's code, or 0 for none. Returns false unless they fill the code exactly, or
  /// there is at most a single one, of one bit.
  THRESHER_DECODER bool build(std::uint8_t const* lengths, int symbols) {
    for (auto& count : counts_) count = 0;
    for (int symbol = 0; symbol < symbols; ++symbol) ++counts_[lengths[symbol]];
    int free = 1;
    for (int length = 1, before = 0; length <= longest; before += counts_[length++]) {
      free = 2 * free - counts_[length];
      if (free < 0) return false;
      places_[length] = static_cast<std::uint16_t>(before);
    }
    for (int symbol = 0; symbol < symbols; ++symbol) {
      if (lengths[symbol] > 0) sorted_[places_[lengths[symbol]]++] = static_cast<std::uint16_t>(symbol);
    }
    return free == 0 || (counts_[1] <= 1 && counts_[0] + counts_[1] == symbols);
  }

  /// The whole warp calls this after `build`.
  template <class Warp>
  THRESHER_DECODER void fill_table(Warp const& warp) {
    for (int bits = warp.lane; bits < 1 << Quick; bits += Warp::lanes)
      table_[bits] = static_cast<std::uint16_t>(count_out(bits, Quick));
    warp.synchronise();
  }

  /// Returns 16 times the symbol that `bits` start with, plus its length. That is 0 if they start with none.
  THRESHER_DECODER int find(std::uint32_t bits) const {
    int const found = table_[bits % (1 << Quick)];
    return found != 0 ? found : count_out(bits, longest);
  }

 private:
  /// The codes of each length are consecutive numbers, and follow the shorter ones.
  THRESHER_DECODER int count_out(std::uint32_t bits, int most) const {
    for (int length = 1, rank = 0, before = 0; length <= most; ++length, bits >>= 1) {
      rank = 2 * rank + static_cast<int>(bits & 1);
      if (rank < counts_[length]) return 16 * sorted_[before + rank] + length;
      rank -= counts_[length];
      before += counts_[length];
    }
    return 0;
  }

  std::uint16_t table_[1 << Quick];
  std::uint16_t sorted_[Symbols];
  std::uint16_t counts_[longest + 1];
  std::uint16_t places_[longest + 1];
};

/// Is the scratch of a ZlibDecoder.
struct ZlibTables {
  /// Its symbols are the bytes, the end of a block, and the lengths of matches.
  PrefixCode<288, 11> main;
  /// A block's header first uses this for the code of the code lengths.
  PrefixCode<32, 9> offsets;
  std::uint8_t lengths[288 + 32];
};

/// Decodes one stream with a warp.
template <class Warp>
class ZlibDecoder {
 public:
  THRESHER_DECODER ZlibDecoder(Warp const& warp, ZlibTables& tables, std::uint8_t const* in, int size,
                               std::uint8_t* out, int bytes)
      : warp_(warp), tables_(tables), in_(in), size_(size), bits_(in, size), out_(out), bytes_(bytes) {}

  /// Returns false unless the input gives exactly the output's bytes, with the right checksum.
  THRESHER_DECODER bool run() {
    constexpr int deflate = 8;
    constexpr int has_dictionary = 32;
    if (size_ < 6 || in_[0] % 16 != deflate || in_[0] >= 128 || (256 * in_[0] + in_[1]) % 31 != 0 ||
        (in_[1] & has_dictionary) != 0)
      return false;
    seek(bits_.start_of(2));
    for (bool is_last = false; !is_last;) {
      if (bits_.byte_after(position()) >= size_) return false;
      refill();
      is_last = take(1) != 0;
      int const kind = take(2);
      if (kind == 0 ? !copy_block() : kind == 3 || !read_codes(kind == 1) || !decode_block()) return false;
    }
    int const end = bits_.byte_after(position());
    if (done_ != bytes_ || end != size_ - 4) return false;
    std::uint32_t expected = 0;
    for (int i = 0; i < 4; ++i) expected = expected << 8 | in_[end + i];
    return adler32() == expected;
  }

 private:
  THRESHER_DECODER int position() const { return next_ - held_; }

  THRESHER_DECODER void seek(int position) {
    buffer_ = *bits_.word_of(position) >> position % 32;
    held_ = 32 - position % 32;
    next_ = position + held_;
    coming_ = *bits_.word_of(next_);
  }

  /// Leaves at least 32 bits in the buffer.
  THRESHER_DECODER void refill() {
    if (held_ >= 32) return;
    buffer_ |= std::uint64_t{coming_} << held_;
    held_ += 32;
    next_ += 32;
    coming_ = *bits_.word_of(next_);
    warp_.prefetch(bits_.word_of(next_ + 1024));
  }

  THRESHER_DECODER int take(int count) {
    auto const value = static_cast<int>(static_cast<std::uint32_t>(buffer_) & ((1U << count) - 1));
    buffer_ >>= count;
    held_ -= count;
    return value;
  }

  /// Returns -1 for bits that are no code.
  template <class Code>
  THRESHER_DECODER int take_symbol(Code const& code) {
    refill();
    int const found = code.find(static_cast<std::uint32_t>(buffer_));
    take(found & 15);
    return found == 0 ? -1 : found >> 4;
  }

  THRESHER_DECODER bool copy_block() {
    int const start = bits_.byte_after(position()) + 4;
    int const count = bits_.at(bits_.start_of(start - 4), 16);
    if (count + bits_.at(bits_.start_of(start - 2), 16) != 0xFFFF || count > size_ - start || count > bytes_ - done_)
      return false;
    if (count > 0) copy_share(in_ + start, count, out_ + done_, count, warp_.lane, Warp::lanes);
    done_ += count;
    seek(bits_.start_of(start + count));
    return true;
  }

  THRESHER_DECODER void set_lengths(int first, int count, int length) const {
    for (int i = warp_.lane; i < count; i += Warp::lanes)
      tables_.lengths[first + i] = static_cast<std::uint8_t>(length);
  }

  template <class Code>
  THRESHER_DECODER bool build(Code& code, int first, int symbols) const {
    if (on_first_lane(warp_, [&] { return code.build(tables_.lengths + first, symbols); }) == 0) return false;
    code.fill_table(warp_);
    return true;
  }

  THRESHER_DECODER bool read_codes(bool are_fixed) {
    int const mains = are_fixed ? 288 : 257 + take(5);
    int const offsets = are_fixed ? 32 : 1 + take(5);
    if (are_fixed) {
      set_lengths(0, 144, 8);
      set_lengths(144, 112, 9);
      set_lengths(256, 24, 7);
      set_lengths(280, 8, 8);
      set_lengths(288, 32, 5);
    } else if (!read_lengths(mains + offsets)) {
      return false;
    }
    return build(tables_.main, 0, mains) && build(tables_.offsets, mains, offsets);
  }

  THRESHER_DECODER bool read_lengths(int count) {
    int const listed = 4 + take(4);
    for (int i = 0; i < 19; ++i) {
      refill();
      // They are listed as 16, 17, 18 and 0, and then from 8 outwards.
      set_lengths(i < 4 ? (16 + i) % 19 : i % 2 == 0 ? 6 + i / 2 : 9 - i / 2, 1, i < listed ? take(3) : 0);
    }
    if (!build(tables_.offsets, 0, 19)) return false;
    for (int done = 0, length = -1; done < count;) {
      int const symbol = take_symbol(tables_.offsets);
      int const run = symbol < 16 ? 1 : symbol < 18 ? 3 + take(symbol - 14) : 11 + take(7);
      if (symbol != 16) length = symbol < 16 ? symbol : 0;
      if (length < 0 || run > count - done) return false;
      set_lengths(done, run, length);
      done += run;
    }
    return true;
  }

  /// Lengths and offsets have 2^`steps` symbols for each power of two, and then the bits that tell the rest.
  THRESHER_DECODER int take_number(int symbol, int steps) {
    int const extra = (symbol >> steps) - 1;
    return extra <= 0 ? symbol : (((1 << steps) + symbol % (1 << steps)) << extra) + take(extra);
  }

  THRESHER_DECODER bool decode_block() {
    constexpr int end_of_block = 256;
    constexpr int longest_match = 285;
    SequenceQueue queue(warp_, in_, out_);
    for (int symbol = take_symbol(tables_.main); symbol != end_of_block; symbol = take_symbol(tables_.main)) {
      if (symbol < 0 || symbol > longest_match || done_ == bytes_) return false;
      if (symbol < end_of_block) {
        if (warp_.lane == 0) out_[done_] = static_cast<std::uint8_t>(symbol);
        ++done_;
        continue;
      }
      int const match = symbol == longest_match ? 258 : 3 + take_number(symbol - end_of_block - 1, 2);
      int const far = take_symbol(tables_.offsets);
      if (far < 0 || far >= 30 || match > bytes_ - done_ || !queue.add({done_, 0, 0, match, 1 + take_number(far, 1)}))
        return false;
      done_ += match;
    }
    return queue.flush();
  }

  THRESHER_DECODER std::uint32_t adler32() const {
    constexpr int modulus = 65521;
    warp_.synchronise();
    std::uint64_t plain = 0;
    std::uint64_t weighted = 0;
    for (int i = warp_.lane; i < bytes_; i += Warp::lanes) {
      plain += out_[i];
      weighted += std::uint64_t{out_[i]} * static_cast<std::uint32_t>(bytes_ - i);
    }
    auto const total = [&](std::uint64_t own, int start) {
      auto sum = static_cast<int>(own % modulus);
      for (int distance = 1; distance < Warp::lanes; distance *= 2) sum += warp_.shuffle(sum, warp_.lane ^ distance);
      return static_cast<std::uint32_t>((sum + start) % modulus);
    };
    std::uint32_t const low = total(plain, 1);
    return total(weighted, bytes_) << 16 | low;
  }

  Warp warp_;
  ZlibTables& tables_;
  std::uint8_t const* in_;
  int size_;
  Bits bits_;
  std::uint8_t* out_;
  int bytes_;
  int done_ = 0;
  // The buffer has the `held_` bits before the position `next_`, and the word from there on is loaded already.
  std::uint64_t buffer_ = 0;
  int held_ = 0;
  int next_ = 0;
  std::uint32_t coming_ = 0;
};

}  // namespace thresher::codecs
