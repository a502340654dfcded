#include <thresher/core/detail/elementary.hpp>
#include <thresher/core/detail/pack.hpp>
#include <thresher/core/detail/team.hpp>
#include <thresher/core/philox.hpp>
#include <thresher/vector/random.hpp>

namespace thresher::vector {
namespace {

using detail::BitsOf;
using detail::fused;

/// One counter's 128 bits make one pack.
template <class Real>
constexpr int width = detail::pack_length<Real>;

template <class Real>
KOKKOS_FORCEINLINE_FUNCTION BitsOf<Real> word(RandomBits const& bits, int k) {
  if constexpr (sizeof(Real) == 4) {
    return bits.words[k];
  } else {
    return std::uint64_t{bits.words[2 * k]} << 32 | bits.words[2 * k + 1];
  }
}

/// In [0, 1), from the high bits.
template <class Real>
KOKKOS_FORCEINLINE_FUNCTION Real fraction(BitsOf<Real> bits) {
  constexpr int spare = 8 * sizeof(Real) - detail::fraction_bits<Real>;
  return detail::same_bits<Real>(detail::same_bits<BitsOf<Real>>(Real{1}) | bits >> spare) - 1;
}

/// In (0, 1], and finely spaced near 0, where the tails come from.
KOKKOS_FORCEINLINE_FUNCTION float positive_fraction(std::uint32_t bits) {
  return fused(static_cast<float>(static_cast<std::int32_t>(bits >> 1)), 0x1p-31F, 0x1p-32F);
}
KOKKOS_FORCEINLINE_FUNCTION double positive_fraction(std::uint64_t bits) { return 1 - fraction<double>(bits); }

/// Turns one counter's bits into a pack of uniform numbers.
template <class Real>
struct Uniform {
  Real low;
  Real range;
  Real greatest;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(BitsOf<Real> a, BitsOf<Real> b, Real& first, Real& second) const {
    first = detail::min(fused(fraction<Real>(a), range, low), greatest);
    second = detail::min(fused(fraction<Real>(b), range, low), greatest);
  }
};

/// Turns one counter's bits into a pack of normal numbers.
template <class Real>
struct Normal {
  Real mean;
  Real deviation;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(BitsOf<Real> a, BitsOf<Real> b, Real& first, Real& second) const {
    constexpr Real pi = std::numbers::pi_v<Real>;
    Real const radius = deviation * detail::math::sqrt(-2 * detail::logarithm(positive_fraction(a)));
    // An angle in the right half plane. The lowest bit, which it does not use, mirrors it.
    Real const angle = fused(fraction<Real>(b), pi, -pi / 2);
    first = fused(radius, detail::central_sine(angle), mean);
    second = fused(radius, detail::negate_if_odd(detail::central_sine(pi / 2 - detail::math::fabs(angle)), b), mean);
  }
};

/// Fills each pack from the counter that is its place.
template <class Exec, bool Aligned, class Real, class Distribution>
struct RandomKernel {
  static constexpr int threads = detail::tuned<Exec>(256, 1);
  static constexpr int resident = 1;
  static constexpr int depth = detail::tuned<Exec>(4, 2048);  // packs a thread draws
  static constexpr int tile = threads * depth;
  struct Shared {};

  Distribution distribution;
  std::uint64_t seed;
  std::uint64_t stream;
  Real* out;
  Index size;

  KOKKOS_FORCEINLINE_FUNCTION void operator()(detail::Team<Exec, threads> const& team, Shared& /*unused*/) const {
    Index const whole = size / width<Real>;
    auto const self = *this;
    Index const end = detail::min((team.index() + 1) * tile, whole);
    for (Index pack = team.index() * tile + team.rank(); pack < end; pack += threads) {
      detail::store_pack<Aligned>(self.out + pack * width<Real>, self.draw(pack));
    }
    if (team.index() == 0 && team.rank() == 0) {
      auto const rest = draw(whole);
      THRESHER_UNROLL
      for (int k = 0; k < width<Real>; ++k) {
        if (k < size % width<Real>) out[whole * width<Real> + k] = rest.values[k];
      }
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION detail::Pack<Real, width<Real>> draw(Index counter) const {
    auto const bits = philox(seed, stream, counter);
    detail::Pack<Real, width<Real>> pack;
    distribution(word<Real>(bits, 0), word<Real>(bits, 1), pack.values[0], pack.values[1]);
    if constexpr (width<Real> == 4) distribution(bits.words[2], bits.words[3], pack.values[2], pack.values[3]);
    return pack;
  }
};

template <class Exec, class Real, class Distribution, class Options>
void fill_from(Exec const& exec, char const* label, Vector<Real, Exec> const& out, Distribution const& distribution,
               Options const& options) {
  Index const size = length(out);
  detail::dispatch_alignment<Exec>(detail::is_aligned<width<Real>>(out.data()), [&](auto aligned) {
    using Kernel = RandomKernel<Exec, decltype(aligned)::value, Real, Distribution>;
    detail::launch_teams(exec, label, detail::divide_up(size, Kernel::tile * width<Real>),
                         Kernel{distribution, options.seed, options.stream, out.data(), size});
  });
}

template <class Real, class Exec>
void uniform(Exec const& exec, Vector<Real, Exec> const& out, UniformOptions const& options) {
  auto const low = static_cast<Real>(options.low);
  auto const high = static_cast<Real>(options.high);
  require(low < high && std::isfinite(high - low), "fill_uniform: low is ", options.low, " and high is ", options.high,
          ", but high - low must be positive and finite");
  fill_from(exec, "thresher::vector::uniform", out, Uniform<Real>{low, high - low, std::nextafter(high, low)}, options);
}

template <class Real, class Exec>
void normal(Exec const& exec, Vector<Real, Exec> const& out, NormalOptions const& options) {
  Normal<Real> const distribution{static_cast<Real>(options.mean), static_cast<Real>(options.deviation)};
  require(std::isfinite(distribution.mean), "fill_normal: mean is ", options.mean);
  require(std::isfinite(distribution.deviation) && options.deviation >= 0, "fill_normal: deviation is ",
          options.deviation);
  fill_from(exec, "thresher::vector::normal", out, distribution, options);
}

}  // namespace

template <class Exec>
void fill_uniform(Exec const& exec, Vector<float, Exec> const& out, UniformOptions const& options) {
  uniform<float>(exec, out, options);
}

template <class Exec>
void fill_uniform(Exec const& exec, Vector<double, Exec> const& out, UniformOptions const& options) {
  uniform<double>(exec, out, options);
}

template <class Exec>
void fill_normal(Exec const& exec, Vector<float, Exec> const& out, NormalOptions const& options) {
  normal<float>(exec, out, options);
}

template <class Exec>
void fill_normal(Exec const& exec, Vector<double, Exec> const& out, NormalOptions const& options) {
  normal<double>(exec, out, options);
}

#define THRESHER_INSTANTIATE_TYPE(Exec, Real)                                                \
  template void fill_uniform(Exec const&, Vector<Real, Exec> const&, UniformOptions const&); \
  template void fill_normal(Exec const&, Vector<Real, Exec> const&, NormalOptions const&);
#define THRESHER_INSTANTIATE(Exec) THRESHER_INSTANTIATE_TYPE(Exec, float) THRESHER_INSTANTIATE_TYPE(Exec, double)
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE_TYPE
#undef THRESHER_INSTANTIATE

}  // namespace thresher::vector
