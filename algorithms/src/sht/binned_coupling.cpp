// Bandpowers need the coupling matrix only after its rows have been summed into bins. That is done to the left table of
// d before the product, which so takes bins x lmax x nodes steps.

#include "sht/binned_coupling.hpp"
#include "sht/dense.hpp"
#include "sht/wigner_sums.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>

#include <algorithm>
#include <map>

namespace thresher::detail {
namespace {

/// Bins are too narrow if a bandpower is the difference of terms that are this many times as large.
constexpr double most_cancellation = 100;

/// Describes one of the two fields of a coupling.
struct CoupledField {
  int mask;
  int spin;
  bool is_pure;

  auto operator<=>(CoupledField const&) const = default;
};

/// Builds and inverts the binned coupling of each block of spectra.
template <class Exec>
class CouplingSolver {
 public:
  CouplingSolver(Exec const& exec, sht::Workspace const& workspace, MaskSpectra const& masks,
                 sht::DecouplerOptions const& options)
      : exec_(exec),
        workspace_(workspace),
        masks_(masks),
        options_(options),
        sums_(exec, workspace.bins.lmax(), workspace.mask_lmax, options.spare_nodes) {}

  sht::Workspace::Block solve(std::vector<int> const& spectra) {
    std::size_t const members = spectra.size();
    std::size_t const size = members * bins_;
    // These are [member, bin, member, l], and the same with the last axis binned.
    std::vector<double> rows(size * members * degrees_);
    std::vector<double> binned(size * size);
    for (std::size_t to = 0; to < members; ++to) {
      for (std::size_t from = 0; from < members; ++from) {
        auto const coupling = between(pairs_[spectra[to]], pairs_[spectra[from]]);
        for (std::size_t bin = 0; bin < bins_; ++bin) {
          std::size_t const row = (to * bins_ + bin) * members + from;
          for (std::size_t l = 0; l < degrees_; ++l) {
            double const value = rows[row * degrees_ + l] = coupling[bin * degrees_ + l];
            if (int const own = workspace_.bins.bin_of[l]; own >= 0)
              binned[row * bins_ + own] += value / workspace_.bins.factors[l];
          }
        }
      }
    }
    auto inverse = inverse_of(exec_, binned, static_cast<int>(size));
    require_wide_bins(binned, inverse, spectra);
    auto windows = product_of(exec_, inverse, rows, static_cast<int>(size));
    return {std::move(inverse), std::move(windows)};
  }

 private:
  CoupledField field(int sky, int row) const {
    int const spin = static_cast<int>(spin_of(workspace_.fields, row));
    return {workspace_.observations[sky].mask_of(workspace_.fields, row), spin,
            spin > 0 && workspace_.purifies[row + 2 - rows_of(workspace_.fields)]};
  }

  double beam(int sky, int row, std::size_t l) const {
    auto const& own = workspace_.observations[sky].beam;
    return own.empty() ? 1 : own[(own.size() > degrees_ ? row * degrees_ : 0) + l];
  }

  /// Returns what the true spectrum `from` adds to the binned pseudo-spectrum `to`, as [bin, l].
  std::vector<double> between(sht::RowPair to, sht::RowPair from) {
    CoupledField const first = field(0, to.first);
    CoupledField const second = field(1, to.second);
    std::vector<double> coupling = kernel(first, second, 1);
    if (first.spin > 0 && second.spin > 0) {
      // A spectrum gets M+ of itself. EE and BB get M- of each other, and EB and BE its negative.
      double const own_sign = to == from || to.first == to.second ? 0.5 : -0.5;
      double const mirrored_sign = to == from ? 1 : -1;
      std::ranges::transform(coupling, kernel(first, second, -1), coupling.begin(),
                             [&](double own, double mirrored) { return own_sign * (own + mirrored_sign * mirrored); });
    }
    std::vector<double> beams(degrees_);
    std::vector<bool> is_seen(bins_);
    for (std::size_t l = 0; l < degrees_; ++l) {
      beams[l] = beam(0, from.first, l) * beam(1, from.second, l);
      int const bin = workspace_.bins.bin_of[l];
      if (bin >= 0 && std::abs(beams[l]) > 1e-200 && shares_[l] > 0 &&
          static_cast<int>(l) >= max(first.spin, second.spin))
        is_seen[bin] = true;
    }
    for (std::size_t bin = 0; bin < bins_; ++bin) {
      require(is_seen[bin], "nothing can be measured in the bin around l = ", centres_[bin],
              ": the beam is 0 there, or it ends below l = 2, where polarisation begins");
      for (std::size_t l = 0; l < degrees_; ++l) coupling[bin * degrees_ + l] *= beams[l];
    }
    return coupling;
  }

