#pragma once

#include <thresher/core/memory.hpp>
#include <thresher/sht/detail/buffer.hpp>
#include <thresher/sht/detail/legendre.hpp>
#include <thresher/sht/detail/ring_fft.hpp>

#include <functional>

namespace thresher::detail {

/// A plan's stages, its checks, and the way of a batch through them.
template <class Exec>
class Transformer {
 public:
  Transformer(Exec const& exec, sht::Grid grid, sht::Band band, bool polarised)
      : exec_(exec),
        grid_(std::move(grid)),
        band_(affordable(grid_, band, polarised)),
        polarised_(polarised),
        legendre_(exec, grid_, band, polarised),
        rings_(exec, grid_, band),
        storage_(exec, "modes", 2 * own_modes(grid_, band, nullptr).row_stride),
        modes_(own_modes(grid_, band, storage_.data())) {}

  static Index bytes(sht::Grid const& grid, sht::Band band, bool polarised) {
    check_band(band);
    return Legendre<Exec>::bytes(grid, band, polarised) + RingFft<Exec>::bytes(grid, band) +
           2 * own_modes(grid, band, nullptr).row_stride * Index{sizeof(Complex)};
  }

  Exec const& exec() const { return exec_; }
  sht::Grid const& grid() const { return grid_; }
  sht::Band band() const { return band_; }

  void check(Rows const& alm, Rows const& maps, sht::Fields fields) const {
    check_maps(maps, alm.count);
    check_fields(alm, fields);
  }

  void synthesis(Rows const& alm, Rows const& maps, sht::Fields fields) const {
    check(alm, maps, fields);
    each_pass(alm.count, fields, [&](Index first, int count, bool spin_two) {
      legendre_.synthesis(alm.from(first, count), modes_, spin_two);
      for (int row = 0; row < count; ++row) rings_.synthesis(modes_.from(row), maps.row(first + row));
    });
  }

  void adjoint(Rows const& maps, Rows const& alm, sht::Fields fields) const {
    check(alm, maps, fields);
    each_pass(alm.count, fields, [&](Index first, int count, bool spin_two) {
      for (int row = 0; row < count; ++row) rings_.transpose(maps.row(first + row), modes_.from(row));
      legendre_.transpose(modes_, alm.from(first, count), spin_two);
    });
  }

  template <class View>
  void legendre(Rows const& alm, View const& view, sht::Fields fields, bool transposed) const {
    check_fields(alm, fields);
    Modes const modes = given_modes(view, alm.count);
    each_pass(alm.count, fields, [&](Index first, int count, bool spin_two) {
      transposed ? legendre_.transpose(modes.from(first), alm.from(first, count), spin_two)
                 : legendre_.synthesis(alm.from(first, count), modes.from(first), spin_two);
    });
  }

  template <class View>
  void ring_fft(View const& view, Rows const& maps, bool transposed) const {
    check_maps(maps, maps.count);
    Modes const modes = given_modes(view, maps.count);
    for (Index row = 0; row < maps.count; ++row) {
      transposed ? rings_.transpose(maps.row(row), modes.from(row)) : rings_.synthesis(modes.from(row), maps.row(row));
    }
  }

  /// Called on the host before each pass over one or two rows. It may throw, to end a long call.
  std::function<void()> before_pass;

 private:
  static sht::Band affordable(sht::Grid const& grid, sht::Band band, bool polarised) {
    require_memory<Exec>(bytes(grid, band, polarised),
                         message("sht: a plan for ", grid.pixels(), " pixels and lmax ", band.lmax));
    return band;
  }

  static Modes own_modes(sht::Grid const& grid, sht::Band band, Complex* data) {
    Index const block_stride = (std::ssize(grid.rings()) | 1) * Modes::block;  // odd, for the sake of the caches
    return {data, divide_up(band.mmax + 1, Modes::block) * block_stride, block_stride, Modes::block, true};
  }

  template <class View>
  Modes given_modes(View const& given, Index rows) const {
    // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it checks the type
    typename sht::RingModes<Exec>::const_type const view = given;
    Index const rings = std::ssize(grid_.rings());
    Index const orders = band_.mmax + 1;
    auto const extent = [&](int d) { return static_cast<Index>(view.extent(d)); };
    require(extent(0) == rows && extent(1) == rings && extent(2) == orders && view.span_is_contiguous(),
            "sht: the modes are ", extent(0), " x ", extent(1), " x ", extent(2), ", but must be a contiguous ", rows,
            " x ", rings, " x ", orders);
    return {reinterpret_cast<Complex*>(const_cast<Kokkos::complex<double>*>(view.data())), rings * orders, Modes::block,
            orders, false};
  }

  void check_maps(Rows const& maps, Index rows) const {
    require(maps.length == grid_.pixels(), "sht: a map has ", maps.length, " pixels, but the grid ", grid_.pixels());
    require(maps.count == rows, "sht: there are ", maps.count, " maps, but ", rows, " rows of a_lm");
  }

  void check_fields(Rows const& alm, sht::Fields fields) const {
    check_alm(band_, alm);
    check_skies(alm.count, fields);
    require(polarised_ || fields == sht::Fields::scalar, "sht: Q and U need a plan that is polarised");
  }

  /// Two scalar rows share their recurrences.
  template <class Pass>
  void each_pass(Index rows, sht::Fields fields, Pass const& pass) const {
    for (Index first = 0; first < rows;) {
      if (before_pass) before_pass();
      bool const is_t = fields == sht::Fields::tqu && first % 3 == 0;
      int const count = is_t || first + 1 == rows ? 1 : 2;
      pass(first, count, fields != sht::Fields::scalar && !is_t);
      first += count;
    }
  }

  Exec exec_;
  sht::Grid grid_;
  sht::Band band_;
  bool polarised_;
  Legendre<Exec> legendre_;
  RingFft<Exec> rings_;
  Buffer<Complex, Exec> storage_;
  Modes modes_;
};

struct PlanAccess {
  template <class Plan>
  static auto& transformer(Plan const& plan) {
    return *plan.impl_;
  }
};

}  // namespace thresher::detail
