// This file checks a batch, and takes each field of it through the two stages of a transform.

#include "sht/buffer.hpp"
#include "sht/legendre.hpp"
#include "sht/ring_fft.hpp"
#include "sht/spin_stage.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/memory.hpp>
#include <thresher/sht/plan.hpp>

namespace thresher::sht {

/// Holds the two stages, and the modes that pass between them.
template <class Exec>
struct Plan<Exec>::State {
  using Modes = detail::Modes;

  State(Exec instance, Grid given, PlanOptions const& options)
      : exec(std::move(instance)),
        grid(std::move(given)),
        band(options.band_on(grid)),
        polarised(options.polarised),
        most_rows(most_rows_of(grid, options)),
        legendre(exec, grid, band, spin_of_series(grid, options), most_rows),
        rings(exec, grid, band),
        storage(exec, "modes", most_rows * own_modes(grid, options, nullptr).row_stride),
        modes(own_modes(grid, options, storage.data())) {
    modes.trimmed = spin_of_series(grid, options) <= 2;
    if (!lowers_spin(grid, options)) return;
    // The transpose also sums a few slots that no order has, and ignores the results.
    detail::fill(exec, "thresher::sht::clear",
                 Vector<double, Exec>(reinterpret_cast<double*>(storage.data()), 2 * storage.size()), 0);
    other_spin.emplace(exec, grid, band, options.spin);
  }

  static bool lowers_spin(Grid const& grid, PlanOptions const& options) {
    return options.polarised && options.spin != 2 && options.spin <= detail::SpinStage<Exec>::highest_spin(grid);
  }
  static int spin_of_series(Grid const& grid, PlanOptions const& options) {
    return options.polarised && !lowers_spin(grid, options) ? options.spin : 0;
  }

  static int most_rows_of(Grid const& grid, PlanOptions const& options) {
    return options.polarised ? 2 : detail::Legendre<Exec>::most_rows(grid, options.band_on(grid), options.batch);
  }

  static Modes own_modes(Grid const& grid, PlanOptions const& options, detail::Complex* data) {
    Band const band = options.band_on(grid);
    int const last = lowers_spin(grid, options)
                         ? detail::SpinStage<Exec>::slots(band, options.spin).first_low + options.spin
                         : band.mmax;
    Index const block_stride = (std::ssize(grid.rings()) | 1) * Modes::block;  // odd, for the sake of the caches
    return {data, detail::divide_up(last + 1, Modes::block) * block_stride, block_stride, Modes::block, true};
  }

  Modes given_modes(typename RingModes<Exec>::const_type const& view, Index rows) const {
    require(!other_spin && modes.trimmed, "sht: the stages can be called alone only for spins 0 and 2");
    Index const count = std::ssize(grid.rings());
    Index const orders = band.mmax + 1;
    auto const extent = [&](int d) { return static_cast<Index>(view.extent(d)); };
    require(extent(0) == rows && extent(1) == count && extent(2) == orders && view.span_is_contiguous(),
            "sht: the modes are ", extent(0), " x ", extent(1), " x ", extent(2), ", but must be a contiguous ", rows,
            " x ", count, " x ", orders);
    return {reinterpret_cast<detail::Complex*>(const_cast<Kokkos::complex<double>*>(view.data())), count * orders,
            Modes::block, orders, false};
  }

  void check_maps(detail::Matrix const& maps) const {
    require(maps.length == grid.pixels(), "sht: a map has ", maps.length, " pixels, but the grid ", grid.pixels());
  }

  void check_fields(detail::Matrix const& alm, Fields fields) const {
    detail::check_alm(band, alm);
    detail::check_skies(alm.count, fields);
    require(polarised || fields == Fields::scalar, "sht: Q and U need a plan that is polarised");
  }

  /// Returns null if the Legendre stage takes a field by itself.
  detail::SpinStage<Exec> const* stage_for(Spin spin) const {
    return spin == Spin::two && other_spin ? &*other_spin : nullptr;
  }

  /// A pass takes one field, or a few neighbouring fields of spin 0, which then share their recurrences.
  template <class Pass>
  void each_pass(Index rows, Fields fields, bool transposed, Pass const& pass) const {
    for (Index first = 0; first < rows;) {
      if (before_pass) before_pass();
      Spin const spin = spin_of(fields, first);
      int count = 1;
      while (count < most_rows && first + count < rows && spin_of(fields, first + count) == spin) ++count;
      count = detail::rows_of_pass(count, transposed);
      pass(first, count, spin);
      first += count;
    }
  }

