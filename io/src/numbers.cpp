#include <thresher/core/half.hpp>
#include <thresher/io/numbers.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <utility>

namespace thresher::io {
namespace {

using Kind = NumberType::Kind;

/// Holds the bits of a float16.
struct Half {
  std::uint16_t bits;
};

float widen(Half half) { return float_from_half(half.bits); }

template <class T>
T widen(T value) {
  return value;
}

template <class Stored, bool Swapped>
auto load(std::byte const* from) {
  std::array<std::byte, sizeof(Stored)> bytes{};
  std::memcpy(bytes.data(), from, sizeof(Stored));
  if constexpr (Swapped) std::ranges::reverse(bytes);
  return widen(std::bit_cast<Stored>(bytes));
}

template <class T, class Value>
bool holds(Value value) {
  if constexpr (std::is_floating_point_v<T>) {
    return true;
  } else if constexpr (std::is_floating_point_v<Value>) {
    auto const lowest = static_cast<Value>(std::numeric_limits<T>::min());
    auto const beyond = 2 * static_cast<Value>(T{1} << (std::numeric_limits<T>::digits - 1));
    return value >= lowest && value < beyond && value == std::trunc(value);
  } else {
    return std::in_range<T>(value);
  }
}

template <class Stored, bool Swapped, class T>
std::optional<std::size_t> convert_in_order(std::byte const* stored, std::span<T> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    auto const value = load<Stored, Swapped>(stored + i * sizeof(Stored));
    if (!holds<T>(value)) return i;
    out[i] = static_cast<T>(+value);
  }
  return std::nullopt;
}

template <class Stored, class... Wider, class T>
std::optional<std::size_t> convert_by_size(NumberType type, std::byte const* stored, std::span<T> out) {
  if constexpr (sizeof...(Wider) > 0) {
    if (type.bytes != sizeof(Stored)) return convert_by_size<Wider...>(type, stored, out);
  }
  return type.swapped ? convert_in_order<Stored, true>(stored, out) : convert_in_order<Stored, false>(stored, out);
}

}  // namespace

template <class T>
std::optional<std::size_t> convert(NumberType type, std::byte const* stored, std::span<T> out) {
  if (type.kind == Kind::real) return convert_by_size<Half, float, double>(type, stored, out);
  if (type.kind == Kind::signed_integer) {
    return convert_by_size<std::int8_t, std::int16_t, std::int32_t, std::int64_t>(type, stored, out);
  }
  return convert_by_size<std::uint8_t, std::uint16_t, std::uint32_t, std::uint64_t>(type, stored, out);
}

template std::optional<std::size_t> convert(NumberType, std::byte const*, std::span<float>);
template std::optional<std::size_t> convert(NumberType, std::byte const*, std::span<double>);
template std::optional<std::size_t> convert(NumberType, std::byte const*, std::span<std::int32_t>);
template std::optional<std::size_t> convert(NumberType, std::byte const*, std::span<std::int64_t>);
template std::optional<std::size_t> convert(NumberType, std::byte const*, std::span<std::uint64_t>);
template std::optional<std::size_t> convert(NumberType, std::byte const*, std::span<std::uint8_t>);

}  // namespace thresher::io
