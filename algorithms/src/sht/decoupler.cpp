// This file takes masked skies to their pseudo-spectra, and on to bandpowers.

#include "sht/mask_set.hpp"

namespace thresher::detail {
namespace {

/// Turns the E or B of a masked sky into pure modes (Smith, Phys. Rev. D 74, 2006). Those add the analyses of the sky
/// times the mask's first derivatives, with spin 1, and times its second derivatives, with spin 0.
template <class Exec>
class Purifier {
 public:
  Purifier(MaskSet<Exec> const& masks, sht::Plan<Exec> const& plan, sht::Workspace const& workspace)
      : exec_(plan.exec()),
        band_(plan.band()),
        workspace_(workspace),
        of_spin_one_(masks.plan({.lmax = band_.lmax, .polarised = true, .spin = 1}), {sht::Fields::qu}),
        of_scalars_(plan),
        unmasked_(rows_that_fit(exec_, "unmasked", 2, plan.grid().pixels())),
        term_(rows_that_fit(exec_, "pure_term", 2, band_.size(), 2)) {}

  /// The caller puts Q and U here.
  double* unmasked() const { return unmasked_.values.data(); }

  /// Changes the last two rows of `alm`, and overwrites the first two of `spare`.
  void purify(OwnRows<Exec> const& derivatives, OwnRows<Exec> const& spare, OwnRows<Exec> const& alm) {
    for (int const order : {1, 2}) {
      // This is Q + i U, times the conjugate of the derivative.
      for (int const part : {0, 1}) {
        transform(exec_, "thresher::sht::multiply", AddProducts{part == 0 ? 1.0 : -1.0}, spare.part(part),
                  derivatives.part(2 * order - 2), unmasked_.part(part), derivatives.part(2 * order - 1),
                  unmasked_.part(1 - part));
      }
      (order == 1 ? of_spin_one_ : of_scalars_).iterate(spare.rows.from(0, 2), term_.rows, workspace_.iterations);
      filter_by(exec_, band_, term_.rows,
                [&](int row, int l) { return workspace_.purifies[row] ? purity_factor(l, order) : 0; });
      auto const modes = alm.part(alm.rows.count - 2, 2);
      transform(exec_, "thresher::sht::add", AddScaled{1}, modes, modes, term_.values);
    }
  }

 private:
  Exec exec_;
  sht::Band band_;
  sht::Workspace const& workspace_;
  sht::Analysis<Exec> of_spin_one_;
  sht::Analysis<Exec> of_scalars_;
  OwnRows<Exec> unmasked_;
  OwnRows<Exec> term_;
};

/// Holds the masks and their solved workspace, and the plans and buffers for skies of their nside.
template <class Exec>
class DecouplerOn final : public sht::Decoupler {
 public:
  DecouplerOn(Exec const& exec, sht::Workspace workspace, std::span<Array const> masks, sht::DecouplerOptions options)
      : exec_(exec),
        workspace_(std::move(workspace)),
        options_(std::move(options)),
        masks_(exec, masks, workspace_, options_) {
    workspace_.mask_lmax = masks_.band().lmax;
    require_overlap();
    if (workspace_.blocks.empty() || is_pure()) use_mask_alm(masks_.alm());
    auto const plan = masks_.plan({.lmax = band_.lmax, .polarised = workspace_.fields != sht::Fields::scalar});
    analysis_.emplace(plan, sht::AnalysisOptions{workspace_.fields});
    masked_ = rows_that_fit(exec_, "masked", rows_, masks_.grid().pixels());
    if (is_pure()) purifier_.emplace(masks_, plan, workspace_);
  }

  sht::Workspace const& workspace() const override { return workspace_; }
  Array masks() const override {
    return {masks_[0].data(), NumberType::of<double>(), {masks_.count(), masks_.grid().pixels()}};
  }
  double sky_fraction(int row) const override { return masks_.mean_product(mask_of(0, row), mask_of(1, row)); }

  sht::Measurement measure(std::span<sht::Recipe::Input const> skies, sht::MeasureOptions const& options) override {
    require(skies.size() == 1 || skies.size() == 2, "sht: there are ", skies.size(),
            " skies, but a spectrum has 1 or 2");
    bool const are_two = skies.size() == 2;
    workspace_.spectra(are_two);
    for (int sky = 0; sky < std::ssize(skies); ++sky) {
      try {
        analyse(sky, skies[sky], options.removes_monopole);
      } catch (sht::Refused& fault) {
        fault.input = sky;
        throw;
      }
    }
    sht::Measurement result{pseudo_spectra(0, are_two ? 1 : 0), {}, {}};
    if (!std::ranges::all_of(result.pseudo, sht::Preparation::is_finite))
      throw sht::Refused("the maps have values so large that the result overflows");
    result.bandpowers = workspace_.decouple(result.pseudo);
    if (!options.estimates_covariance) return result;
    result.covariance =
        are_two ? covariance(estimate(0, 0), estimate(1, 1), estimate(0, 1)) : covariance(estimate(0, 0), {}, {});
    return result;
  }

  std::vector<double> covariance(std::span<double const> first, std::span<double const> second,
                                 std::span<double const> between) override {
    return gaussian_covariance(
        exec_, workspace_, [&](std::array<int, 4> masks) { return masks_.product_spectrum(masks); },
        {first, second, between}, options_);
  }

 private:
  bool is_pure() const { return workspace_.purifies[0] || workspace_.purifies[1]; }
  int mask_of(int sky, int row) const { return workspace_.observations[sky].mask_of(workspace_.fields, row); }

