#pragma once

// These functions read the descriptions of zstd's entropy codes (RFC 8878, section 4), and build the tables that decode
// them. One lane runs each. Those that read return the byte after the description, or -1 if it is damaged.

#include "codecs/decoder.hpp"

namespace thresher::codecs {

/// Holds one state of a finite-state entropy code. The next state is `base` plus the next `bits` bits.
struct FseState {
  std::uint32_t word;

  /// `all_bits` also counts those that the symbol itself needs.
  THRESHER_DECODER static FseState of(int symbol, int base, int bits, int all_bits) {
    return {static_cast<std::uint32_t>(base << 22 | symbol << 16 | all_bits << 8 | bits)};
  }
  THRESHER_DECODER int bits() const { return static_cast<int>(word & 0xFF); }
  THRESHER_DECODER int all_bits() const { return static_cast<int>(word >> 8 & 0xFF); }
  THRESHER_DECODER int symbol() const { return static_cast<int>(word >> 16 & 63); }
  THRESHER_DECODER int base() const { return static_cast<int>(word >> 22); }
};

/// Holds a code of up to 2^MostLog states.
template <int MostLog>
struct FseTable {
  /// This is -1 until the code is built.
  int log;
  FseState states[1 << MostLog];
};

/// Says what the symbols of a code stand for.
enum class Field : std::uint8_t { literals, offset, match, weight };

/// Counts the bits that follow a symbol, and tell its value within its range.
THRESHER_DECODER int extra_bits(Field field, int symbol) {
  if (field == Field::offset) return symbol;
  int const rank = symbol - (field == Field::match ? 32 : 16);
  int const irregular = field == Field::match ? 11 : 9;
  if (rank < 0 || field == Field::weight) return 0;
  return rank < 4 ? 1 : rank < irregular ? rank / 2 : rank - irregular + (field == Field::match ? 7 : 6);
}

/// Is the scratch of a ZstdDecoder.
struct ZstdTables {
  static constexpr int longest_code = 11;

  /// The next `longest_code` bits of the literals lead to 256 times their first symbol, plus its length.
  std::uint16_t huffman[1 << longest_code];
  FseTable<9> literals;
  FseTable<9> matches;
  FseTable<8> offsets;
  /// The least length of literals and of a match that each symbol stands for.
  int least_literals[36];
  int least_match[53];

