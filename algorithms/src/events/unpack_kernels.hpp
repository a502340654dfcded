#pragma once

// These kernels turn stored events into a block. Each team takes one task from pinned memory. At any doubt it only
// declines the events, so that the rules for damaged files and their messages stay with the host's reader.

#include "codecs/lz4_decoder.hpp"
#include "codecs/team_warp.hpp"
#include "codecs/zlib_decoder.hpp"
#include "codecs/zstd_decoder.hpp"

#include <thresher/core/detail/elementary.hpp>
#include <thresher/events/stored.hpp>

namespace thresher::detail {

using Stored = events::StoredEvents;

struct DecompressTask {
  Stored::Piece piece;
  std::uint8_t const* in;
  std::uint8_t* out;
  std::uint8_t* spare;
  int* declined;
};

template <class Exec>
struct DecompressKernel {
  using Warp = codecs::TeamWarp<Exec>;
  static constexpr int threads = Warp::lanes;
  static constexpr int resident = 16;
  union Shared {
    codecs::ZlibTables zlib;
    codecs::ZstdTables zstd;
  };

  DecompressTask const* tasks;

  KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    DecompressTask const task = tasks[team.index()];
    Warp const warp{team.lane()};
    // With `in_global` on these, nvcc 13.0 never finishes.
    std::uint8_t const* const in = task.in;
    std::uint8_t* const out = task.out;
    int const size = task.piece.stored_bytes;
    int const bytes = task.piece.bytes;
    bool is_sound = true;
    if (task.piece.codec == Stored::Codec::zlib) {
      is_sound = codecs::ZlibDecoder<Warp>(warp, shared.zlib, in, size, out, bytes).run();
    } else if (task.piece.codec == Stored::Codec::zstd) {
      is_sound = codecs::ZstdDecoder<Warp>(warp, shared.zstd, in, size, out, bytes, task.spare).run();
    } else {
      is_sound = codecs::decode_lz4(warp, in, size, out, bytes);
    }
    if (!is_sound && team.lane() == 0) raise_flag(*task.declined);
    team.barrier();  // Kokkos may give this scratch to another piece.
  }
};

/// Reads the numbers of a decompressed piece.
struct NumberReader {
  Stored::Numbers numbers;
  std::uint8_t const* bytes;

  KOKKOS_FORCEINLINE_FUNCTION int width() const { return static_cast<int>(numbers.type.bytes); }
  KOKKOS_FORCEINLINE_FUNCTION bool is_signed() const { return numbers.type.kind == NumberType::Kind::signed_integer; }

  /// Returns the bits of a number that has `headers` bytes of headers before it. A signed one fills all 64.
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t at(int index, int headers = 0) const {
    if (numbers.layout == Stored::Numbers::Layout::bits) return bytes[index / 8] >> index % 8 & 1;
    bool const is_split = numbers.layout == Stored::Numbers::Layout::split;
    int const step = is_split ? numbers.count : numbers.type.swapped ? -1 : 1;
    int const lowest = is_split ? index : headers + index * width() + (step < 0 ? width() - 1 : 0);
    std::uint64_t bits = 0;
    THRESHER_UNROLL
    for (int b = 0; b < 8; ++b) {
      if (b < width()) bits |= std::uint64_t{bytes[lowest + b * step]} << 8 * b;
    }
    if (numbers.type.boolean) return bits != 0 ? 1 : 0;
    if (!is_signed()) return bits;
    int const unused = 64 - 8 * width();
    return is_split ? bits >> 1 ^ (0 - (bits & 1))
                    : static_cast<std::uint64_t>(static_cast<std::int64_t>(bits << unused) >> unused);
  }

  /// Returns a big-endian integer of four bytes.
  KOKKOS_FORCEINLINE_FUNCTION Index word_at(Index position) const {
    std::uint32_t bits = 0;
    for (int b = 0; b < 4; ++b) bits = bits << 8 | bytes[position + b];
    return static_cast<std::int32_t>(bits);
  }
};

