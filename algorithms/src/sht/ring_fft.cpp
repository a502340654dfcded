#include "sht/buffer.hpp"
#include "sht/each_row.hpp"
#include "sht/fft.hpp"
#include "sht/ring_fft.hpp"
#include "sht/ring_kernels.hpp"

#include <bit>
#include <map>

namespace thresher::detail {
namespace {

/// A GPU has five lengths, since each costs a plan and its launches. A CPU has two in each octave.
template <class Exec>
int padded_length(int length, int longest) {
  auto const power = [](int r) { return static_cast<int>(std::bit_ceil(2U * r - 1)); };
  if (is_gpu<Exec>) return max(power(length), power(longest) / 16);
  return power(length) / 4 * 3 >= 2 * length - 1 ? power(length) / 4 * 3 : power(length);
}

}  // namespace

/// The pairs run from the equator to the pole: first those of full length, then the split ones.
template <class Exec>
struct RingLayout {
  RingLayout(sht::Grid const& grid, sht::Band band) {
    auto const rings = grid.rings();
    int const last = static_cast<int>(rings.size()) - 1;
    int const full = rings[last / 2].pixels;
    phases = full;
    for (int r = last / 2; r >= 0; --r) {
      bool const split = rings[r].pixels < full;
      int const length = rings[r].pixels / (split ? 4 : 1);
      int const padded = split ? padded_length<Exec>(length, full / 4 - 1) : length;
      pairs.push_back({rings[r].first_pixel, rings[last - r].first_pixel, work, split ? phases : 0, filters, r,
                       last - r, length, padded, highest_order(band.lmax, rings[r].sin_theta),
                       grid.nside() > 0 && rings[r].phi0 != 0});
      int const values = split ? 4 * padded : padded;
      work += values;
      largest_work = max<Index>(largest_work, divide_up(values, 16) * 16);
      plain += split ? 0 : 1;
      phases += split ? length : 0;
      filters += split ? padded : 0;
    }
    if (!grid.geometry()) return;
    sht::CarAxis const& longitude = grid.geometry().value().longitude;
    columns = {static_cast<int>(longitude.length), longitude.step < 0};
    for (int m = 0; m <= band.mmax; ++m) {
      long double const angle = static_cast<long double>(m) * rings.front().phi0;
      turns.push_back({static_cast<double>(std::cos(angle)), static_cast<double>(std::sin(angle))});
    }
  }

  std::vector<RingPair> pairs;
  CarColumns columns;
  std::vector<Complex> turns;
  int plain = 0;
  Index work = 0;
  Index largest_work = 0;
  Index phases = 0;
  Index filters = 0;
};

/// A GPU takes all pairs through each step. A CPU's thread takes one pair through all steps, within its cache.
template <class Exec>
struct RingFft<Exec>::State {
  static constexpr bool gpu = is_gpu<Exec>;

  State(Exec const& instance, RingLayout<Exec> const& made, int highest)
      : exec(instance),
        layout(made),
        mmax(highest),
        pairs(exec, "ring_pairs", layout.pairs),
        turns(exec, "turns", layout.turns),
        phases(exec, "phases", layout.phases),
        filters(exec, "filters", layout.filters),
        work(exec, "ring_work", gpu ? layout.work : layout.largest_work * exec.concurrency()),
        plain(exec, layout.pairs.front().length, gpu ? layout.plain : 1) {
    for (auto first = layout.pairs.begin() + layout.plain; first != layout.pairs.end();) {
      auto const end =
          std::find_if(first, layout.pairs.end(), [&](RingPair const& pair) { return pair.padded != first->padded; });
      int const batch = 4 * (gpu ? static_cast<int>(end - first) : 1);
      classes.emplace(first->padded, Class{first->work, Fft<Exec>(exec, first->padded, batch)});
      first = end;
    }
    each_row(exec, "thresher::sht::phases", 1, RingKernel<1, RingStep::prepare>{steps<1>({}, {}), work.data()});
    run<4, RingStep::prepare, RingStep::keep_filter>("thresher::sht::chirps", {}, {});
    fence(exec, "thresher::sht::plan");
  }

  template <int Split>
  RingSteps<Split> steps(Modes const& modes, Matrix const& map, OrderSlots slots = {}) const {
    return {pairs.data() + (Split == 1 ? 0 : layout.plain),
            phases.data(),
            filters.data(),
            modes,
            mmax,
            map,
            slots,
            layout.columns,
            turns.data()};
  }