  void require_overlap() const {
    for (auto const [first, second] : row_pairs(workspace_.fields)) {
      int const a = mask_of(0, first);
      int const b = mask_of(1, second);
      require(masks_.mean_product(a, b) > 0, a == b ? "the mask is 0 everywhere" : "the masks have no pixel in common");
    }
  }

  void use_mask_alm(OwnRows<Exec> const& alm) {
    auto const spectrum = [&](int a, int b) {
      return spectra_on_host(exec_, masks_.band(), alm.rows.row(a), alm.rows.row(b));
    };
    if (workspace_.blocks.empty()) workspace_.blocks = solve_coupling(exec_, workspace_, spectrum, options_);
    for (int sky = 0; sky < 2 && is_pure(); ++sky) {
      int const mask = mask_of(sky, rows_ - 1);
      if (!derivatives_.contains(mask)) derivatives_[mask] = masks_.derivatives(alm.rows.row(mask));
    }
  }

  /// Leaves the a_lm of the masked sky in `alm_`.
  void analyse(int sky, sht::Recipe::Input const& input, bool removes_monopole) {
    sht::RealIn<Exec> const maps(input.maps);
    require(maps.count == rows_ && maps.length == masked_.rows.length, "the maps are ", maps.count, " x ", maps.length,
            ", but the workspace is for ", rows_, " x ", masked_.rows.length);
    if (alm_[sky].values.size() == 0) alm_[sky] = rows_that_fit(exec_, "alm", rows_, band_.size(), 2);
    StoredMaps const stored{maps, input.preparation, nullptr, false,
                            input.preparation.nested ? nested_order(maps.length) : -1};
    bool const has_temperature = workspace_.fields != sht::Fields::qu;
    auto const mask = masks_[mask_of(sky, 0)];
    fill(exec_, "thresher::sht::clear", found_, 0);
    each_row(exec_, "thresher::sht::apply_masks", stored.patches(),
             ApplyMasks{stored, has_temperature ? 1 : 0, mask.data(), masks_[mask_of(sky, rows_ - 1)].data(),
                        masked_.values.data(), purifier_ ? purifier_->unmasked() : nullptr, found_.data()});
    auto const found = to_host(exec_, found_);
    if (found[0] > 0) throw sht::NotFinite(found[0], maps.count * maps.length - found[1]);
    if (found[2] > 0) {
      throw sht::Refused(
          message("the maps are unseen in ", found[2],
                  " of their pixels where the mask is not 0, which would bias the spectra; add those to the mask"));
    }
    if (removes_monopole && has_temperature) {
      AddScaled const less_mean{-masks_.mean(masked_.part(0)) / masks_.mean(mask)};
      transform(exec_, "thresher::sht::add", less_mean, masked_.part(0), masked_.part(0), mask);
    }
    analysis_.value().iterate(masked_.rows, alm_[sky].rows, workspace_.iterations);
    if (purifier_) purifier_->purify(derivatives_.at(mask_of(sky, rows_ - 1)), masked_, alm_[sky]);
  }

  std::vector<double> pseudo_spectra(int first, int second) const {
    auto spectra = spectra_on_host(exec_, band_, alm_[first].rows, alm_[second].rows);
    if (first == second) return spectra;
    auto const swapped = spectra_on_host(exec_, band_, alm_[second].rows, alm_[first].rows);
    spectra.insert(spectra.end(), swapped.begin() + rows_ * workspace_.degrees(), swapped.end());
    return spectra;
  }

  /// Returns the spectra that the maps would have without a mask, as well as a pseudo-spectrum tells them.
  std::vector<double> estimate(int first, int second) const {
    auto spectra = pseudo_spectra(first, second);
    auto const pairs = row_pairs(workspace_.fields);
    for (std::size_t i = 0; i < spectra.size(); ++i) {
      auto const [a, b] = pairs[i / workspace_.degrees()];
      double const shared = masks_.mean_product(mask_of(first, a), mask_of(second, b));
      spectra[i] = shared > 0 ? spectra[i] / shared : 0;
    }
    return spectra;
  }

  Exec exec_;
  sht::Workspace workspace_;
  sht::DecouplerOptions options_;
  MaskSet<Exec> masks_;
  int rows_ = rows_of(workspace_.fields);
  sht::Band band_{workspace_.bins.lmax()};
  Vector<Index, Exec> found_ = allocate<Index>(exec_, "thresher::sht::refused_pixels", 3);
  std::map<int, OwnRows<Exec>> derivatives_;
  std::optional<sht::Analysis<Exec>> analysis_;
  std::optional<Purifier<Exec>> purifier_;
  OwnRows<Exec> masked_;
  std::array<OwnRows<Exec>, 2> alm_;
};

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
std::shared_ptr<Decoupler> make_decoupler(Exec const& exec, Workspace workspace, std::span<Array const> masks,
                                          DecouplerOptions const& options) {
  workspace.check(std::ssize(masks));
  require(options.spare_nodes >= 0 && options.spare_nodes <= Band::max_degree, "sht: spare_nodes is ",
          options.spare_nodes);
  return std::make_shared<detail::DecouplerOn<Exec>>(exec, std::move(workspace), masks, options);
}

#define THRESHER_INSTANTIATE(Exec)                                                                   \
  template std::shared_ptr<Decoupler> make_decoupler(Exec const&, Workspace, std::span<Array const>, \
                                                     DecouplerOptions const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
