// This file swaps the bytes of stored maps, and adds up their pixels, on the device.

#include "sht/buffer.hpp"
#include "sht/prepare_kernels.hpp"

#include <thresher/core/detail/team.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/sht/intake.hpp>

#include <array>
#include <numbers>
#include <utility>

namespace thresher::detail {
namespace {

struct ReverseBytes {
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t operator()(std::uint32_t word) const {
    return word << 24 | (word & 0xFF00) << 8 | (word >> 8 & 0xFF00) | word >> 24;
  }
  KOKKOS_FORCEINLINE_FUNCTION std::uint64_t operator()(std::uint64_t word) const {
    return std::uint64_t{(*this)(static_cast<std::uint32_t>(word))} << 32 |
           (*this)(static_cast<std::uint32_t>(word >> 32));
  }
};

constexpr int summed_patch = 4096;

/// A team finds two sums over a patch, to which `terms(i, first, second)` adds. Every backend adds in the same order,
/// as long as the terms leave the compiler no product to fuse.
template <class Exec, class Terms>
struct PatchSumKernel {
  static constexpr int lanes = 256;
  static constexpr int threads = tuned<Exec>(lanes, 1);
  static constexpr int resident = 4;
  struct Shared {
    double first[lanes];
    double second[lanes];
  };

  Terms terms;
  Index size;
  double* sums;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    Terms const own = terms;  // which no store can change
    for (int i = team.rank(); i < lanes; i += threads) shared.first[i] = shared.second[i] = 0;
    Index const end = min((team.index() + 1) * summed_patch, size);
    for (Index begin = team.index() * summed_patch; begin < end; begin += lanes) {
      int const count = static_cast<int>(min<Index>(lanes, end - begin));
      for (int i = team.rank(); i < count; i += threads) own(begin + i, shared.first[i], shared.second[i]);
    }
    for (int half = lanes / 2; half > 0; half /= 2) {
      team.barrier();
      for (int i = team.rank(); i < half; i += threads) {
        shared.first[i] += shared.first[i + half];
        shared.second[i] += shared.second[i + half];
      }
    }
    if (team.rank() > 0) return;
    sums[2 * team.index()] = shared.first[0];
    sums[2 * team.index() + 1] = shared.second[0];
  }
};

/// Counts the values that are marked, and those that are not finite.
template <class Real>
struct OddTerms {
  Real const* values;
  sht::Preparation rule;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, double& marked, double& not_finite) const {
    marked += rule.is_marked(values[i]) ? 1.0 : 0.0;
    not_finite += sht::Preparation::is_finite(values[i]) ? 0.0 : 1.0;
  }
};

/// Finds the same pixel in maps and a mask, whatever order each has.
struct PixelWalk {
  struct Pixel {
    Index nested;
    Index ring;
    double weight;
    double area;  // in units of the whole sky divided by the map's pixels
  };

  double const* mask;  // or null
  bool mask_is_nested;
  int order;            // of the NESTED numbers, or -1 if all arrays are in RING order
  double const* areas;  // of a pixel in each row of a CAR map, or null
  Index columns;

  KOKKOS_FORCEINLINE_FUNCTION Pixel operator[](Index i) const {
    Index const ring = order < 0 ? i : sht::ring_from_nested(order, static_cast<int>(i));
    return {i, ring, mask == nullptr ? 1 : mask[mask_is_nested ? i : ring], areas == nullptr ? 1 : areas[i / columns]};
  }
};

struct WalkedMaps {
  Matrix maps;
  sht::Preparation rule;

  KOKKOS_FORCEINLINE_FUNCTION double at(int row, PixelWalk::Pixel const& pixel) const {
    return maps.real(row * maps.length + (rule.nested ? pixel.nested : pixel.ring));
  }
  KOKKOS_FORCEINLINE_FUNCTION bool hides(int row, PixelWalk::Pixel const& pixel) const {
    return rule.hides(row, at(row, pixel), pixel.weight);
  }
};

/// Adds up the first row's weighted values, and their weights.
struct MonopoleTerms {
  PixelWalk walk;
  WalkedMaps input;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, double& values, double& weights) const {
    auto const pixel = walk[i];
    if (input.hides(0, pixel)) return;
    values = ::fma(pixel.weight * pixel.area, input.at(0, pixel), values);
    weights = ::fma(pixel.weight, pixel.area, weights);
  }
};

/// Adds up the squared weights of what both inputs show, in T and in any Q.
struct FractionTerms {
  PixelWalk walk;
  WalkedMaps first;
  WalkedMaps last;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(Index i, double& of_t, double& of_q) const {
    auto const pixel = walk[i];
    auto const add = [&](int row, double& sum) {
      if (!first.hides(row, pixel) && !last.hides(row, pixel))
        sum = ::fma(pixel.weight * pixel.weight, pixel.area, sum);
    };
    add(0, of_t);
    if (first.maps.count > 1) add(1, of_q);
  }
};

/// Returns nothing unless the grid is CAR.
std::vector<double> areas_in_rows(sht::Grid const& grid) {
  if (!grid.geometry()) return {};
  Index const columns = grid.geometry().value().longitude.length;
  std::vector<double> areas(grid.pixels() / columns);
  for (sht::Ring const& ring : grid.rings()) {
    if (ring.first_pixel >= 0)
      areas[ring.first_pixel / columns] = ring.weight * static_cast<double>(grid.pixels()) / (4 * std::numbers::pi);
  }
  return areas;
}