  /// Returns the binned rows of K for the orders m and `sign` n, where those are the fields' spins.
  std::vector<double> const& kernel(CoupledField first, CoupledField second, int sign) {
    if (second < first) std::swap(first, second);
    std::vector<double>& known = kernels_[{first, second, sign}];
    if (!known.empty()) return known;
    if (options_.before_pass) options_.before_pass();
    auto const left = sums_.table(bins_);
    auto const correlation = sums_.table(1);
    auto const mask = masks_(first.mask, second.mask);
    // Each derivative on a pure field's mask lowers the spin of its harmonic.
    for (int a = 0; a <= (first.is_pure ? 2 : 0); ++a) {
      for (int b = 0; b <= (second.is_pure ? 2 : 0); ++b) {
        std::vector<double> spectrum = mask;
        for (int l = 0; l < std::ssize(mask); ++l) spectrum[l] *= derivative_factor(l, a) * derivative_factor(l, b);
        sums_.correlate({a, sign * b}, spectrum, correlation);
        std::vector<double> weights = shares_;
        for (int l = 0; l < std::ssize(weights); ++l) weights[l] *= purity_factor(l, a) * purity_factor(l, b);
        sums_.add({first.spin - a, sign * (second.spin - b)}, weights, workspace_.bins.bin_of, left,
                  correlation.values.data());
      }
    }
    std::vector<double> halves(degrees_);
    for (int l = 0; l < std::ssize(halves); ++l) halves[l] = l + 0.5;
    auto const right = sums_.by_degree({first.spin, sign * second.spin}, halves);
    OwnRows<Exec> const out(exec_, "coupling", bins_, degrees_);
    fill(exec_, "thresher::sht::clear", out.values, 0);
    add_product(exec_, {{left.values.data(), sums_.nodes()},
                        {right.values.data(), sums_.nodes()},
                        {out.values.data(), out.rows.length},
                        static_cast<int>(bins_),
                        static_cast<int>(degrees_),
                        sums_.nodes()});
    return known = to_host(exec_, out.values);
  }

  /// A row of the inverse times its own column of the matrix gives 1. The sizes of those terms say how much cancels,
  /// whatever the beams and the factors f_l are.
  void require_wide_bins(std::vector<double> const& matrix, std::vector<double> const& inverse,
                         std::vector<int> const& spectra) const {
    std::size_t const size = spectra.size() * bins_;
    for (std::size_t i = 0; i < size; ++i) {
      double terms = 0;
      for (std::size_t j = 0; j < size; ++j) terms += std::abs(inverse[i * size + j] * matrix[j * size + i]);
      if (terms <= most_cancellation) continue;
      std::string const name = spectrum_names(workspace_.fields, spectra[i / bins_] + 1);
      throw std::invalid_argument(message("the bins are too narrow for the mask, which leaves too little sky to tell ",
                                          name.substr(name.size() - 2), " around l = ", centres_[i % bins_],
                                          " from the other bandpowers; make them wider"));
    }
  }

  Exec exec_;
  sht::Workspace const& workspace_;
  MaskSpectra const& masks_;
  sht::DecouplerOptions const& options_;
  WignerSums<Exec> sums_;
  std::size_t bins_ = workspace_.bins.count();
  std::size_t degrees_ = workspace_.degrees();
  std::vector<double> shares_ = workspace_.bins.shares();
  std::vector<double> centres_ = workspace_.bins.centres();
  std::vector<sht::RowPair> pairs_ = row_pairs(workspace_.fields);
  std::map<std::tuple<CoupledField, CoupledField, int>, std::vector<double>> kernels_;
};

}  // namespace

template <class Exec>
std::vector<sht::Workspace::Block> solve_coupling(Exec const& exec, sht::Workspace const& workspace,
                                                  MaskSpectra const& masks, sht::DecouplerOptions const& options) {
  CouplingSolver<Exec> solver(exec, workspace, masks, options);
  std::vector<sht::Workspace::Block> blocks;
  for (auto const& spectra : workspace.mixed_spectra()) blocks.push_back(solver.solve(spectra));
  return blocks;
}

#define THRESHER_INSTANTIATE(Exec)                                                                                   \
  template std::vector<sht::Workspace::Block> solve_coupling(Exec const&, sht::Workspace const&, MaskSpectra const&, \
                                                             sht::DecouplerOptions const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
