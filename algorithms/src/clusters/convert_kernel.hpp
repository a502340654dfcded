#pragma once

// This kernel cuts a region out of stored frames, converts it to the working type, and looks for faults.

#include "clusters/pixel.hpp"

#include <thresher/core/array.hpp>
#include <thresher/core/detail/repeat.hpp>
#include <thresher/core/detail/team.hpp>
#include <thresher/core/half.hpp>

namespace thresher::detail {

/// Stands for a float16 among the stored types.
struct StoredHalf {};

/// Holds the arguments of one launch of the ConvertKernel.
struct ConvertLaunch {
  static constexpr unsigned long long no_fault = ~0ULL;

  std::byte const* stored;
  std::byte* out;              // or null, to look for faults only
  std::uint8_t const* absent;  // or null
  std::uint8_t const* mask;    // or null
  NumberType type;
  Index frames;
  int rows;
  int cols;
  int first_row;
  int first_col;
  int region_rows;
  int region_cols;
  int least_padding;  // or 0, if a sample with every bit set keeps them
  bool refuse_switched;
  int* has_fault;
  unsigned long long* first_fault;  // among the samples of the batch's regions
};

/// Gives each warp a piece of a row. The usual sample takes a loop without branches, and the others a second one.
template <class Exec>
struct ConvertKernel : ConvertLaunch {
  static constexpr int threads = tuned<Exec>(256, 1);
  static constexpr int resident = 4;
  static constexpr int piece = tuned<Exec>(256, 4096);
  using TeamType = Team<Exec, threads>;
  struct Shared {};

  KOKKOS_FUNCTION Index pieces() const { return frames * region_rows * divide_up(region_cols, piece); }

  KOKKOS_FUNCTION void operator()(TeamType const& team, Shared& /*shared*/) const {
    Index const number = team.index() * TeamType::warps + team.warp();
    if (number >= pieces()) return;
    auto const by_size = [&](auto one, auto two, auto four, auto eight, auto narrow, auto wide) {
      if (type.bytes == 1) convert<std::uint8_t, decltype(one), decltype(narrow)>(number, team.lane());
      if (type.bytes == 2) convert<std::uint16_t, decltype(two), decltype(narrow)>(number, team.lane());
      if (type.bytes == 4) convert<std::uint32_t, decltype(four), decltype(wide)>(number, team.lane());
      if (type.bytes == 8) convert<std::uint64_t, decltype(eight), decltype(wide)>(number, team.lane());
    };
    if (type.kind == NumberType::Kind::unsigned_integer) {
      by_size(std::uint8_t{}, std::uint16_t{}, std::uint32_t{}, std::uint64_t{}, std::uint16_t{}, std::uint32_t{});
    } else if (type.kind == NumberType::Kind::signed_integer) {
      by_size(std::int8_t{}, std::int16_t{}, std::int32_t{}, std::int64_t{}, float{}, float{});
    } else {
      by_size(std::int8_t{}, StoredHalf{}, float{}, double{}, float{}, float{});
    }
  }

 private:
  /// `Bits` is the unsigned integer with the size of `Stored`.
  template <class Bits, class Stored, class Working>
  KOKKOS_FORCEINLINE_FUNCTION void convert(Index number, int lane) const {
    Index const across = divide_up(region_cols, piece);
    Index const line = number / across;
    int const begin = static_cast<int>(number % across) * piece;
    int const end = min(begin + piece, region_cols);
    Index const frame_start = line / region_rows * rows * cols;
    int const row = static_cast<int>(line % region_rows);
    int const row_start = (first_row + row) * cols + first_col;
    Bits const* const frame = reinterpret_cast<Bits const*>(stored) + frame_start;
    Working* const to = out == nullptr ? nullptr : reinterpret_cast<Working*>(out) + line * region_cols;
    constexpr auto all_set = static_cast<Bits>(~Bits{0});
    auto const absent_sample =
        same_bits<Working>(static_cast<std::conditional_t<sizeof(Working) == 2, std::int16_t, int>>(-1));
    bool const swapped = type.swapped;
    bool const checks_gain = refuse_switched;
    auto const value_at = [&](int i) {
      return working_value<Stored, Working>(in_order(frame[row_start + i], swapped));
    };
    auto const is_faulty = [&](int i) {
      Working const value = value_at(i);
      return either(!is_exact<Stored>(in_order(frame[row_start + i], swapped), value),
                    checks_gain && value >= 1 << stage_shift && value != 0xFFFF);
    };

    if (to != nullptr) {
      for (int i = begin + lane; i < end; i += TeamType::lanes) to[i] = value_at(i);
    }
    Bits unusual = absent != nullptr ? 1 : 0;
    for (int i = begin + lane; i < end; i += TeamType::lanes)
      unusual |= either(frame[row_start + i] == all_set, is_faulty(i)) ? 1 : 0;

    for (int i = begin + lane, padded_until = 0; unusual != 0 && i < end; i += TeamType::lanes) {
      int const place = row_start + i;
      if (least_padding > 0 && place >= padded_until && frame[place] == all_set)
        padded_until = end_of_padding(frame, place);
      Index const bit = frame_start + place;
      if (place < padded_until || (absent != nullptr && (absent[bit / 8] >> bit % 8 & 1) != 0)) {
        to[i] = absent_sample;
      } else if (is_faulty(i) && (mask == nullptr || mask[row * region_cols + i] == 0)) {
        raise_flag(*has_fault);
        Index const sample = line * region_cols + i;
        Kokkos::atomic_fetch_min(first_fault, static_cast<unsigned long long>(sample));
      }
    }
  }

  /// Returns a place before which all from `place` on is padding, or 0 if that sample is none.
  template <class Bits>
  KOKKOS_FUNCTION int end_of_padding(Bits const* frame, int place) const {
    constexpr auto all_set = static_cast<Bits>(~Bits{0});
    int end = place;
    int begin = place;
    while (end < rows * cols && end - place < least_padding && frame[end] == all_set) ++end;
    while (begin > 0 && end - begin < least_padding && frame[begin - 1] == all_set) --begin;
    return end - begin == least_padding ? end : 0;
  }

  template <class Bits>
  KOKKOS_FORCEINLINE_FUNCTION static Bits in_order(Bits bits, bool swapped) {
    Bits reversed = 0;
    repeat<sizeof(Bits)>(
        [&](int i) { reversed |= static_cast<Bits>((bits >> 8 * i & 0xFF) << 8 * (sizeof(Bits) - 1 - i)); });
    return swapped ? reversed : bits;
  }

  template <class Stored, class Working, class Bits>
  KOKKOS_FORCEINLINE_FUNCTION static Working working_value(Bits bits) {
    if constexpr (std::is_same_v<Stored, StoredHalf>) {
      return float_from_half(bits);
    } else {
      return static_cast<Working>(same_bits<Stored>(bits));
    }
  }

  /// Reals may be rounded, but integers may not.
  template <class Stored, class Bits, class Working>
  KOKKOS_FORCEINLINE_FUNCTION static bool is_exact(Bits bits, Working value) {
    if constexpr (std::is_same_v<Stored, std::uint64_t>) {
      return bits == value;
    } else if constexpr (std::is_integral_v<Stored> && std::is_signed_v<Stored> && sizeof(Stored) >= 4) {
      // The largest integers are rounded up to a float that the type cannot hold.
      constexpr float highest = -static_cast<float>(std::numeric_limits<Stored>::min()) * (1 - 0x1p-24F);
      return static_cast<Stored>(min(value, highest)) == same_bits<Stored>(bits);
    } else {
      return true;
    }
  }
};

}  // namespace thresher::detail
