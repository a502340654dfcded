// For Gaussian fields, the covariance of the pseudo-spectra ab at l and cd at l' has a term for each way to pair the
// fields. Where spectra vary little over the mask's coupling (Garcia-Garcia, Alonso and Bellini, JCAP 11, 2019), the
// pairs ac and bd give
//
//   (C^ac_l C^bd_l' + C^ac_l' C^bd_l) / 2 times M[l, l'] / (2 l' + 1),
//
// where M couples the products of those pairs' masks. A pair has spin 2 if both of its fields have. If both pairs have,
// M is M+, and a second term has -M- with the spectra in which one field of a pair is swapped between E and B. Each
// term is a product of two tables of d, whose rows are weighted by a spectrum and summed into bins.

#include "sht/binned_coupling.hpp"
#include "sht/dense.hpp"
#include "sht/wigner_sums.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>

#include <algorithm>

namespace thresher::detail {
namespace {

/// Names a row of the first or the second sky.
struct SkyRow {
  int sky;
  int row;
};

/// Adds up the covariance of the binned pseudo-spectra.
template <class Exec>
class PseudoCovariance {
 public:
  PseudoCovariance(Exec const& exec, sht::Workspace const& workspace, MaskProductSpectra const& masks,
                   std::array<std::span<double const>, 3> spectra, int spare_nodes)
      : exec_(exec),
        workspace_(workspace),
        masks_(masks),
        spectra_(spectra),
        sums_(exec, workspace.bins.lmax(), workspace.mask_lmax, spare_nodes) {}

  /// Returns that of two spectra, as [bin, bin]. Waits.
  std::vector<double> of(sht::RowPair first, sht::RowPair second) const {
    fill(exec_, "thresher::sht::clear", out_.values, 0);
    add_pairing({0, first.first}, {0, second.first}, {1, first.second}, {1, second.second});
    add_pairing({0, first.first}, {1, second.second}, {1, first.second}, {0, second.first});
    auto values = to_host(exec_, out_.values);
    for (int i = 0; i < bins_; ++i) {
      for (int j = 0; j < i; ++j)
        values[i * bins_ + j] = values[j * bins_ + i] = (values[i * bins_ + j] + values[j * bins_ + i]) / 2;
    }
    return values;
  }

 private:
  bool has_spin(SkyRow field) const { return spin_of(workspace_.fields, field.row) == sht::Spin::two; }
  int mask_of(SkyRow field) const { return workspace_.observations[field.sky].mask_of(workspace_.fields, field.row); }

  /// Returns the spectrum of two fields, times each degree's share of its bin and `scale`.
  std::vector<double> weights(SkyRow a, SkyRow b, double scale) const {
    bool const is_between = a.sky != b.sky && !spectra_[2].empty();
    if (is_between ? a.sky > b.sky : a.row > b.row) std::swap(a, b);
    auto const spectrum = std::ranges::find(pairs_, sht::RowPair{a.row, b.row}) - pairs_.begin();
    auto const values = spectra_[is_between ? 2 : spectra_[1].empty() ? 0 : a.sky].subspan(spectrum * shares_.size());
    std::vector<double> result(shares_.size());
    for (std::size_t l = 0; l < result.size(); ++l) result[l] = scale * shares_[l] * values[l];
    return result;
  }

  /// Does the same for the difference of the spectra with one field swapped between E and B.
  std::vector<double> swapped_weights(SkyRow a, SkyRow b, double scale) const {
    int const last = rows_of(workspace_.fields) - 1;
    auto const other = [&](SkyRow field) { return SkyRow{field.sky, 2 * last - 1 - field.row}; };
    auto result = weights(other(a), b, a.row == last ? -scale : scale);
    std::ranges::transform(result, weights(a, other(b), b.row == last ? -scale : scale), result.begin(), std::minus{});
    return result;
  }

  void add_term(std::array<int, 2> orders, std::vector<double> const& left, std::vector<double> const& right) const {
    auto const is_zero = [](std::vector<double> const& values) {
      return std::ranges::count(values, 0.0) == std::ssize(values);
    };
    if (is_zero(left) || is_zero(right)) return;
    fill(exec_, "thresher::sht::clear", left_.values, 0);
    fill(exec_, "thresher::sht::clear", right_.values, 0);
    sums_.add(orders, left, workspace_.bins.bin_of, left_, correlation_.values.data());
    sums_.add(orders, right, workspace_.bins.bin_of, right_);
    add_product(exec_, {{left_.values.data(), sums_.nodes()},
                        {right_.values.data(), sums_.nodes()},
                        {out_.values.data(), bins_},
                        bins_,
                        bins_,
                        sums_.nodes()});
  }

