// A pixel's nearest masked neighbour on any ring is the one nearest in longitude. So a table of those reduces the
// search from all pixels within the radius to one for each ring. Angles are compared as haversines, sin^2(angle / 2).

#include "sht/buffer.hpp"
#include "sht/each_row.hpp"
#include "sht/modes.hpp"

#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/sht/masks.hpp>

namespace thresher::detail {
namespace {

/// Holds a ring in the form that the search needs.
struct MaskRing {
  double theta;
  double sin_theta;
  double shift;  // of the first pixel, in pixels
  Index first_pixel;
  int pixels;
};

/// Finds the nearest masked pixel on the same ring for each pixel, or -1. A thread takes a ring.
struct FindMaskedOnRing {
  static constexpr int rings_a_row = 32;
  MaskRing const* rings;
  int count;
  Matrix mask;
  int* nearest;

  template <class Share>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(int row, Share const& share) const {
    share.each(row * rings_a_row, min((row + 1) * rings_a_row, count), [&](int r) {
      int const n = rings[r].pixels;
      Index const start = rings[r].first_pixel;
      int first = -1;
      int last = -1;
      for (int j = 0; j < n; ++j) {
        if (mask.real(start + j) <= 0) last = j;
        if (first < 0) first = last;
        nearest[start + j] = last;
      }
      for (int j = n - 1, next = first + n; j >= 0 && first >= 0; --j) {
        int const before = nearest[start + j] < 0 ? last - n : nearest[start + j];
        if (before == j) next = j;
        int const found = j - before <= next - j ? before : next;
        nearest[start + j] = found < 0 ? found + n : found >= n ? found - n : found;
      }
    });
  }
};

/// Tapers the pixels of a ring, and flags values that a mask cannot have.
struct TaperMask {
  /// So many pixels share a first search from their middle, which most often finds that all are far from the edge.
  static constexpr int run = 16;

  MaskRing const* rings;
  int count;
  int const* nearest;  // or null, to taper nothing
  Matrix mask;
  Matrix out;
  double radius;
  bool is_c1;
  int* has_fault;

  KOKKOS_FORCEINLINE_FUNCTION static double haversine(double angle) {
    double const half = central_sine(angle / 2);
    return half * half;
  }

  /// Lowers `best` to the haversine from the point to the nearest masked pixel of `ring`. Returns false if the ring is
  /// too far away for that. The point's longitude is in turns.
  KOKKOS_FORCEINLINE_FUNCTION bool look_on(MaskRing const& ring, MaskRing const& own, double turns,
                                           double& best) const {
    double const apart = haversine(ring.theta - own.theta);
    if (apart >= best) return false;
    double const place = turns * ring.pixels - ring.shift;
    int const after = static_cast<int>(place + 1);
    int const left = nearest[ring.first_pixel + (after == 0 ? ring.pixels : after) - 1];
    if (left < 0) return true;
    int const right = nearest[ring.first_pixel + (after >= ring.pixels ? 0 : after)];
    auto const gap = [&](int j) { return min(math::fabs(place - j), math::fabs(ring.pixels - math::fabs(place - j))); };
    double const along = haversine(2 * std::numbers::pi * min(gap(left), gap(right)) / ring.pixels);
    best = min(best, apart + own.sin_theta * ring.sin_theta * along);
    return true;
  }

  /// Returns the haversine from a pixel to the nearest masked one, but at most `best`.
  KOKKOS_FORCEINLINE_FUNCTION double search(int r, int j, double best) const {
    MaskRing const own = rings[r];
    double const turns = (j + own.shift) / own.pixels;
    bool north = true;
    bool south = true;
    for (int k = 0; north || south; ++k) {
      south = south && r + k < count && look_on(rings[r + k], own, turns, best);
      north = north && r - k > 0 && look_on(rings[r - k - 1], own, turns, best);
    }
    return best;
  }

  KOKKOS_FORCEINLINE_FUNCTION double taper(double x) const {
    if (x >= 1) return 1;
    return is_c1 ? x - sine(2 * std::numbers::pi * x) / (2 * std::numbers::pi) : haversine(std::numbers::pi * x);
  }

  template <class Share>
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(int r, Share const& share) const {
    MaskRing const ring = rings[r];
    double const limit = haversine(radius);
    double const reach = radius + run * std::numbers::pi * ring.sin_theta / ring.pixels;
    double const wide_limit = reach < std::numbers::pi ? haversine(reach) : 2;
    share.each(0, (ring.pixels + run - 1) / run, [&](int number) {
      int const first = number * run;
      int const end = min(first + run, ring.pixels);
      bool const is_near = nearest != nullptr && search(r, (first + end) / 2, wide_limit) < wide_limit;
      for (int j = first; j < end; ++j) {
        double const stored = mask.real(ring.first_pixel + j);
        double const weight = sht::Preparation{}.is_marked(stored) ? 0 : stored;
        if (!sht::is_mask_weight(weight)) raise_flag(*has_fault);
        out.set(ring.first_pixel + j,
                is_near && weight > 0 ? weight * taper(math::sqrt(search(r, j, limit) / limit)) : weight);
      }
    });
  }
};

}  // namespace
}  // namespace thresher::detail

namespace thresher::sht {

template <class Exec>
void apodise(Exec const& exec, RealIn<Exec> mask, RealOut<Exec> out, Apodisation const& apodisation) {
  require(mask.count == 1 && nside_of(mask.length) > 0, "a mask is ", mask.count, " x ", mask.length,
          ", but must be one map of 12 nside^2 pixels");
  require(out.count == 1 && out.length == mask.length && out.data != mask.data,
          "sht: the output must be another map of the mask's size");
  require(apodisation.degrees >= 0 && apodisation.degrees <= 180, "the apodisation is ", apodisation.degrees,
          " degrees, but must be from 0 to 180");
  Grid const grid = Grid::healpix(nside_of(mask.length));
  std::vector<detail::MaskRing> table;
  for (Ring const& ring : grid.rings()) {
    table.push_back({std::atan2(ring.sin_theta, ring.cos_theta), ring.sin_theta, ring.phi0 != 0 ? 0.5 : 0,
                     ring.first_pixel, ring.pixels});
  }
  auto const count = static_cast<int>(table.size());
  detail::Buffer<detail::MaskRing, Exec> const rings(exec, "mask_rings", table);
  auto const has_fault = to_device(exec, "thresher::sht::fault", std::vector<int>{0});
  detail::Buffer<int, Exec> nearest;
  // A far smaller radius reaches no neighbour, and its haversine might underflow.
  if (apodisation.degrees > 1e-6) {
    require_memory<Exec>(4 * mask.length, "sht: the apodisation");
    nearest = {exec, "nearest", mask.length};
    constexpr int rings_a_row = detail::FindMaskedOnRing::rings_a_row;
    detail::each_row<rings_a_row>(exec, "thresher::sht::find_masked", (count + rings_a_row - 1) / rings_a_row,
                                  detail::FindMaskedOnRing{rings.data(), count, mask, nearest.data()});
  }
  detail::each_row<128>(
      exec, "thresher::sht::taper", count,
      detail::TaperMask{rings.data(), count, nearest.data(), mask, out, apodisation.degrees * std::numbers::pi / 180,
                        apodisation.taper == Apodisation::Taper::c1, has_fault.data()});
  require(to_host(exec, has_fault).front() == 0, "a mask has a value that is negative, NaN or infinite");
}

#define THRESHER_INSTANTIATE(Exec) template void apodise(Exec const&, RealIn<Exec>, RealOut<Exec>, Apodisation const&);
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
