#pragma once

#include "sht/binned_coupling.hpp"
#include "sht/mask_kernels.hpp"
#include "sht/rows.hpp"

#include <thresher/core/detail/reduce.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/sht/analysis.hpp>
#include <thresher/sht/masks.hpp>
#include <thresher/sht/spectra.hpp>

#include <map>

namespace thresher::detail {

/// Returns rows whose values are unset. Throws std::runtime_error if they do not fit.
template <class Exec>
OwnRows<Exec> rows_that_fit(Exec const& exec, std::string const& name, Index count, Index length, int parts = 1) {
  require_memory<Exec>(8 * count * length * parts, "sht: the decoupling");
  return {exec, name, count, length, parts};
}

/// Returns the spectra of two sets of a_lm on the host. Waits.
template <class Exec>
std::vector<double> spectra_on_host(Exec const& exec, sht::Band band, Matrix const& first, Matrix const& second) {
  OwnRows<Exec> const out(exec, "spectra", first.count * (first.count + 1) / 2, band.lmax + 1);
  sht::cross_spectra(exec, band, first, second, out.rows);
  return to_host(exec, out.values);
}

/// Multiplies each row of `alm` by `factor(row, l)`. Waits.
template <class Exec, class Factor>
void filter_by(Exec const& exec, sht::Band band, Matrix const& alm, Factor const& factor) {
  std::vector<double> values;
  for (int row = 0; row < alm.count; ++row) {
    for (int l = 0; l <= band.lmax; ++l) values.push_back(factor(row, l));
  }
  Buffer<double, Exec> const own(exec, "filter", values);
  sht::filter(exec, band, Matrix{own.data(), false, alm.count, band.lmax + 1, 1}, alm);
  fence(exec, "thresher::sht::filter");
}

/// Holds a decoupler's masks, and finds what follows from them alone. Their band may be wider than that of the maps, so
/// it makes plans of its own, and keeps none. All its calls wait.
template <class Exec>
class MaskSet {
 public:
  MaskSet(Exec const& exec, std::span<Array const> masks, sht::Workspace const& workspace,
          sht::DecouplerOptions const& options)
      : exec_(exec),
        grid_(grid_of(masks)),
        band_{workspace.mask_lmax < 0 ? grid_.usual_lmax() : workspace.mask_lmax},
        iterations_(workspace.iterations),
        before_pass_(options.before_pass),
        maps_(rows_that_fit(exec, "masks", std::ssize(masks), grid_.pixels())),
        reducer_(exec, "thresher::sht::partials"),
        total_(allocate<double>(exec, "thresher::sht::total", 1)) {
    for (int i = 0; i < count(); ++i) sht::apodise(exec, masks[i], maps_.rows.row(i), options.apodisation);
    auto const product = rows_that_fit(exec, "mask_product", 1, grid_.pixels());
    for (int i = 0; i < count(); ++i) {
      for (int j = i; j < count(); ++j) {
        transform(exec_, "thresher::sht::multiply", MultiplyMaps{}, product.values, (*this)[i], (*this)[j]);
        mean_products_[{i, j}] = mean_products_[{j, i}] = mean(product.values);
      }
    }
  }

  sht::Grid const& grid() const { return grid_; }
  sht::Band band() const { return band_; }
  int count() const { return static_cast<int>(maps_.rows.count); }
  Vector<double, Exec> operator[](int mask) const { return maps_.part(mask); }
  double mean_product(int first, int second) const { return mean_products_.at({first, second}); }

  double mean(Vector<double, Exec> const& map) const {
    reducer_(exec_, "thresher::sht::mean", Sum<double>{}, total_.data(), map);
    return to_host(exec_, total_).front() / static_cast<double>(grid_.pixels());
  }

  sht::Plan<Exec> plan(sht::PlanOptions const& options) const {
    sht::Plan<Exec> made(exec_, grid_, options);
    made.before_each_pass(before_pass_);
    return made;
  }