/// One thread reads the flag for its team, since that lies in pinned memory, and other teams may raise it meanwhile.
template <class TeamType>
KOKKOS_FORCEINLINE_FUNCTION bool is_declined(TeamType const& team, int& flag, int& scratch) {
  if (team.rank() == 0) scratch = is_raised(flag) ? 1 : 0;
  team.barrier();
  bool const found = scratch != 0;
  team.barrier();
  return found;
}

struct SizesTask {
  Stored::Sizes sizes;
  std::uint8_t const* bytes;
};

struct ListsTask {
  Stored::Lists lists;
  SizesTask const* pieces;
  Index* offsets;
  int* declined;
};

/// Adds up the sizes of one leaf's lists, and makes or checks the offsets.
template <class Exec>
struct OffsetsKernel {
  static constexpr int threads = tuned<Exec>(512, 1);
  static constexpr int resident = 2;
  static constexpr int per_thread = 4;
  struct Shared {
    Index sums[Team<Exec, threads>::warps];
    int is_declined;
  };
  using Kind = Stored::Sizes::Kind;

  ListsTask const* tasks;

  /// Returns the size of an entry by a basket's table, or -1.
  KOKKOS_FORCEINLINE_FUNCTION static Index size_by_table(Stored::Sizes const& own, NumberReader const& in, int event) {
    int const header = own.numbers.header_bytes;
    Index const table = Index{own.numbers.count} * in.width() + Index{header} * own.events;
    Index const start = in.word_at(table + 4 + 4 * Index{event}) - own.base;
    Index const end = event + 1 < own.events ? in.word_at(table + 8 + 4 * Index{event}) - own.base : table;
    if (start < 0 || end - start < header || end > table) return -1;
    if (event == 0 && (start != 0 || in.word_at(table) != own.events + 1)) return -1;
    auto const bytes = static_cast<int>(end - start - header);
    int const size = bytes >> lowest_bit(in.width());
    bool const agrees = header != Stored::Sizes::vector_header || in.word_at(start + header - 4) == size;
    return agrees && size * in.width() == bytes ? size : -1;
  }

  /// `before` counts the objects before the piece. Stored numbers are not trusted, so their arithmetic wraps around.
  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t size_of(SizesTask const& piece, int event, Index before,
                                                           Index const* offsets) {
    Stored::Sizes const& own = piece.sizes;
    NumberReader const in{own.numbers, piece.bytes};
    if (own.kind == Kind::table) return size_by_table(own, in, event);
    if (own.kind == Kind::unknown) return offsets[event + 1] - offsets[event];
    std::uint64_t const value = in.at(event);
    if (own.kind != Kind::counts && event == 0) return value + (own.base - before);
    return own.kind == Kind::ends ? value - in.at(event - 1) : value;
  }

  KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    ListsTask const task = tasks[team.index()];
    if (is_declined(team, *task.declined, shared.is_declined)) return;
    Index* offsets = task.offsets;
    if (task.lists.is_first && team.rank() == 0) offsets[0] = 0;
    Index total = 0;
    bool is_sound = true;
    for (int p = 0; p < task.lists.count; ++p) {
      SizesTask const piece = task.pieces[p];
      Index const before = total;
      for (int first = 0; first < piece.sizes.events; first += per_thread * threads) {
        int const own = first + per_thread * team.rank();
        Index ends[per_thread];
        Index sum = 0;
        THRESHER_UNROLL
        for (int k = 0; k < per_thread; ++k) {
          std::uint64_t const size = own + k < piece.sizes.events ? size_of(piece, own + k, before, offsets) : 0;
          is_sound = is_sound && size <= events::max_objects_per_event;
          ends[k] = sum += is_sound ? static_cast<Index>(size) : 0;
        }
        auto const prefix = team.exclusive_sum(sum, shared.sums);
        THRESHER_UNROLL
        for (int k = 0; k < per_thread; ++k) {
          if (own + k >= piece.sizes.events) break;
          Index const end = total + prefix.before + ends[k];
          task.lists.is_first ? void(offsets[own + k + 1] = end) : void(is_sound &= offsets[own + k + 1] == end);
        }
        total += prefix.total;
        team.barrier();
      }
      is_sound = is_sound && (piece.sizes.end < 0 || piece.sizes.end == total);
      offsets += piece.sizes.events;
    }
    if (!is_sound || total != task.lists.objects) raise_flag(*task.declined);
  }
};

