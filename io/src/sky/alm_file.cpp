#include <thresher/io/fits/file.hpp>
#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/sky/alm_file.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/io/sky/units.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace thresher::io::sky {
namespace {

std::int64_t size_of(std::int64_t l, std::int64_t m) { return (m + 1) * (2 * l + 2 - m) / 2; }

std::complex<double> finite(std::complex<double> value, std::string const& where, int l, int m) {
  if (std::isfinite(value.real()) && std::isfinite(value.imag())) return value;
  throw Error(where, fmt::format("its coefficient at l = {}, m = {} is NaN or infinite", l, m));
}

/// Reads a table for each component, with the columns l^2 + l + m + 1, real part and imaginary part.
class FitsAlm : public AlmFile {
 public:
  explicit FitsAlm(InputName input) : input_(std::move(input)) {
    auto file = fits::File::open(input_);
    where = file.where();
    nside = file.number_key("NSIDE");
    coordinates = file.text_key("COORDSYS");
    for (bool more = true; more && components < 3; more = input_.inside.empty() && file.next_table()) {
      check_table(file);
      units.push_back(file.columns()[1].unit);
      ++components;
    }
  }

  void read(int component, Take const& take) const override {
    auto file = fits::File::open(input_);
    for (int c = 0; c < component; ++c) file.next_table();
    file.check_sum();
    scan(file, 3, take);
  }

 private:
  /// It must have every coefficient of its band once. Those below l = 2 may be left out.
  void check_table(fits::File const& file) {
    std::int64_t own_lmax = 0;
    std::int64_t own_mmax = 0;
    std::int64_t count = 0;
    scan(file, 1, [&](std::int64_t l, std::int64_t m, std::complex<double> /*value*/) {
      own_lmax = std::max(own_lmax, l);
      own_mmax = std::max(own_mmax, m);
      count += l >= 2 ? 1 : 0;
    });
    std::int64_t const size = size_of(own_lmax, own_mmax);
    std::int64_t const expected =
        size - size_of(std::min<std::int64_t>(own_lmax, 1), std::min<std::int64_t>(own_mmax, 1));
    if (count != expected) {
      throw Error(file.where(),
                  fmt::format("has the wrong length: {} a_lm from l = 2 on, but its lmax {} and mmax {} make {}", count,
                              own_lmax, own_mmax, expected));
    }
    if (double const stated = file.number_key("MAX-MPOL").value_or(0);
        stated > static_cast<double>(own_mmax) && stated <= static_cast<double>(own_lmax))
      throw Error(file.where(),
                  fmt::format("has the wrong length: it ends at m = {}, but MAX-MPOL is {}", own_mmax, stated));
    std::vector<bool> seen(size);
    scan(file, 1, [&](std::int64_t l, std::int64_t m, std::complex<double> /*value*/) {
      auto here = seen[m * (2 * own_lmax + 1 - m) / 2 + l];
      if (here) throw Error(file.where(), fmt::format("has the coefficient at l = {}, m = {} twice", l, m));
      here = true;
    });
    lmax = std::max(lmax, static_cast<int>(own_lmax));
    mmax = std::max(mmax, static_cast<int>(own_mmax));
  }

  static void scan(fits::File const& file, int wanted, Take const& take) {
    std::string const name = file.where();
    auto const columns = file.is_table() ? file.columns() : std::vector<fits::ColumnHeader>();
    auto const is_like_first = [&](fits::ColumnHeader const& column) {
      return column.repeat == columns[0].repeat && column.type != 'A';
    };
    if (columns.size() < 3 || !std::all_of(columns.begin(), columns.begin() + 3, is_like_first) || file.rows() == 0 ||
        (columns[0].type != 'J' && !plain_name(columns[0].name).starts_with("index"))) {
      throw Error(name, "is not a table of a_lm, with the columns index, real and imaginary part");
    }
    std::int64_t const stored = file.rows() * columns[0].repeat;
    std::int64_t const block = file.rows_at_once() * columns[0].repeat;
    std::array<std::vector<double>, 3> values;
    for (std::int64_t first = 0; first < stored; first += block) {
      for (auto& column : values) column.resize(std::min(block, stored - first));
      for (int c = 0; c < wanted; ++c) file.read(c, first, std::span(values[c]), NAN);
      for (std::size_t i = 0; i < values[0].size(); ++i) {
        double const l = std::floor(std::sqrt(values[0][i] - 1));
        double const m = values[0][i] - 1 - l * l - l;
        if (!(l <= max_degree && m >= 0) || m != std::trunc(m)) {
          throw Error(name,
                      fmt::format("has the index {}, which is not l^2 + l + m + 1 for any 0 <= m <= l", values[0][i]));
        }
        take(static_cast<int>(l), static_cast<int>(m),
             finite({values[1][i], values[2][i]}, name, static_cast<int>(l), static_cast<int>(m)));
      }
    }
  }