  /// Returns a row of a_lm for each mask.
  OwnRows<Exec> alm() const {
    auto result = rows_that_fit(exec_, "mask_alm", count(), band_.size(), 2);
    sht::Analysis<Exec> analysis(plan({band_.lmax}));
    analysis.iterate(maps_.rows, result.rows, iterations_);
    fence(exec_, "thresher::sht::masks");
    return result;
  }

  /// Returns a mask's first derivatives and its second, each as two maps of that spin.
  OwnRows<Exec> derivatives(Matrix const& mask_alm) const {
    auto result = rows_that_fit(exec_, "mask_derivatives", 4, grid_.pixels());
    auto const alm = rows_that_fit(exec_, "mask_alm", 2, band_.size(), 2);
    Vector<double, Exec> const source(static_cast<double*>(mask_alm.data), 2 * band_.size());
    for (int const spin : {1, 2}) {
      fill(exec_, "thresher::sht::clear", alm.values, 0);
      transform(exec_, "thresher::sht::add", AddScaled{spin == 1 ? -1.0 : 1.0}, alm.part(0), alm.part(0), source);
      filter_by(exec_, band_, alm.rows, [&](int /*row*/, int l) { return derivative_factor(l, spin); });
      auto const own = plan({.lmax = band_.lmax, .polarised = true, .spin = spin});
      own.synthesis(alm.rows, result.rows.from(2 * spin - 2, 2), sht::Fields::qu);
      fence(exec_, "thresher::sht::masks");
    }
    return result;
  }

  /// Is a MaskProductSpectra. The first call computes them all.
  std::vector<double> const& product_spectrum(std::array<int, 4> masks) {
    if (product_spectra_.empty()) product_spectra_ = all_product_spectra();
    auto const number = [](int a, int b) { return max(a, b) * (max(a, b) + 1) / 2 + min(a, b); };
    return product_spectra_[number(number(masks[0], masks[1]), number(masks[2], masks[3]))];
  }

 private:
  static sht::Grid grid_of(std::span<Array const> masks) {
    require(!masks.empty() && masks.size() <= 4, "there are ", masks.size(), " masks, but must be from 1 to 4");
    for (Array const& mask : masks) {
      require(sht::nside_of(mask.size()) > 0, "a mask has ", mask.size(), " pixels, which is not 12 nside^2");
      require(mask.size() == masks.front().size(), "the masks have ", masks.front().size(), " and ", mask.size(),
              " pixels");
    }
    return sht::Grid::healpix(sht::nside_of(masks.front().size()));
  }

  /// Pairs are numbered along the rows of a lower triangle.
  std::vector<std::vector<double>> all_product_spectra() const {
    auto const alm = rows_that_fit(exec_, "mask_alm", count() * (count() + 1) / 2, band_.size(), 2);
    auto const product = rows_that_fit(exec_, "mask_product", 1, grid_.pixels());
    sht::Analysis<Exec> analysis(plan({band_.lmax}));
    std::vector<std::vector<double>> spectra;
    for (int i = 0, row = 0; i < count(); ++i) {
      for (int j = 0; j <= i; ++j, ++row) {
        transform(exec_, "thresher::sht::multiply", MultiplyMaps{}, product.values, (*this)[i], (*this)[j]);
        analysis.iterate(product.rows, alm.rows.row(row), iterations_);
        for (int other = 0; other <= row; ++other)
          spectra.push_back(spectra_on_host(exec_, band_, alm.rows.row(row), alm.rows.row(other)));
      }
    }
    return spectra;
  }

  Exec exec_;
  sht::Grid grid_;
  sht::Band band_;
  int iterations_;
  std::function<void()> before_pass_;
  OwnRows<Exec> maps_;
  Reducer<Exec> reducer_;
  Vector<double, Exec> total_;
  std::map<std::pair<int, int>, double> mean_products_;
  std::vector<std::vector<double>> product_spectra_;
};

}  // namespace thresher::detail
