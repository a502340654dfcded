#pragma once

// This header describes numbers in memory without Kokkos, so that readers, kernels, writers and Python can hand them to
// each other.

#include <thresher/core/check.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

namespace thresher {

/// Describes a number: an integer of 1, 2, 4 or 8 bytes, an IEEE float of 2, 4 or 8, or a pair of such floats.
struct NumberType {
  enum class Kind : std::uint8_t { signed_integer, unsigned_integer, real, complex };

  Kind kind = Kind::unsigned_integer;
  std::size_t bytes = 1;
  bool swapped = false;  // stored in the byte order that this machine does not have
  bool boolean = false;  // a byte that stands for true or false

  template <class T>
  static constexpr NumberType of() {
    static_assert(std::is_arithmetic_v<T>);
    if (std::is_floating_point_v<T>) return {Kind::real, sizeof(T)};
    return {std::is_signed_v<T> ? Kind::signed_integer : Kind::unsigned_integer, sizeof(T)};
  }

  /// Finds the type that NumPy calls `name`, such as "float32". Complex types are not found.
  static std::optional<NumberType> named(std::string_view name) {
    if (name == "bool") return NumberType{.boolean = true};
    for (Kind const kind : {Kind::signed_integer, Kind::unsigned_integer, Kind::real}) {
      for (std::size_t bytes = kind == Kind::real ? 2 : 1; bytes <= 8; bytes *= 2) {
        if (NumberType const type{kind, bytes}; type.name() == name) return type;
      }
    }
    return std::nullopt;
  }

  std::string name() const {
    constexpr char const* families[]{"int", "uint", "float", "complex"};
    return boolean ? "bool" : families[static_cast<int>(kind)] + std::to_string(8 * bytes);
  }

  /// Says whether a float holds every value of this type exactly.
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

/// Points to contiguous numbers on the host or the device, with the last axis running fastest. Copies share the
/// numbers.
struct Array {
  using Shape = std::vector<std::int64_t>;

  void* data = nullptr;
  NumberType type{};
  Shape shape{0};
  /// Keeps the memory alive. Without it, the Array only borrows from whoever made it.
  std::shared_ptr<void> owner{};

  /// Borrows `bytes` as rows of the shape `row`, or as single numbers.
  static Array borrowing(NumberType type, std::span<std::byte const> bytes, Shape const& row = {}) {
    Array array{const_cast<std::byte*>(bytes.data()), type, row};
    array.shape.insert(array.shape.begin(), bytes.empty() ? 0 : std::ssize(bytes) / array.bytes());
    return array;
  }

  /// Borrows a vector, a span or a string.
  template <class Values>
  static Array borrowing(Values const& values, Shape const& row = {}) {
    return borrowing(NumberType::of<typename Values::value_type>(), std::as_bytes(std::span(values)), row);
  }

  /// Takes over a vector or a string.
  template <class Values>
  static Array owning(Values values, Shape const& row = {}) {
    auto const owner = std::make_shared<Values>(std::move(values));
    Array array = borrowing(*owner, row);
    array.owner = owner;
    return array;
  }

  /// Multiplies the lengths of all axes but the last `inner`.
  std::int64_t size(int inner = 0) const {
    require(std::ssize(shape) >= inner, "an array has ", shape.size(), " axes, but needs ", inner);
    return std::accumulate(shape.begin(), shape.end() - inner, std::int64_t{1}, std::multiplies{});
  }
  std::int64_t bytes() const { return size() * static_cast<std::int64_t>(type.bytes); }
  Shape row_shape() const { return {shape.begin() + 1, shape.end()}; }

  /// Shows the memory as values of `T`, which the caller knows it to hold.
  template <class T = std::byte>
  std::span<T const> values() const {
    return {static_cast<T const*>(data), bytes() / sizeof(T)};
  }
};

}  // namespace thresher
