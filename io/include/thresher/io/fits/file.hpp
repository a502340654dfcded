#pragma once

#include <thresher/io/fits/plain_table.hpp>
#include <thresher/io/input_name.hpp>
#include <thresher/io/output_file.hpp>

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

namespace thresher::io::fits {

/// Holds what a table's header says of one column.
struct ColumnHeader {
  std::string name;
  std::string unit{};
  /// Counts the values in a row.
  std::int64_t repeat = 1;
  /// This is FITS's letter: D, E or J. When read, E stands for float32 that is not scaled, D for any other real type, J
  /// for any integer, and A for all else.
  char type = 'D';
};

using KeyValue = std::variant<std::int64_t, double, std::string>;
using Keys = std::vector<std::pair<char const*, KeyValue>>;

/// Reads or writes a FITS file through CFITSIO, and stands at one of its header-data units. Names are never taken as
/// filters or addresses.
class File {
 public:
  /// Stands at the unit that `input` names, by number or EXTNAME; otherwise at the first table, or else at the first
  /// unit.
  static File open(InputName const& input);
  static File create(OutputFile const& output);

  /// Returns "FILE:/unit", for messages.
  std::string where() const;
  /// Moves to the next table, if there is one.
  bool next_table();
  bool is_table() const;
  /// Throws if the unit has a DATASUM of its own that its data do not give.
  void check_sum(int threads = 1) const;
  /// Says whether the unit's DATASUM is wrong because it was copied from another file's header, as healpy's
  /// `extra_header` does it.
  bool has_copied_sum() const;

  /// Returns the trimmed text from this unit or else the primary one, or nothing if both lack it.
  std::string text_key(char const* name) const;
  std::optional<double> number_key(char const* name) const;

  std::vector<ColumnHeader> columns() const;
  std::int64_t rows() const;
  /// Reads floats or doubles, counted through the rows. An integer column's null gives `null`.
  template <class T>
  void read(int column, std::int64_t first, std::span<T> out, double null) const;
  /// Returns nothing unless those columns can be read without CFITSIO. They must all have the same `repeat`.
  std::optional<PlainTable> plain_table(std::vector<int> const& columns) const;
  /// Says how many rows of all columns to take at a time.
  std::int64_t rows_at_once() const;

  /// The slowest dimension comes first.
  std::vector<std::int64_t> image_shape() const;
  /// Reads floats or doubles, counted through the whole image. An integer image's BLANK gives `null`.
  template <class T>
  void read_image(std::int64_t first, std::span<T> out, double null) const;
  /// Describes so many of an image's values as a table of one column, if they can be read without CFITSIO.
  std::optional<PlainTable> plain_image(std::int64_t first, std::int64_t count) const;

  /// Turns the empty primary unit into an image of the type D or E.
  void make_image(std::vector<std::int64_t> const& shape, char type);
  void write_image(std::span<double const> values);
  void add_table(std::vector<ColumnHeader> const& columns, std::int64_t rows);
  void set_keys(Keys const& keys);
  void write(int column, std::int64_t first, std::span<double const> values);
  /// Must be called after writing: only here does a full disk surely show.
  void close();

 private:
  struct Close {
    void operator()(void* handle) const;
  };

  explicit File(std::string name, bool writing) : name_(std::move(name)), writing_(writing) {}
  template <class Call>
  int attempt(Call const& call) const;
  template <class Call>
  void checked(Call const& call) const;
  /// Returns where the unit's data begin and end, unless the file is compressed or too short for them.
  std::optional<std::pair<std::int64_t, std::int64_t>> plain_data() const;
  void check_length() const;
  void check_nothing_follows() const;

  std::string name_;
  bool writing_;
  std::unique_ptr<void, Close> handle_;
};

}  // namespace thresher::io::fits
