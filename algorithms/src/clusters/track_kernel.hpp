#pragma once

// This is the cluster finder's algorithm, as finder.hpp defines it. A team takes its tile through a few frames: it
// subtracts the pedestal, decides on each pixel, and updates the pedestal. It leaves v and a bit for every centre, from
// which the clusters are then gathered in order. Whatever a GPU and a CPU do differently is a call to `Steps`.

#include "clusters/track_steps.hpp"

namespace thresher::detail {

/// Takes one tile through the frames of a launch.
template <class Exec, class Real, int Size, Mean Kind>
struct TrackKernel : TrackSteps<Exec, Real, Size, Kind> {
  using Steps = TrackSteps<Exec, Real, Size, Kind>;
  using Locals = TrackLocals<Exec, Real, Size, Kind>;
  using Region = TeamRegion<Exec, Size, Kind>;
  using Frame = Planes<Exec, Real, Size, Kind>;
  using Marks = FrameMarks<Exec, Real, Kind>;
  using Shared = typename Frame::Shared;
  static constexpr int threads = Region::threads;
  static constexpr int resident = Region::resident;
  static constexpr int reach = Region::reach;
  static constexpr bool held = Kind == Mean::held;

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    TrackKernel const self = *this;  // which no store can change
    self.run(team, shared);
  }

  KOKKOS_FORCEINLINE_FUNCTION void run(Team<Exec, threads> const& team, Shared& shared) const {
    Region const region(team, this->tiling, this->rows, this->cols);
    Locals my;
    Steps::clear(my);
    // The cells within `margin` of the tile are still needed. Each refresh of the mean uses up half a window of it.
    int margin = (held ? (this->place + this->frames - 1) / this->interval : this->frames - 1) * reach;
    shared.prepare();
    load_state(region, region.around(margin + reach), my);
    for (int f = 0, place = this->place; f < this->frames; ++f) {
      Frame const frame(shared, f);
      region.sweep(margin, [&](Part const& outer, Part const& inner) {
        if (region.works_in(outer)) {
          std::uint32_t const highest = load_frame(region, outer, f, my);
          Steps::after_loading(region, outer, f, my);
          subtract(region, outer, f, place == 0, my, frame);
          Steps::forget_switches(my);
          // One test lets the usual frame pass both of the rare steps.
          if (highest >= this->lowest_unusual) {
            if (highest == this->source.all_ones()) hide_padding(region, outer, f, my, frame);
            if (this->stages != nullptr) calibrate_switched(region, outer, f, my, frame);
          }
        }
        frame.sum_rows(team, region, outer);
        decide(region, inner, f, my, frame);
        Steps::after_deciding(region, outer, inner, f, team.index(), my, frame);
        Frame::release(team);
      });
      Steps::end_frame(f, team.index());
      if (!held || ++place == this->interval) {
        place = 0;
        margin -= reach;
      }
    }
    region.sweep(0, [&](Part const& /*outer*/, Part const& tile) { store_state(region, tile, my); });
  }

  /// Loads S and Q, and any mean and variance that are held. A cell outside the frame has no pedestal.
  KOKKOS_FORCEINLINE_FUNCTION void load_state(Region const& region, Part const& part, Locals& my) const {
    region.sweep(part.margin - reach, [&](Part const& rows, Part const& /*inner*/) {
      region.each_cell(rows, [&](Cell const& c) {
        my.sum[c] = absent<Real>;
        my.squares[c] = my.x[c] = 0;
        my.marks[c] = 0;
        if constexpr (sizeof(Real) == 4) my.origin[c] = 0;
        my.mean[c] = my.variance[c] = absent<Real>;
      });
      region.each_pixel(rows, [&](Cell const& c) {
        my.sum[c] = this->in.sum[region.pixel(c)];
        my.squares[c] = this->in.squares[region.pixel(c)];
        if constexpr (sizeof(Real) == 4) my.origin[c] = this->source.origin_of(region.pixel(c));
      });
    });
    if (held && (this->place != 0 || this->fixed_noise)) {
      region.each_pixel(part, [&](Cell const& c) {
        my.mean[c] = this->in.mean[region.pixel(c)];
        my.variance[c] = this->in.variance[region.pixel(c)];
      });
    }
    Steps::begin_launch(region, part, my);
  }

  /// Sets x to the samples of frame `f`, and returns the highest of them. It returns 0 for floats, whose padding is NaN
  /// and so absent already.
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t load_frame(Region const& region, Part const& part, int f,
                                                       Locals& my) const {
    std::uint32_t highest = 0;
    with_sample_type(this->source.type, [&](auto type) {
      using Type = decltype(type);
      auto const convert = [&](Cell const& c, std::uint32_t bits) {
        my.x[c] = sample_value<Type::value>(bits, this->origin(c, my));
      };
      std::uint32_t const own = this->template each_sample<Type::value>(region, part, f, my, convert);
      highest = Type::value == SampleType::float32 ? 0 : own;
    });
    return highest;
  }

