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
  bool boolean = false;  // a byte that stands for true or false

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

/// Calls `use` with a float, double, std::int32_t, std::int64_t, std::uint64_t or std::uint8_t, whichever `type` is.
template <class Use>
void with_type(NumberType type, Use const& use) {
  if (type.kind == NumberType::Kind::real) return type.bytes == 4 ? use(float{}) : use(double{});
  if (type.kind == NumberType::Kind::signed_integer) return type.bytes == 4 ? use(std::int32_t{}) : use(std::int64_t{});
  type.bytes == 1 ? use(std::uint8_t{}) : use(std::uint64_t{});
}

/// Converts `out.size()` stored values to a type that `with_type` knows. Returns the position of the
/// first that an integer `T` cannot hold exactly, if there is one.
template <class T>
std::optional<std::size_t> convert(NumberType type, std::byte const* stored, std::span<T> out);

}  // namespace thresher::io
