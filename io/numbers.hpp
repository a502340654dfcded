#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>

namespace thresher::io {

/// An integer of 1, 2, 4 or 8 bytes, or an IEEE float of 2, 4 or 8.
struct NumberType {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, real };

  Kind kind = Kind::unsigned_integer;
  std::size_t bytes = 1;
  bool swapped = false;  // stored in the byte order that this machine does not have

  template <class T>
  static constexpr NumberType of() {
    if (std::is_floating_point_v<T>) return {Kind::real, sizeof(T)};
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  }

  /// From NumPy's name, such as "float32".
  static std::optional<NumberType> named(std::string_view name);

  std::string name() const;
  bool fits_float() const { return bytes <= (kind == Kind::real ? 4U : 2U); }
  bool operator==(NumberType const&) const = default;
};

/// Converts `out.size()` stored values to float, double, std::int32_t or std::int64_t. Returns the position of the
/// first that an integer `T` cannot hold exactly, if there is one.
template <class T>
std::optional<std::size_t> convert(NumberType type, std::byte const* stored, std::span<T> out);

}  // namespace thresher::io
