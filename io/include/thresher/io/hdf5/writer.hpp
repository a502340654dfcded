#pragma once

#include <thresher/io/hdf5/handle.hpp>
#include <thresher/io/numbers.hpp>
#include <thresher/io/output_file.hpp>

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace thresher::io::hdf5 {

/// Writes an HDF5 file under an OutputFile's temporary name. Objects go by absolute path; groups appear as needed.
class Writer {
 public:
  explicit Writer(OutputFile const& output);

  void attribute(std::string const& path, char const* name,
                 std::variant<std::int64_t, double, std::string> const& value);
  void integers_attribute(std::string const& path, char const* name, std::span<std::int64_t const> values);
  void texts_attribute(std::string const& path, char const* name, std::span<std::string const> values);
  void texts(std::string const& path, std::span<std::string const> values);

  /// Lists the dimensions after the first. The sizes and positions below count along the first.
  using Inner = std::vector<std::int64_t>;

  /// Makes a contiguous dataset for `write` to fill, unless its creation `properties` say otherwise.
  void reserve(std::string const& path, NumberType type, std::int64_t size, Inner const& inner = {},
               hid_t properties = H5P_DEFAULT);

  template <class T>
  void write(std::string const& path, std::int64_t first, std::span<T const> values) {
    write_bytes(path, NumberType::of<T>(), first, std::as_bytes(values));
  }

  template <class T>
  void dataset(std::string const& path, std::vector<T> const& values, Inner const& inner = {}) {
    reserve(path, NumberType::of<T>(), std::ssize(values) / values_in(inner), inner);
    write<T>(path, 0, values);
  }

  /// Writes [rows, values] of doubles, or of pairs of them as complex numbers, stored as `stored`.
  void matrix(std::string const& path, NumberType stored, std::int64_t rows, std::span<double const> values,
              bool is_complex = false);

  /// Adds to a dataset of unknown length, which exists after the first call even if that adds nothing.
  void append_bytes(std::string const& path, NumberType type, std::span<std::byte const> bytes,
                    Inner const& inner = {});

  /// Writes what is held back, and closes the datasets so far.
  void finish_appending();

  /// Must be called: only here does a full disk surely show.
  void close();

 private:
  struct Growing {
    NumberType type;
    Inner inner;
    std::int64_t written = 0;
    std::vector<std::byte> pending;
  };

  void create(std::string const& path, hid_t type, hid_t space, hid_t properties);
  void write_bytes(std::string const& path, NumberType type, std::int64_t first, std::span<std::byte const> bytes);
  static std::int64_t values_in(Inner const& inner);
  void extend(std::string const& path, Growing& growing, std::span<std::byte const> bytes);
  template <class T>
  T checked(T result) const;

  std::string name_;
  Handle file_;
  Handle make_parents_;
  std::map<std::string, Handle> datasets_;
  std::map<std::string, Growing> growing_;
};

}  // namespace thresher::io::hdf5