  InputName input_;
};

/// Reads a complex dataset in healpy's order.
class Hdf5Alm : public AlmFile {
 public:
  Hdf5Alm(hdf5::Node const& dataset, int given_lmax, int given_mmax) : shape_(dataset.shape()) {
    where = dataset.where();
    auto const type = hdf5::complex_delivery_of(dataset);
    if (!type) throw Error(where, fmt::format("holds {} values, but a_lm are complex", hdf5::type_name(dataset)));
    if (shape_.empty() || shape_.size() > 2 || (shape_.size() == 2 && (shape_[0] < 1 || shape_[0] > 3))) {
      throw Error(where, fmt::format("has the shape [{}], but a_lm have [components, n], with at most 3",
                                     fmt::join(shape_, ", ")));
    }
    components = shape_.size() == 1 ? 1 : static_cast<int>(shape_[0]);
    if (auto const stated = integer_about(dataset, "nside")) nside = *stated;
    auto const own_lmax = integer_about(dataset, "lmax");
    auto const own_mmax = integer_about(dataset, "mmax");
    coordinates = text_about(dataset, "coordsys");
    units = units_about(dataset, components);
    // A lower lmax alone cuts the input. With mmax, or where it needs more than there are, it describes the input.
    bool const describes =
        given_lmax >= 0 && !own_mmax && (given_mmax >= 0 || size_of(given_lmax, given_lmax) > shape_.back());
    bool const is_triangle = own_lmax && *own_lmax <= max_degree && size_of(*own_lmax, *own_lmax) == shape_.back();
    set_band(own_lmax.value_or(describes ? given_lmax : -1), own_mmax.value_or(is_triangle ? -1 : given_mmax));
    storage_ = hdf5::Storage::open(dataset, {{NumberType::Kind::complex, 16}, *type, false});
  }

  void read(int component, Take const& take) const override {
    std::vector<std::complex<double>> values(shape_.back());
    storage_->read(component * shape_.back(), std::as_writable_bytes(std::span(values)));
    auto value = values.begin();
    for (int m = 0; m <= mmax; ++m) {
      for (int l = m; l <= lmax; ++l) take(l, m, finite(*value++, where, l, m));
    }
  }

 private:
  /// What is -1 follows from the length, and mmax is then lmax.
  void set_band(std::int64_t l, std::int64_t m) {
    std::int64_t const length = shape_.back();
    if (l < -1 || m < -1 || std::max(l, m) > max_degree)
      throw Error(where, fmt::format("has lmax {} and mmax {}", l, m));
    if (l < 0 && m >= 0) l = (length + m * (m + 1) / 2) / (m + 1) - 1;
    if (l < 0) l = std::llround(std::sqrt(2 * static_cast<double>(length) + 0.25) - 1.5);
    if (m < 0) m = l;
    if (l < 0 || m > l || l > max_degree || size_of(l, m) != length) {
      throw Error(where,
                  fmt::format("has the wrong length: {} a_lm, but lmax {} and mmax {} make {}; if those are not its "
                              "own, give it the attributes lmax and mmax",
                              length, l, m,
                              size_of(std::min<std::int64_t>(l, max_degree), std::min<std::int64_t>(m, max_degree))));
    }
    lmax = static_cast<int>(l);
    mmax = static_cast<int>(m);
  }

  std::vector<std::int64_t> shape_;
  std::unique_ptr<hdf5::Storage> storage_;
};

}  // namespace

std::unique_ptr<AlmFile> AlmFile::open(InputName const& input, int lmax, int mmax) {
  Format const format = format_of(input.file);
  if (format == Format::fits) return std::make_unique<FitsAlm>(input);
  if (format == Format::hdf5) return std::make_unique<Hdf5Alm>(find_dataset(input, "alm"), lmax, mmax);
  throw Error(input.file, "is neither FITS nor HDF5");
}

}  // namespace thresher::io::sky