  /// `step(tag)` and `transform(turn)` do their part of the way from `First` to `Last`.
  template <int Split, RingStep First, RingStep Last, class Step, class Transform>
  static void sequence(Step const& step, Transform const& transform) {
    step(std::integral_constant<RingStep, First>{}, "_pack");
    if constexpr (Split == 4) transform(Turn::forward);
    if constexpr (First != RingStep::prepare) {
      if constexpr (Split == 4) step(std::integral_constant<RingStep, RingStep::convolve>{}, "_convolve");
      transform(Turn::backward);
    }
    step(std::integral_constant<RingStep, Last>{}, "_unpack");
  }

  template <int Split, RingStep First, RingStep Last>
  void run(std::string const& label, Modes const& modes, Matrix const& map, OrderSlots slots = {}) const {
    RingSteps<Split> const all = steps<Split>(modes, map, slots);
    int const count = Split == 1 ? layout.plain : static_cast<int>(layout.pairs.size()) - layout.plain;
    if constexpr (gpu) {
      sequence<Split, First, Last>(
          [&](auto step, char const* name) {
            each_row(exec, label + name, count, RingKernel<Split, decltype(step)::value>{all, work.data()});
          },
          [&](Turn turn) {
            ProfiledRegion const region(label + "_fft");
            if constexpr (Split == 1) plain(work.data(), turn);
            if constexpr (Split == 4) {
              for (auto const& entry : classes) entry.second.fft(work.data() + entry.second.work, turn);
            }
          });
    } else {
      take_turns(exec, label, count, 1 + count / 128, [&](int worker, int row) {
        Complex* const own = work.data() + worker * layout.largest_work;
        RingPair const& pair = all.pairs[row];
        sequence<Split, First, Last>(
            [&](auto step, char const* /*name*/) {
              RingKernel<Split, decltype(step)::value>{all, own}.on(pair, own, Share<1>{});
            },
            [&](Turn turn) { (Split == 1 ? plain : classes.at(pair.padded).fft)(own, turn, worker); });
      });
    }
  }

  /// The split pairs of one padded length share a transform.
  struct Class {
    Index work;
    Fft<Exec> fft;
  };

  Exec exec;
  RingLayout<Exec> layout;
  int mmax;
  Buffer<RingPair, Exec> pairs;
  Buffer<Complex, Exec> turns;
  Buffer<Phase, Exec> phases;
  Buffer<Complex, Exec> filters;
  Buffer<Complex, Exec> work;
  Fft<Exec> plain;
  std::map<int, Class> classes;
};

template <class Exec>
RingFft<Exec>::RingFft(Exec const& exec, sht::Grid const& grid, sht::Band band)
    : state_(std::make_unique<State>(exec, RingLayout<Exec>(grid, band), band.mmax)) {}

template <class Exec>
RingFft<Exec>::~RingFft() = default;

template <class Exec>
Index RingFft<Exec>::bytes(sht::Grid const& grid, sht::Band band) {
  RingLayout<Exec> const layout(grid, band);
  // cuFFT may take as much again as it transforms.
  return layout.phases * Index{sizeof(Phase)} +
         (layout.filters + (is_gpu<Exec> ? 2 * layout.work : 0)) * Index{sizeof(Complex)};
}

template <class Exec>
void RingFft<Exec>::synthesis(Modes const& modes, Matrix const& map, OrderSlots slots) const {
  state_->template run<1, RingStep::from_modes, RingStep::to_pixels>("thresher::sht::belt", modes, map, slots);
  state_->template run<4, RingStep::from_modes, RingStep::to_pixels>("thresher::sht::caps", modes, map, slots);
}

template <class Exec>
void RingFft<Exec>::transpose(Matrix const& map, Modes const& modes, OrderSlots slots) const {
  state_->template run<1, RingStep::from_pixels, RingStep::to_modes>("thresher::sht::belt_transpose", modes, map,
                                                                     slots);
  state_->template run<4, RingStep::from_pixels, RingStep::to_modes>("thresher::sht::caps_transpose", modes, map,
                                                                     slots);
}

#define THRESHER_INSTANTIATE(Exec) template class RingFft<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