  /// Sets v = x - m, which is 0 for an absent sample or pedestal.
  KOKKOS_FORCEINLINE_FUNCTION void subtract(Region const& region, Part const& part, int f, bool refresh, Locals& my,
                                            Frame const& frame) const {
    Averaging<Real> const& average = this->average;
    if (held && refresh) {
      region.each_cell(part, [&](Cell const& c) {
        my.mean[c] = average.mean(my.sum[c]);
        Real const variance = average.variance(my.mean[c], my.squares[c]);
        my.variance[c] = this->fixed_noise ? my.variance[c] : variance;
      });
    }
    region.each_cell(part, [&](Cell const& c) {
      if constexpr (!held) my.mean[c] = average.mean(my.sum[c]);
      Real const value = my.x[c] - my.mean[c];
      Steps::set_v(region, c, f, frame, is_present(value) ? value : 0);
    });
    if constexpr (!held) Steps::prepare_variances(region, part, my);
  }

  /// Makes a receiver's padding absent.
  KOKKOS_FORCEINLINE_FUNCTION void hide_padding(Region const& region, Part const& part, int f, Locals& my,
                                                Frame const& frame) const {
    auto const is_padding = [&](Cell const& c) { return this->source.is_padding(f, region.pixel(c), this->cols); };
    region.each_pixel_if(part, is_padding, [&](Cell const& c) {
      my.x[c] = absent<Real>;
      Steps::set_v(region, c, f, frame, 0);
    });
  }

  /// Replaces the v of each JUNGFRAU pixel that has switched its gain. Such a pixel cannot be quiet.
  KOKKOS_FORCEINLINE_FUNCTION void calibrate_switched(Region const& region, Part const& part, int f, Locals& my,
                                                      Frame const& frame) const {
    region.template each_pixel<false>(part, [&](Cell const& c) {
      Real const sample = my.x[c] + origin(c, my);
      if (!(sample >= 1 << stage_shift) || !is_present(my.sum[c])) return;
      auto const bits = static_cast<std::uint32_t>(sample);
      auto const value = static_cast<Real>(bits % (1U << stage_shift));
      Real signal = value - origin(c, my) - my.mean[c];  // Bits 10 are no stage; aare reads them as G0.
      if (int const stage = bits >> stage_shift & 3; stage != 2) {
        SwitchedStages const& stages = this->stages[region.pixel(c)];
        signal = static_cast<Real>((value - stages.pedestal[stage / 2]) * stages.scale[stage / 2]);
      }
      my.x[c] = my.mean[c] + signal;
      Steps::set_v(region, c, f, frame, my.x[c] - my.mean[c]);
      Steps::mark_switched(c, my);
    });
  }

  /// Marks the centres, and adds the quiet pixels to the pedestal. It compares squares, and so needs no square root.
  KOKKOS_FORCEINLINE_FUNCTION void decide(Region const& region, Part const& part, int f, Locals& my,
                                          Frame const& frame) const {
    Averaging<Real> const& average = this->average;
    region.each_strip(part, [&](Cell const& first) {
      auto const windows = frame.windows(first);
      repeat<Region::strip>([&](int k) {
        Cell const c = Region::below(first, k);
        Real const own = Steps::own_v(c, my, frame);
        Real const x = my.x[c];
        Real const sum = my.sum[c];
        Real const squares = my.squares[c];
        Real const limit = this->sigma_squared * (held ? my.variance[c] : Steps::fresh_variance(region, c, my));
        bool const high = signed_square(windows.largest[k]) > limit;
        bool const spread = signed_square(windows.sum[k]) > Size * Size * limit;
        bool const low = !(signed_square(own) >= -limit);
        bool const hit = either(high, spread);
        bool const usable = Steps::may_be_quiet(c, x, my);
        bool const quiet = !either(either(hit, low), !usable);
        Real const next_sum = held ? average.next_sum(sum, x) : sum + own;
        Real const next_squares = average.next_squares(squares, x);
        my.marks[c] = Marks::marked(my.marks[c], f, !either(!hit, own != windows.largest[k]), quiet);
        my.sum[c] = quiet ? next_sum : sum;
        my.squares[c] = quiet ? next_squares : squares;
      });
    });
  }

  /// Stores the pedestal of the tile itself, for the next launch.
  KOKKOS_FORCEINLINE_FUNCTION void store_state(Region const& region, Part const& tile, Locals& my) const {
    region.prefetch_row(tile, this->last_quiet);
    region.each_own_pixel(tile, [&](Cell const& c) {
      int const p = region.pixel(c);
      this->out.sum[p] = my.sum[c];
      this->out.squares[p] = my.squares[c];
      if (Index const quiet = Marks::last_quiet(my.marks[c]); quiet != 0)
        this->last_quiet[p] = this->frames_before + quiet;
    });
    if ((held && (this->place + this->frames) % this->interval != 0) || this->fixed_noise) {
      region.each_own_pixel(tile, [&](Cell const& c) {
        if constexpr (held) this->out.mean[region.pixel(c)] = my.mean[c];
        this->out.variance[region.pixel(c)] = held ? my.variance[c] : this->in.variance[region.pixel(c)];
      });
    }
    Steps::end_launch(region, tile, my);
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real origin(Cell const& c, Locals& my) {
    return sizeof(Real) == 4 ? my.origin[c] : 0;
  }
};

}  // namespace thresher::detail