  // These serve only to build the others.
  FseTable<6> of_weights;
  std::int16_t shares[64];
  std::uint8_t weights[256];
};

/// Builds a code from the share of the states that each symbol has. A share of -1 is one state, of the least likely
/// kind.
template <int MostLog>
THRESHER_DECODER void build_fse(FseTable<MostLog>& table, Field field, int log, std::int16_t* shares, int symbols) {
  int const size = 1 << log;
  int common = size;
  for (int symbol = 0; symbol < symbols; ++symbol) {
    if (shares[symbol] < 0) table.states[--common].word = symbol;
  }
  for (int symbol = 0, place = 0; symbol < symbols; ++symbol) {
    for (int left = shares[symbol]; left > 0; --left) {
      table.states[place].word = symbol;
      do place = (place + size / 2 + size / 8 + 3) & (size - 1);
      while (place >= common);
    }
    if (shares[symbol] < 0) shares[symbol] = 1;
  }
  for (int place = 0; place < size; ++place) {
    auto const symbol = static_cast<int>(table.states[place].word);
    int const rank = shares[symbol]++;
    int bits = 0;
    while (rank << bits < size) ++bits;
    table.states[place] = FseState::of(symbol, (rank << bits) - size, bits, bits + extra_bits(field, symbol));
  }
  table.log = log;
}

template <int MostLog>
THRESHER_DECODER int read_fse(Bits const& in, int start, FseTable<MostLog>& table, Field field, int most_symbols,
                              std::int16_t* shares) {
  int position = in.start_of(start) + 4;
  int const log = 5 + in.at(position - 4, 4);
  if (log > MostLog) return -1;
  int symbols = 0;
  for (int left = 1 << log; left > 0;) {
    if (symbols == most_symbols) return -1;
    // The value is at most left + 1, and the codes that this leaves unused make the lowest values one bit shorter.
    int bits = 1;
    while (2 << bits <= left + 1) ++bits;
    int const shorter = (2 << bits) - 2 - left;
    int value = in.at(position, bits);
    position += bits;
    if (value >= shorter && in.at(position++, 1) != 0) value += (1 << bits) - shorter;
    shares[symbols++] = static_cast<std::int16_t>(value - 1);
    left -= value == 0 ? 1 : value - 1;
    for (int zeros = value == 1 ? 3 : 0; zeros == 3; position += 2) {
      zeros = in.at(position, 2);
      if (symbols + zeros > most_symbols) return -1;
      for (int i = 0; i < zeros; ++i) shares[symbols++] = 0;
    }
  }
  build_fse(table, field, log, shares, symbols);
  return in.byte_after(position);
}

/// Builds the code that the format predefines for a field.
template <int MostLog>
THRESHER_DECODER void build_usual_fse(FseTable<MostLog>& table, Field field, std::int16_t* shares) {
  // Each character is a symbol's share, and a dash is -1.
  char const* const text = field == Field::literals ? "43222222222221112222222223211111----"
                           : field == Field::offset ? "111111222111111111111111-----"
                                                    : "1432222221111111111111111111111111111111111111-------";
  int symbols = 0;
  for (; text[symbols] != 0; ++symbols)
    shares[symbols] = static_cast<std::int16_t>(text[symbols] == '-' ? -1 : text[symbols] - '0');
  build_fse(table, field, field == Field::offset ? 5 : 6, shares, symbols);
}

/// Reads the code of a field of the sequences, which a block's header gives in one of four `mode`s.
template <int MostLog>
THRESHER_DECODER int read_sequence_code(Bits const& in, int start, int mode, FseTable<MostLog>& table, Field field,
                                        std::int16_t* shares) {
  if (start < 0) return -1;
  int const symbols = field == Field::literals ? 36 : field == Field::offset ? 31 : 53;
  if (mode == 0) build_usual_fse(table, field, shares);
  if (mode == 1) {
    int const only = in.at(in.start_of(start++), 8);
    if (only >= symbols) return -1;
    table.log = 0;
    table.states[0] = FseState::of(only, 0, 0, extra_bits(field, only));
  }
  if (mode == 2) return read_fse(in, start, table, field, symbols, shares);
  return table.log < 0 ? -1 : start;
}

/// A stream of codes is read backwards, from below the highest set bit of its last byte. Returns that bit's position,
/// or one before the stream if it has none.
THRESHER_DECODER int top_of_stream(Bits const& in, int begin, int end) {
  for (int position = in.start_of(end) - 1; end > begin && position >= in.start_of(end - 1); --position) {
    if (in.at(position, 1) != 0) return position;
  }
  return in.start_of(begin) - 1;
}

/// Decodes the weights of a Huffman code from two states that take turns. Returns their number, or -1.
THRESHER_DECODER int read_coded_weights(Bits const& in, int start, int end, ZstdTables& tables) {
  FseTable<6>& code = tables.of_weights;
  int const begin = read_fse(in, start, code, Field::weight, ZstdTables::longest_code + 1, tables.shares);
  if (begin < 0) return -1;
  int position = top_of_stream(in, begin, end) - 2 * code.log;
  if (position < in.start_of(begin)) return -1;
  FseState now = code.states[in.at(position + code.log, code.log)];
  FseState other = code.states[in.at(position, code.log)];
  for (int count = 0; count < 254;) {
    tables.weights[count++] = static_cast<std::uint8_t>(now.symbol());
    position -= now.bits();
    if (position < in.start_of(begin)) {
      tables.weights[count] = static_cast<std::uint8_t>(other.symbol());
      return count + 1;
    }
    FseState const next = code.states[now.base() + in.at(position, now.bits())];
    now = other;
    other = next;
  }
  return -1;
}

THRESHER_DECODER int read_huffman(Bits const& in, int start, ZstdTables& tables) {
  constexpr int longest = ZstdTables::longest_code;
  int const header = in.at(in.start_of(start++), 8);
  bool const is_coded = header < 128;
  int const end = start + (is_coded ? header : (header - 126) / 2);
  int const count = is_coded ? read_coded_weights(in, start, end, tables) : header - 127;
  if (count < 0) return -1;
  int total = 0;
  for (int symbol = 0; symbol < count; ++symbol) {
    if (!is_coded) tables.weights[symbol] = static_cast<std::uint8_t>(in.at(in.start_of(start) + 4 * (symbol ^ 1), 4));
    total += (1 << tables.weights[symbol]) / 2;
  }
  // The last symbol has the weight that makes the total a power of two.
  int log = 0;
  while (1 << log <= total) ++log;
  int last = 1;
  while ((1 << last) / 2 < (1 << log) - total) ++last;
  if (total == 0 || log > longest || total + (1 << last) / 2 != 1 << log) return -1;
  tables.weights[count] = static_cast<std::uint8_t>(last);

  // The lightest symbols come first, and have the longest codes.
  std::int16_t* const places = tables.shares;
  for (int weight = 0; weight <= log + 1; ++weight) places[weight] = 0;
  auto const room_of = [&](int weight) { return static_cast<std::int16_t>((1 << weight) / 2 << (longest - log)); };
  for (int symbol = 0; symbol <= count; ++symbol) places[tables.weights[symbol] + 1] += room_of(tables.weights[symbol]);
  if (places[2] == 0) return -1;
  for (int weight = 1; weight <= log; ++weight) places[weight] += places[weight - 1];
  for (int symbol = 0; symbol <= count; ++symbol) {
    int const weight = tables.weights[symbol];
    for (int i = 0; i < room_of(weight); ++i)
      tables.huffman[places[weight] + i] = static_cast<std::uint16_t>(256 * symbol + log + 1 - weight);
    places[weight] += room_of(weight);
  }
  return end;
}

}  // namespace thresher::codecs
