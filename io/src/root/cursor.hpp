#pragma once

// The parsers of ROOT files take their bytes through a Cursor, which checks every length.

#include <thresher/io/root/trees.hpp>

#include <bit>
#include <cstring>

namespace thresher::io::root {

static_assert(std::endian::native == std::endian::little);

using ByteSpan = std::span<std::byte const>;

/// No record, basket, envelope or page may be larger, before or after it is decoded.
inline constexpr std::int64_t max_record_bytes = 1 << 30;
inline constexpr std::int64_t max_entries = std::int64_t{1} << 40;
/// Directories, branches and fields may lie this deep within each other.
inline constexpr int max_nesting = 64;

/// Tells of a fault in the bytes at hand. `naming` adds the file and the object.
struct Fault : std::runtime_error {
  explicit Fault(std::string const& cause, bool unsupported = false)
      : std::runtime_error(cause), is_unsupported(unsupported) {}
  bool is_unsupported;
};

inline void verify(bool holds, char const* otherwise) {
  if (!holds) throw Fault(otherwise);
}

template <class Work>
auto naming(std::string const& where, Work const& work) {
  try {
    return work();
  } catch (Fault const& fault) {
    if (fault.is_unsupported) throw Unsupported(where, fault.what());
    throw Error(where, std::string("is damaged: ") + fault.what());
  }
}

/// Owns bytes that start without a value.
struct Buffer {
  Buffer() = default;
  explicit Buffer(std::int64_t bytes) : size(bytes) {
    verify(bytes >= 0 && bytes <= max_record_bytes, "a record's size is negative or beyond the limit of 1 GiB");
    data = std::make_unique_for_overwrite<std::byte[]>(size);
  }
  std::span<std::byte> span() const { return {data.get(), size}; }

  std::unique_ptr<std::byte[]> data;
  std::size_t size = 0;
};

template <class T>
T load_little(std::byte const* from) {
  T value;
  std::memcpy(&value, from, sizeof(T));
  return value;
}

template <class T>
T load_big(std::byte const* from) {
  if constexpr (sizeof(T) == 2) return std::bit_cast<T>(__builtin_bswap16(load_little<std::uint16_t>(from)));
  if constexpr (sizeof(T) == 4) return std::bit_cast<T>(__builtin_bswap32(load_little<std::uint32_t>(from)));
  if constexpr (sizeof(T) == 8) return std::bit_cast<T>(__builtin_bswap64(load_little<std::uint64_t>(from)));
  return load_little<T>(from);
}

/// Walks through bytes that it does not own.
class Cursor {
 public:
  Cursor() = default;
  explicit Cursor(ByteSpan bytes) : rest_(bytes) {}

  ByteSpan rest() const { return rest_; }
  ByteSpan take(std::int64_t bytes) {
    verify(bytes >= 0 && bytes <= std::ssize(rest_), "a record ends before its contents do");
    ByteSpan const taken = rest_.first(bytes);
    rest_ = rest_.subspan(bytes);
    return taken;
  }
  std::string_view text(std::int64_t bytes) {
    return {reinterpret_cast<char const*>(take(bytes).data()), static_cast<std::size_t>(bytes)};
  }

  template <class T>
  T big() {
    return load_big<T>(take(sizeof(T)).data());
  }
  template <class T>
  T little() {
    return load_little<T>(take(sizeof(T)).data());
  }
  /// Reads a big-endian number that has 64 bits in large files or new versions, and else 32.
  std::int64_t wide_if(bool is_wide) { return is_wide ? big<std::int64_t>() : big<std::int32_t>(); }
  /// Reads a TString, whose length takes one byte unless that is 255.
  std::string_view string() {
    auto const length = big<std::uint8_t>();
    return text(length == 255 ? big<std::int32_t>() : length);
  }

 private:
  ByteSpan rest_;
};

}  // namespace thresher::io::root