  Exec exec;
  Grid grid;
  Band band;
  bool polarised;
  int most_rows;
  detail::Legendre<Exec> legendre;
  detail::RingFft<Exec> rings;
  detail::Buffer<detail::Complex, Exec> storage;
  Modes modes;
  std::optional<detail::SpinStage<Exec>> other_spin;
  std::function<void()> before_pass;
};

template <class Exec>
Plan<Exec>::Plan(Exec const& exec, Grid const& grid, PlanOptions const& options) {
  require_memory<Exec>(bytes(grid, options),
                       message("sht: a plan for ", grid.pixels(), " pixels and lmax ", options.band_on(grid).lmax));
  state_ = std::make_shared<State>(exec, grid, options);
}

template <class Exec>
std::int64_t Plan<Exec>::bytes(Grid const& grid, PlanOptions const& options) {
  Band const band = Band::checked(options.band_on(grid).lmax, options.band_on(grid).mmax);
  require(!options.polarised || options.spin == 2 || (options.spin >= 0 && options.spin <= band.lmax), "sht: spin is ",
          options.spin, ", but must be from 0 to lmax, ", band.lmax);
  require(options.batch >= 1, "sht: batch is ", options.batch, ", but must be at least 1");
  int const rows = State::most_rows_of(grid, options);
  return detail::Legendre<Exec>::bytes(grid, band, State::spin_of_series(grid, options), rows) +
         detail::RingFft<Exec>::bytes(grid, band) +
         (State::lowers_spin(grid, options) ? detail::SpinStage<Exec>::bytes(grid, band, options.spin) : 0) +
         rows * State::own_modes(grid, options, nullptr).row_stride * Index{sizeof(detail::Complex)};
}

template <class Exec>
Exec const& Plan<Exec>::exec() const {
  return state_->exec;
}

template <class Exec>
Grid const& Plan<Exec>::grid() const {
  return state_->grid;
}

template <class Exec>
Band Plan<Exec>::band() const {
  return state_->band;
}

template <class Exec>
void Plan<Exec>::check(ComplexIn<Exec> alm, RealIn<Exec> maps, Fields fields) const {
  state_->check_maps(maps);
  require(maps.count == alm.count, "sht: there are ", maps.count, " maps, but ", alm.count, " rows of a_lm");
  state_->check_fields(alm, fields);
}

template <class Exec>
void Plan<Exec>::before_each_pass(std::function<void()> visit) {
  state_->before_pass = std::move(visit);
}

template <class Exec>
void Plan<Exec>::synthesis(ComplexIn<Exec> alm, RealOut<Exec> maps, Fields fields) const {
  State const& s = *state_;
  check(alm, maps, fields);
  s.each_pass(alm.count, fields, false, [&](Index first, int count, Spin spin) {
    auto const* const other = s.stage_for(spin);
    other ? other->synthesis(s.legendre, alm.from(first, count), s.modes)
          : s.legendre.synthesis(alm.from(first, count), s.modes, spin);
    for (int row = 0; row < count; ++row)
      s.rings.synthesis(s.modes.from(row), maps.row(first + row), other ? other->slots() : detail::OrderSlots{});
  });
}

template <class Exec>
void Plan<Exec>::adjoint(RealIn<Exec> maps, ComplexOut<Exec> alm, Fields fields) const {
  State const& s = *state_;
  check(alm, maps, fields);
  s.each_pass(alm.count, fields, true, [&](Index first, int count, Spin spin) {
    auto const* const other = s.stage_for(spin);
    for (int row = 0; row < count; ++row)
      s.rings.transpose(maps.row(first + row), s.modes.from(row), other ? other->slots() : detail::OrderSlots{});
    other ? other->transpose(s.legendre, s.modes, alm.from(first, count))
          : s.legendre.transpose(s.modes, alm.from(first, count), spin);
  });
}

template <class Exec>
void Plan<Exec>::legendre(ComplexIn<Exec> alm, RingModes<Exec> const& modes, Fields fields) const {
  state_->check_fields(alm, fields);
  auto const given = state_->given_modes(modes, alm.count);
  state_->each_pass(alm.count, fields, false, [&](Index first, int count, Spin spin) {
    state_->legendre.synthesis(alm.from(first, count), given.from(first), spin);
  });
}

template <class Exec>
void Plan<Exec>::legendre_transpose(typename RingModes<Exec>::const_type const& modes, ComplexOut<Exec> alm,
                                    Fields fields) const {
  state_->check_fields(alm, fields);
  auto const given = state_->given_modes(modes, alm.count);
  state_->each_pass(alm.count, fields, true, [&](Index first, int count, Spin spin) {
    state_->legendre.transpose(given.from(first), alm.from(first, count), spin);
  });
}

template <class Exec>
void Plan<Exec>::ring_fft(typename RingModes<Exec>::const_type const& modes, RealOut<Exec> maps) const {
  state_->check_maps(maps);
  auto const given = state_->given_modes(modes, maps.count);
  for (Index row = 0; row < maps.count; ++row) state_->rings.synthesis(given.from(row), maps.row(row));
}

template <class Exec>
void Plan<Exec>::ring_fft_transpose(RealIn<Exec> maps, RingModes<Exec> const& modes) const {
  state_->check_maps(maps);
  auto const given = state_->given_modes(modes, maps.count);
  for (Index row = 0; row < maps.count; ++row) state_->rings.transpose(maps.row(row), given.from(row));
}

#define THRESHER_INSTANTIATE(Exec) template class Plan<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