struct ValuesTask {
  Stored::Values values;
  std::uint8_t const* bytes;
  char* block;
  int* declined;
};

/// Takes each piece's values to the block, in the wanted type.
template <class Exec>
struct ValuesKernel {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  struct Shared {
    int is_declined;
  };
  using Kind = NumberType::Kind;

  ValuesTask const* tasks;

  template <class Value>
  KOKKOS_FORCEINLINE_FUNCTION static std::uint64_t real_bits(Value value, std::size_t bytes) {
    return bytes == 4 ? same_bits<std::uint32_t>(static_cast<float>(value))
                      : same_bits<std::uint64_t>(static_cast<double>(value));
  }

  /// Changes the bits of a number to those of another type. Returns false if that is an integer that may not hold it.
  KOKKOS_FORCEINLINE_FUNCTION static bool convert(std::uint64_t& bits, NumberType const& type, NumberType const& to) {
    if (type.kind == to.kind && type.bytes == to.bytes) return true;
    auto whole = static_cast<Index>(bits);
    if (type.kind == Kind::real) {
      double const real =
          type.bytes == 4 ? same_bits<float>(static_cast<std::uint32_t>(bits)) : same_bits<double>(bits);
      whole = math::fabs(real) < 0x1p53 ? static_cast<Index>(real) : 0;
      bits = to.kind == Kind::real ? real_bits(real, to.bytes) : whole;
      if (to.kind == Kind::real) return true;
      if (static_cast<double>(whole) != real) return false;
    } else if (to.kind == Kind::real) {
      bits = type.kind == Kind::signed_integer ? real_bits(whole, to.bytes) : real_bits(bits, to.bytes);
      return true;
    }
    if (whole < 0 && (type.kind == Kind::unsigned_integer || to.kind == Kind::unsigned_integer)) return false;
    return to.bytes == 8 || (to.bytes == 4 ? whole == static_cast<std::int32_t>(whole) : whole < 256);
  }

  KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    ValuesTask const task = tasks[team.index()];
    if (is_declined(team, *task.declined, shared.is_declined)) return;
    Stored::Values const& own = task.values;
    NumberReader const in{own.numbers, task.bytes};
    char* const to = task.block + own.to;
    bool is_sound = true;
    auto const deliver = [&](int index, int headers) {
      std::uint64_t bits = in.at(index, headers);
      is_sound &= convert(bits, own.numbers.type, own.wanted);
      if (own.wanted.bytes == 8) reinterpret_cast<std::uint64_t*>(to)[index] = bits;
      if (own.wanted.bytes == 4) reinterpret_cast<std::uint32_t*>(to)[index] = static_cast<std::uint32_t>(bits);
      if (own.wanted.bytes == 1) to[index] = static_cast<char>(bits);
    };
    bool const has_headers = own.numbers.header_bytes > 0;
    auto const* const offsets = reinterpret_cast<Index const*>(task.block + own.offsets);
    for (int item = team.rank(); item < (has_headers ? own.events : own.numbers.count); item += threads) {
      int const end = has_headers ? static_cast<int>(offsets[item + 1] - offsets[0]) : item + 1;
      for (int index = has_headers ? static_cast<int>(offsets[item] - offsets[0]) : item; index < end; ++index)
        deliver(index, (item + 1) * own.numbers.header_bytes);
    }
    if (!is_sound) raise_flag(*task.declined);
  }
};

}  // namespace thresher::detail
