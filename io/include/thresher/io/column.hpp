#pragma once

#include <thresher/core/array.hpp>

#include <filesystem>

namespace thresher::io {

/// A column is a row of stored numbers, in a file of any format or in memory. Many threads may read it at once.
class Column {
 public:
  virtual ~Column() = default;

  std::int64_t size() const { return size_; }
  NumberType type() const { return type_; }
  /// Names it within its container, for messages.
  virtual std::string path() const = 0;
  /// Names it together with its container.
  virtual std::string where() const = 0;
  /// Says how it is stored.
  virtual std::string describe() const = 0;
  /// Lists every file that its bytes come from.
  virtual std::vector<std::filesystem::path> files() const = 0;

  /// Fills `out` from element `first` on. `T` is one that `with_type` knows. If it is an integer, a value that it
  /// cannot hold exactly is an error.
  template <class T>
  void read(std::int64_t first, std::span<T> out) const;

 protected:
  Column() = default;
  Column(Column const&) = default;
  Column& operator=(Column const&) = default;

  /// Fills `out` with the bytes of the values from `first` on, as they are stored.
  virtual void fetch(std::int64_t first, std::span<std::byte> out) const = 0;
  /// Returns all those bytes if they are in memory, so that they can be converted without a copy.
  virtual std::byte const* in_memory() const { return nullptr; }

  std::int64_t size_ = 0;
  NumberType type_;
};

}  // namespace thresher::io