  void add_pairing(SkyRow a, SkyRow c, SkyRow b, SkyRow d) const {
    sums_.correlate({0, 0}, masks_({mask_of(a), mask_of(c), mask_of(b), mask_of(d)}), correlation_);
    bool const first = has_spin(a) && has_spin(c);
    bool const second = has_spin(b) && has_spin(d);
    if (!first || !second) return add_term({0, first || second ? 2 : 0}, weights(a, c, 0.5), weights(b, d, 1));
    for (int const sign : {1, -1}) {
      add_term({2, 2 * sign}, weights(a, c, 0.25), weights(b, d, 1));
      add_term({2, 2 * sign}, swapped_weights(a, c, -0.25 * sign), swapped_weights(b, d, 1));
    }
  }

  Exec exec_;
  sht::Workspace const& workspace_;
  MaskProductSpectra const& masks_;
  std::array<std::span<double const>, 3> spectra_;
  WignerSums<Exec> sums_;
  int bins_ = workspace_.bins.count();
  std::vector<double> shares_ = workspace_.bins.shares();
  std::vector<sht::RowPair> pairs_ = row_pairs(workspace_.fields);
  OwnRows<Exec> correlation_ = sums_.table(1);
  OwnRows<Exec> left_ = sums_.table(bins_);
  OwnRows<Exec> right_ = sums_.table(bins_);
  OwnRows<Exec> out_{exec_, "covariance", bins_, bins_};
};

/// Returns the matrix that takes the binned pseudo-spectra of two skies to the bandpowers of the first `spectra`.
std::vector<double> decoupling_matrix(sht::Workspace const& workspace, std::size_t spectra) {
  std::size_t const bins = workspace.bins.count();
  std::size_t const columns = workspace.spectra(true) * bins;
  std::vector<double> matrix(columns * columns);
  auto const mixed = workspace.mixed_spectra();
  for (std::size_t block = 0; block < mixed.size(); ++block) {
    std::size_t const size = mixed[block].size() * bins;
    auto const place = [&](std::size_t i) { return mixed[block][i / bins] * bins + i % bins; };
    for (std::size_t i = 0; i < size * size; ++i)
      matrix[place(i / size) * columns + place(i % size)] = workspace.blocks[block].inverse[i];
  }
  matrix.resize(spectra * bins * columns);
  return matrix;
}

}  // namespace

template <class Exec>
std::vector<double> gaussian_covariance(Exec const& exec, sht::Workspace const& workspace,
                                        MaskProductSpectra const& masks, std::array<std::span<double const>, 3> spectra,
                                        sht::DecouplerOptions const& options) {
  bool const of_two_skies = !spectra[1].empty() || !spectra[2].empty();
  std::size_t const wanted = workspace.spectra(of_two_skies);
  for (int i = 0; i < (of_two_skies ? 3 : 1); ++i) {
    int const count = i == 2 ? workspace.spectra(true) : spectra_of(workspace.fields);
    require(std::ssize(spectra[i]) == count * workspace.degrees() &&
                std::ranges::all_of(spectra[i], [](double value) { return std::isfinite(value); }),
            "the covariance needs the finite spectra ", spectrum_names(workspace.fields, count),
            " up to l = ", workspace.bins.lmax(),
            std::array{" of the first map", " of the second map", " between the maps"}[i]);
  }
  auto const pairs = row_pairs(workspace.fields);
  std::size_t const bins = workspace.bins.count();
  std::size_t const size = pairs.size() * bins;
  require_memory<Kokkos::OpenMP>(static_cast<Index>(32 * size * size), "sht: the covariance");
  PseudoCovariance<Exec> const pseudo(exec, workspace, masks, spectra, options.spare_nodes);
  std::vector<double> all(size * size);
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    for (std::size_t j = i; j < pairs.size(); ++j) {
      if (options.before_pass) options.before_pass();
      auto const block = pseudo.of(pairs[i], pairs[j]);
      for (std::size_t k = 0; k < block.size(); ++k)
        all[(i * bins + k / bins) * size + j * bins + k % bins] =
            all[(j * bins + k / bins) * size + i * bins + k % bins] = block[k];
    }
  }
  auto const decoupling = decoupling_matrix(workspace, wanted);
  auto const depth = static_cast<int>(size);
  auto covariance = product_of(exec, product_of(exec, decoupling, all, depth, true), decoupling, depth, true);
  require(std::ranges::all_of(covariance, [](double value) { return std::isfinite(value); }),
          "the covariance overflows, as the spectra are too large or the beam too small");
  return covariance;
}

#define THRESHER_INSTANTIATE(Exec)                                                                                \
  template std::vector<double> gaussian_covariance(Exec const&, sht::Workspace const&, MaskProductSpectra const&, \
                                                   std::array<std::span<double const>, 3>,                        \
                                                   sht::DecouplerOptions const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
