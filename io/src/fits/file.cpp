#include <thresher/io/error.hpp>
#include <thresher/io/fits/file.hpp>
#include <thresher/io/input_file.hpp>

#include <fitsio.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstdlib>
#include <fstream>
#include <mutex>

namespace thresher::io::fits {
namespace {

/// CFITSIO is often built without thread safety.
std::mutex& library_mutex() {
  static std::mutex mutex;
  return mutex;
}

std::string trimmed(std::string text) {
  text.erase(0, text.find_first_not_of(' '));
  return text.erase(text.find_last_not_of(' ') + 1);
}

int unit_of(fitsfile* file) {
  int unit = 0;
  return fits_get_hdu_num(file, &unit);
}

}  // namespace

void File::Close::operator()(void* handle) const {
  std::scoped_lock const lock(library_mutex());
  int status = 0;
  fits_close_file(static_cast<fitsfile*>(handle), &status);
}

template <class Call>
int File::attempt(Call const& call) const {
  std::scoped_lock const lock(library_mutex());
  int status = 0;
  call(static_cast<fitsfile*>(handle_.get()), &status);
  fits_clear_errmsg();
  return status;
}

template <class Call>
void File::checked(Call const& call) const {
  errno = 0;
  int const status = attempt(call);
  if (status == 0) return;
  if (writing_ && errno != 0) throw Error(name_, "cannot be written: " + errno_text());
  if (status == END_OF_FILE || status == READ_ERROR) throw Error(name_, "is cut short, or cannot be read");
  if (status == BAD_ROW_WIDTH) {
    throw Error(name_,
                "has a table whose NAXIS1 is not the width of its columns; if healpy's extra_header copied a header "
                "into it, write it again without the keys NAXIS1, NAXIS2, TFIELDS and TFORMn");
  }
  std::array<char, FLEN_STATUS> text{};
  fits_get_errstatus(status, text.data());
  throw Error(name_, fmt::format("cannot be {} as FITS: {}", writing_ ? "written" : "read", text.data()));
}

File File::open(InputName const& input) {
  InputFile const exists(input.file);  // CFITSIO would try other endings.
  File file(input.file, false);
  fitsfile* handle = nullptr;
  file.checked([&](fitsfile*, int* status) {
    fits_open_diskfile(&handle, std::filesystem::absolute(input.file).c_str(), READONLY, status);
  });
  file.handle_.reset(handle);
  if (input.inside.size() <= 1) {
    file.next_table();
    return file;
  }
  std::string name = input.inside.substr(1);
  int number = 0;
  bool const is_number =
      std::from_chars(name.data(), name.data() + name.size(), number).ptr == name.data() + name.size();
  int const status = file.attempt([&](fitsfile* f, int* s) {
    is_number ? fits_movabs_hdu(f, std::min(number, 1 << 20) + 1, nullptr, s)
              : fits_movnam_hdu(f, ANY_HDU, name.data(), 0, s);
  });
  if (status != 0) throw Error(file.name_, fmt::format("has no extension '{}'", name));
  file.check_length();
  return file;
}

File File::create(OutputFile const& output) {
  // CFITSIO creates only files that do not exist, so it is handed one with an empty primary unit.
  std::string header;
  for (char const* const card : {"SIMPLE  =                    T", "BITPIX  =                    8",
                                 "NAXIS   =                    0", "EXTEND  =                    T", "END"}) {
    header += fmt::format("{:<80}", card);
  }
  std::ofstream start(output.temporary(), std::ios::binary);
  if (!(start << fmt::format("{:<2880}", header) << std::flush))
    throw Error(output.path(), "cannot be written: " + errno_text());
  File file(output.path(), true);
  fitsfile* handle = nullptr;
  file.checked(
      [&](fitsfile*, int* status) { fits_open_diskfile(&handle, output.temporary().c_str(), READWRITE, status); });
  file.handle_.reset(handle);
  return file;
}

std::string File::where() const {
  return fmt::format("{}:/{}", name_, unit_of(static_cast<fitsfile*>(handle_.get())) - 1);
}

bool File::next_table() {
  int const start = unit_of(static_cast<fitsfile*>(handle_.get()));
  for (int type = IMAGE_HDU; type == IMAGE_HDU;) {
    int const status = attempt([&](fitsfile* f, int* s) { fits_movrel_hdu(f, 1, &type, s); });
    if (status == 0) continue;
    checked([&](fitsfile* f, int* s) { status == END_OF_FILE ? fits_movabs_hdu(f, start, nullptr, s) : * s = status; });
    check_nothing_follows();
    return false;
  }
  check_length();
  return true;
}

/// To CFITSIO, a file that ends inside a header ends before it.
void File::check_nothing_follows() const {
  LONGLONG end = 0;
  checked([&](fitsfile* f, int* s) {
    int units = 0;
    int const own = unit_of(f);
    fits_get_num_hdus(f, &units, s);
    fits_movabs_hdu(f, units, nullptr, s);
    fits_get_hduaddrll(f, nullptr, nullptr, &end, s);
    fits_movabs_hdu(f, own, nullptr, s);
  });
  InputFile const file(name_);
  std::string next(std::clamp<std::int64_t>(file.size() - end, 0, 8), ' ');
  file.read(end, std::as_writable_bytes(std::span(next)));
  if (next == "XTENSION") throw Error(name_, "is cut short");
}

std::optional<std::pair<std::int64_t, std::int64_t>> File::plain_data() const {
  LONGLONG start = 0;
  LONGLONG end = 0;
  checked([&](fitsfile* f, int* s) { fits_get_hduaddrll(f, nullptr, &start, &end, s); });
  // CFITSIO also opens compressed files, and then holds them in memory.
  InputFile const file(name_);
  if (file.text(6) != "SIMPLE" || end > file.size()) return std::nullopt;
  return std::pair(start, end);
}

void File::check_sum(int threads) const {
  int data_is_right = 0;
  int header_is_right = 0;  // Editors often leave that one stale.
  std::string const stated = text_key("DATASUM");
  if (stated.empty()) return;
  // CFITSIO adds on one thread, so it is asked only about a sum that seems wrong.
  if (auto const data = plain_data();
      data && stated == std::to_string(sum_of_words(name_, data->first, data->second - data->first, threads)))
    return;
  checked([&](fitsfile* f, int* s) { fits_verify_chksum(f, &data_is_right, &header_is_right, s); });
  if (data_is_right >= 0 || has_copied_sum()) return;
  throw Error(where(),
              "its data do not give its DATASUM, so it is damaged; if you changed them on purpose, remove that key "
              "or renew it, as `fitscheck --write --force` does");
}

/// CFITSIO and astropy both note the date beside a sum that they compute, and a copy of the keys and values loses that
/// comment. Where another writer leaves no comment, its CHECKSUM still shows that the header is the one it wrote.
bool File::has_copied_sum() const {
  std::array<char, FLEN_VALUE> value{};
  std::array<char, FLEN_COMMENT> comment{};
  if (attempt([&](fitsfile* f, int* s) { fits_read_key_str(f, "DATASUM", value.data(), comment.data(), s); }) != 0 ||
      !trimmed(comment.data()).empty())
    return false;
  unsigned long of_data = 0;
  unsigned long of_unit = 0;
  checked([&](fitsfile* f, int* s) { fits_get_chksum(f, &of_data, &of_unit, s); });
  // The sums are taken modulo this, and a unit with a right CHECKSUM sums to 0.
  constexpr std::uint64_t modulus = 0xFFFFFFFF;
  std::uint64_t const stated = std::strtoull(value.data(), nullptr, 10) % modulus;
  bool const is_original_header = (of_unit + modulus - of_data + stated) % modulus == 0;
  return stated != of_data % modulus && !is_original_header;
}

/// Reading the last byte shows at once whether a table is all there.
void File::check_length() const {
  std::int64_t const count = is_table() ? rows() : 0;
  auto const width = static_cast<LONGLONG>(number_key("NAXIS1").value_or(0));
  unsigned char last = 0;
  if (count > 0 && width > 0) checked([&](fitsfile* f, int* s) { fits_read_tblbytes(f, count, width, 1, &last, s); });
}

bool File::is_table() const {
  int type = 0;
  checked([&](fitsfile* f, int* s) { fits_get_hdu_type(f, &type, s); });
  return type != IMAGE_HDU;
}

std::string File::text_key(char const* name) const {
  std::array<char, FLEN_VALUE> value{};
  checked([&](fitsfile* f, int* s) {
    int missing = 0;
    int const unit = unit_of(f);
    if (fits_read_key_str(f, name, value.data(), nullptr, &missing) == 0 || unit == 1) return;
    missing = 0;
    fits_movabs_hdu(f, 1, nullptr, s);
    fits_read_key_str(f, name, value.data(), nullptr, &missing);
    fits_movabs_hdu(f, unit, nullptr, s);
  });
  return trimmed(value.data());
}

std::optional<double> File::number_key(char const* name) const {
  std::string text = text_key(name);
  if (text.empty()) return std::nullopt;
  std::ranges::replace(text, 'D', 'E');
  double value = 0;
  char const* const end = text.data() + text.size();
  if (std::from_chars(text.data() + (text.starts_with('+') ? 1 : 0), end, value).ptr == end) return value;
  throw Error(where(), fmt::format("its {} is '{}', which is not a number", name, text_key(name)));
}

std::vector<ColumnHeader> File::columns() const {
  int count = 0;
  checked([&](fitsfile* f, int* s) { fits_get_num_cols(f, &count, s); });
  std::vector<ColumnHeader> result;
  for (int c = 1; c <= count; ++c) {
    int type = 0;
    LONGLONG repeat = 0;
    LONGLONG width = 0;  // For an ASCII table, CFITSIO stores this even through a null pointer.
    checked([&](fitsfile* f, int* s) { fits_get_coltypell(f, c, &type, &repeat, &width, s); });
    bool const is_integer = type == TBYTE || type == TSHORT || type == TLONG || type == TLONGLONG || type == TLOGICAL;
    double scale = 0;
    double zero = 0;
    checked([&](fitsfile* f, int* s) {
      int unit = 0;
      if (type != TFLOAT || fits_get_hdu_type(f, &unit, s) != 0 || unit != BINARY_TBL) return;
      fits_get_bcolparmsll(f, c, nullptr, nullptr, nullptr, nullptr, &scale, &zero, nullptr, nullptr, s);
    });
    char const real = scale == 1 && zero == 0 ? 'E' : type == TFLOAT || type == TDOUBLE ? 'D' : 'A';
    result.push_back({text_key(fmt::format("TTYPE{}", c).c_str()), text_key(fmt::format("TUNIT{}", c).c_str()), repeat,
                      is_integer ? 'J' : real});
  }
  return result;
}

std::int64_t File::rows() const {
  LONGLONG count = 0;
  checked([&](fitsfile* f, int* s) { fits_get_num_rowsll(f, &count, s); });
  return count;
}

std::optional<PlainTable> File::plain_table(std::vector<int> const& columns) const {
  auto const data = plain_data();
  if (!data) return std::nullopt;
  bool is_plain = true;
  PlainTable table{name_, data->first, rows(), 0, 0};
  checked([&](fitsfile* f, int* s) {
    int unit = 0;
    if (fits_get_hdu_type(f, &unit, s) != 0) return;
    table.row_bytes = f->Fptr->rowlength;
    for (int const c : columns) {
      tcolumn const& own = f->Fptr->tableptr[c];
      is_plain = is_plain && unit == BINARY_TBL && (own.tdatatype == TFLOAT || own.tdatatype == TDOUBLE) &&
                 own.tscale == 1 && own.tzero == 0;
      table.repeat = own.trepeat;
      table.columns.push_back({own.tbcol, own.tdatatype == TDOUBLE});
    }
  });
  return is_plain && table.repeat > 0 && table.row_bytes <= PlainTable::max_row_bytes ? std::optional(table)
                                                                                      : std::nullopt;
}

std::optional<PlainTable> File::plain_image(std::int64_t first, std::int64_t count) const {
  int type = 0;
  bool is_tiled = false;
  checked([&](fitsfile* f, int* s) {
    is_tiled = fits_is_compressed_image(f, s) != 0;
    fits_get_img_type(f, &type, s);
  });
  auto const data = plain_data();
  if (!data || is_tiled || type > 0 || number_key("BSCALE").value_or(1) != 1 || number_key("BZERO").value_or(0) != 0)
    return std::nullopt;
  std::int64_t const bytes = -type / 8;
  return PlainTable{name_, data->first + first * bytes, count, bytes, 1, {{0, type == DOUBLE_IMG}}};
}

std::int64_t File::rows_at_once() const {
  long count = 0;
  checked([&](fitsfile* f, int* s) { fits_get_rowsize(f, &count, s); });
  return std::max(count, 1L);
}

template <class T>
void File::read(int column, std::int64_t first, std::span<T> out, double null) const {
  checked([&](fitsfile* f, int* s) {
    int type = 0;
    int any_null = 0;
    LONGLONG repeat = 1;
    LONGLONG width = 0;
    if (fits_get_coltypell(f, column + 1, &type, &repeat, &width, s) != 0 || out.empty()) return;
    if (type == TLOGICAL) {
      std::vector<char> flags(out.size());
      fits_read_col_log(f, column + 1, first / repeat + 1, first % repeat + 1, std::ssize(out), 0, flags.data(),
                        &any_null, s);
      std::ranges::copy(flags, out.begin());
      return;
    }
    // With a null of 0, CFITSIO leaves NaN as it is.
    auto stand_in = static_cast<T>(type == TFLOAT || type == TDOUBLE ? 0 : null);
    fits_read_col(f, std::is_same_v<T, float> ? TFLOAT : TDOUBLE, column + 1, first / repeat + 1, first % repeat + 1,
                  std::ssize(out), &stand_in, out.data(), &any_null, s);
  });
}

template void File::read(int, std::int64_t, std::span<float>, double) const;
template void File::read(int, std::int64_t, std::span<double>, double) const;

std::vector<std::int64_t> File::image_shape() const {
  int count = 0;
  checked([&](fitsfile* f, int* s) { fits_get_img_dim(f, &count, s); });
  std::vector<LONGLONG> sizes(count);
  checked([&](fitsfile* f, int* s) { fits_get_img_sizell(f, count, sizes.data(), s); });
  return {sizes.rbegin(), sizes.rend()};
}

template <class T>
void File::read_image(std::int64_t first, std::span<T> out, double null) const {
  checked([&](fitsfile* f, int* s) {
    int type = 0;
    int any_null = 0;
    fits_get_img_type(f, &type, s);
    auto stand_in = static_cast<T>(type < 0 ? 0 : null);
    fits_read_img(f, std::is_same_v<T, float> ? TFLOAT : TDOUBLE, first + 1, std::ssize(out), &stand_in, out.data(),
                  &any_null, s);
  });
}

template void File::read_image(std::int64_t, std::span<float>, double) const;
template void File::read_image(std::int64_t, std::span<double>, double) const;

void File::make_image(std::vector<std::int64_t> const& shape, char type) {
  std::vector<LONGLONG> sizes(shape.rbegin(), shape.rend());
  checked([&](fitsfile* f, int* s) {
    fits_resize_imgll(f, type == 'E' ? FLOAT_IMG : DOUBLE_IMG, static_cast<int>(sizes.size()), sizes.data(), s);
  });
}

void File::write_image(std::span<double const> values) {
  constexpr std::int64_t block = 1 << 16;
  for (std::int64_t first = 0; first < std::ssize(values); first += block) {
    // CFITSIO may swap the bytes where they lie.
    std::vector<double> own(values.begin() + first, values.begin() + std::min(first + block, std::ssize(values)));
    checked([&](fitsfile* f, int* s) { fits_write_img_dbl(f, 0, first + 1, std::ssize(own), own.data(), s); });
  }
}

void File::add_table(std::vector<ColumnHeader> const& columns, std::int64_t rows) {
  std::vector<std::array<std::string, 3>> texts;
  std::array<std::vector<char*>, 3> pointers;
  texts.reserve(columns.size());
  for (ColumnHeader const& column : columns) {
    texts.push_back({column.name, fmt::format("{}{}", column.repeat, column.type), column.unit});
    for (std::size_t i = 0; i < 3; ++i) pointers[i].push_back(texts.back()[i].data());
  }
  checked([&](fitsfile* f, int* s) {
    fits_create_tbl(f, BINARY_TBL, rows, static_cast<int>(columns.size()), pointers[0].data(), pointers[1].data(),
                    pointers[2].data(), nullptr, s);
  });
}

void File::set_keys(Keys const& keys) {
  checked([&](fitsfile* f, int* s) {
    for (auto const& [name, value] : keys) {
      if (auto const* const integer = std::get_if<std::int64_t>(&value))
        fits_write_key_lng(f, name, *integer, nullptr, s);
      if (auto const* const real = std::get_if<double>(&value)) fits_write_key_dbl(f, name, *real, -17, nullptr, s);
      if (auto const* const text = std::get_if<std::string>(&value))
        fits_write_key_longstr(f, name, text->c_str(), nullptr, s);
    }
  });
}

void File::write(int column, std::int64_t first, std::span<double const> values) {
  checked([&](fitsfile* f, int* s) {
    LONGLONG repeat = 1;
    fits_get_coltypell(f, column + 1, nullptr, &repeat, nullptr, s);
    // CFITSIO may swap the bytes where they lie.
    std::vector<double> own(values.begin(), values.end());
    fits_write_col_dbl(f, column + 1, first / repeat + 1, first % repeat + 1, std::ssize(own), own.data(), s);
  });
}

void File::close() {
  int flush_error = 0;
  LONGLONG end = 0;
  std::array<char, FLEN_FILENAME> path{};
  checked([&](fitsfile* f, int* s) {
    fits_flush_file(f, s);
    flush_error = errno;
    fits_get_hduaddrll(f, nullptr, nullptr, &end, s);
    fits_file_name(f, path.data(), s);
  });
  // CFITSIO does not report a failure to write the last buffer.
  if (InputFile(path.data()).size() < end) throw Error(name_, "cannot be written: " + errno_text(flush_error));
  checked([&](fitsfile* /*f*/, int* s) { fits_close_file(static_cast<fitsfile*>(handle_.release()), s); });
}

}  // namespace thresher::io::fits
