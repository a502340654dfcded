#pragma once

#include "sht/buffer.hpp"
#include "sht/legendre.hpp"
#include "sht/ring_fft.hpp"

#include <thresher/core/memory.hpp>

#include <functional>

namespace thresher::detail {

/// A transformer stands behind a Plan. It checks a batch, and takes each field of it through the two stages.
template <class Exec>
class Transformer {
 public:
  using ModesView = typename sht::RingModes<Exec>::const_type;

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
    sht::Band::checked(band.lmax, band.mmax);
    return Legendre<Exec>::bytes(grid, band, polarised) + RingFft<Exec>::bytes(grid, band) +
           2 * own_modes(grid, band, nullptr).row_stride * Index{sizeof(Complex)};
  }

  Exec const& exec() const { return exec_; }
  sht::Grid const& grid() const { return grid_; }
  sht::Band band() const { return band_; }

  void check(Matrix const& alm, Matrix const& maps, sht::Fields fields) const {
    check_maps(maps, alm.count);
    check_fields(alm, fields);
  }

  void synthesis(Matrix const& alm, Matrix const& maps, sht::Fields fields) const {
    check(alm, maps, fields);
    each_pass(alm.count, fields, [&](Index first, int count, Spin spin) {
      legendre_.synthesis(alm.from(first, count), modes_, spin);
      for (int row = 0; row < count; ++row) rings_.synthesis(modes_.from(row), maps.row(first + row));
    });
  }

  void adjoint(Matrix const& maps, Matrix const& alm, sht::Fields fields) const {
    check(alm, maps, fields);
    each_pass(alm.count, fields, [&](Index first, int count, Spin spin) {
      for (int row = 0; row < count; ++row) rings_.transpose(maps.row(first + row), modes_.from(row));
      legendre_.transpose(modes_, alm.from(first, count), spin);
    });
  }

  void legendre(Matrix const& alm, ModesView const& view, sht::Fields fields, bool transposed) const {
    check_fields(alm, fields);
    Modes const modes = given_modes(view, alm.count);
    each_pass(alm.count, fields, [&](Index first, int count, Spin spin) {
      transposed ? legendre_.transpose(modes.from(first), alm.from(first, count), spin)
                 : legendre_.synthesis(alm.from(first, count), modes.from(first), spin);
    });
  }

  void ring_fft(ModesView const& view, Matrix const& maps, bool transposed) const {
    check_maps(maps, maps.count);
    Modes const modes = given_modes(view, maps.count);
    for (Index row = 0; row < maps.count; ++row) {
      transposed ? rings_.transpose(maps.row(row), modes.from(row)) : rings_.synthesis(modes.from(row), maps.row(row));
    }
  }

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

  Modes given_modes(ModesView const& view, Index rows) const {
    Index const rings = std::ssize(grid_.rings());
    Index const orders = band_.mmax + 1;
    auto const extent = [&](int d) { return static_cast<Index>(view.extent(d)); };
    require(extent(0) == rows && extent(1) == rings && extent(2) == orders && view.span_is_contiguous(),
            "sht: the modes are ", extent(0), " x ", extent(1), " x ", extent(2), ", but must be a contiguous ", rows,
            " x ", rings, " x ", orders);
    return {reinterpret_cast<Complex*>(const_cast<Kokkos::complex<double>*>(view.data())), rings * orders, Modes::block,
            orders, false};
  }

  void check_maps(Matrix const& maps, Index rows) const {
    require(maps.length == grid_.pixels(), "sht: a map has ", maps.length, " pixels, but the grid ", grid_.pixels());
    require(maps.count == rows, "sht: there are ", maps.count, " maps, but ", rows, " rows of a_lm");
  }

  void check_fields(Matrix const& alm, sht::Fields fields) const {
    check_alm(band_, alm);
    check_skies(alm.count, fields);
    require(polarised_ || fields == sht::Fields::scalar, "sht: Q and U need a plan that is polarised");
  }

  /// A pass takes one field, or two neighbouring fields of spin 0, which then share their recurrences.
  template <class Pass>
  void each_pass(Index rows, sht::Fields fields, Pass const& pass) const {
    for (Index first = 0; first < rows;) {
      if (before_pass) before_pass();
      Spin const spin = sht::spin_of(fields, first);
      int const count = first + 1 < rows && sht::spin_of(fields, first + 1) == spin ? 2 : 1;
      pass(first, count, spin);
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

}  // namespace thresher::detail