template <class Exec>
class IntakeOn final : public sht::Intake {
 public:
  IntakeOn(Exec const& exec, Index pixels, std::vector<double> const& areas)
      : exec_(exec),
        pixels_(pixels),
        areas_(exec, "areas", areas),
        covers_sky_(std::reduce(areas.begin(), areas.end()) >= (1 - 1e-12) * static_cast<double>(areas.size())) {}

  void order_bytes(Array& maps) override {
    if (!std::exchange(maps.type.swapped, false)) return;
    auto const reverse = [&]<class Word>(Word* words) {
      Vector<Word, Exec> const all(words, maps.size());
      transform(exec_, "thresher::sht::swap_bytes", ReverseBytes{}, all, all);
    };
    sht::RealOut<Exec>(maps).is_float ? reverse(static_cast<std::uint32_t*>(maps.data))
                                      : reverse(static_cast<std::uint64_t*>(maps.data));
  }

  std::vector<double> take(std::span<sht::Recipe::Input> inputs, sht::IntakeOptions const& options) override {
    check(inputs);
    bool is_whole = covers_sky_ && !options.mask;
    for (sht::Recipe::Input& input : inputs) {
      order_bytes(input.maps);
      sht::OddPixels const odd = input.odd_pixels.emplace(count_odd_pixels(walked(input)));
      is_whole = is_whole && odd.marked + odd.not_finite == 0;
      if (!options.finds_monopoles) continue;
      MonopoleTerms const terms{walk(options, input.preparation.nested), walked(input)};
      auto const [values, weights] = sums_of("thresher::sht::monopole", pixels_, terms);
      input.preparation.monopole = static_cast<double>(weights == 0 ? 0 : values / weights);
    }
    if (is_whole) return {};
    WalkedMaps const first = walked(inputs.front());
    WalkedMaps const last = walked(inputs.back());
    FractionTerms const terms{walk(options, first.rule.nested || last.rule.nested), first, last};
    auto const [of_t, of_q] = sums_of("thresher::sht::sky_fractions", pixels_, terms);
    std::vector<double> fractions{static_cast<double>(of_t / pixels_), static_cast<double>(of_q / pixels_)};
    if (first.maps.count == 1) fractions.pop_back();
    return fractions;
  }

 private:
  static WalkedMaps walked(sht::Recipe::Input const& input) {
    return {sht::RealIn<Exec>(input.maps), input.preparation};
  }

  void check(std::span<sht::Recipe::Input const> inputs) const {
    require(inputs.size() == 1 || inputs.size() == 2, "sht: an intake takes 1 or 2 inputs, not ", inputs.size());
    auto const rows = max<Index>(walked(inputs.front()).maps.count, 1);
    for (sht::Recipe::Input const& input : inputs) {
      Matrix const maps = walked(input).maps;
      require(maps.count == rows && maps.length == pixels_, "sht: an input is ", maps.count, " x ", maps.length,
              ", but must be ", rows, " x ", pixels_);
    }
  }

  /// A mask may come in either order. So that this changes no sum, it is walked in NESTED order wherever there is one.
  PixelWalk walk(sht::IntakeOptions const& options, bool has_nested_maps) const {
    bool const is_car = areas_.size() > 0;
    bool const can_nest = !is_car && std::has_single_bit(static_cast<unsigned>(sht::nside_of(pixels_)));
    bool const is_nested = has_nested_maps || (options.mask && (can_nest || options.mask_is_nested));
    return {weights_in(options.mask, pixels_), options.mask_is_nested, is_nested ? nested_order(pixels_) : -1,
            is_car ? areas_.data() : nullptr, is_car ? pixels_ / areas_.size() : 0};
  }

  sht::OddPixels count_odd_pixels(WalkedMaps const& input) {
    auto const count = [&]<class Real>(Real const* values) {
      return sums_of("thresher::sht::count_odd_pixels", input.maps.count * pixels_, OddTerms<Real>{values, input.rule});
    };
    auto const [marked, not_finite] = input.maps.is_float ? count(static_cast<float const*>(input.maps.data))
                                                          : count(static_cast<double const*>(input.maps.data));
    return {static_cast<Index>(marked), static_cast<Index>(not_finite)};
  }

  /// The host adds up the patches' sums, in long double.
  template <class Terms>
  std::array<long double, 2> sums_of(char const* label, Index size, Terms const& terms) {
    Index const patches = divide_up(size, summed_patch);
    if (sums_.size() < 2 * patches) sums_ = {exec_, "patch_sums", 2 * patches};
    launch_teams(exec_, label, patches, PatchSumKernel<Exec, Terms>{terms, size, sums_.data()});
    std::array<long double, 2> totals{};
    for (Index i = 0; double const sum : to_host(exec_, Vector<double, Exec>(sums_.data(), 2 * patches)))
      totals[i++ % 2] += sum;
    return totals;
  }

  Exec exec_;
  Index pixels_;
  Buffer<double, Exec> areas_;
  bool covers_sky_;
  Buffer<double, Exec> sums_;
};

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
std::shared_ptr<Intake> make_intake(Exec const& exec, Grid const& grid) {
  return std::make_shared<detail::IntakeOn<Exec>>(exec, grid.pixels(), detail::areas_in_rows(grid));
}

#define THRESHER_INSTANTIATE(Exec) template std::shared_ptr<Intake> make_intake(Exec const&, Grid const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
