#pragma once

// Takes each tile through a few frames: subtracts the pedestal, decides, and updates. It leaves v and a bit for every
// centre, from which the clusters are then gathered in order.

#include "clusters/planes.hpp"
#include "clusters/track_launch.hpp"

namespace thresher::detail {

template <class Exec, class Real, int Size, Mean Kind>
struct TrackKernel : TrackLaunch<Real> {
  using Region = TeamRegion<Exec, Size, Kind>;
  using Frame = Planes<Exec, Real, Size, Kind>;
  using Marks = FrameMarks<Exec, Real, Kind>;
  using Shared = typename Frame::Shared;
  static constexpr int threads = Region::threads;
  static constexpr int resident = Region::resident;
  static constexpr int reach = Region::reach;
  static constexpr bool gpu = is_gpu<Exec>;
  static constexpr bool held = Kind == Mean::held;

  template <class T, bool Used = true>
  using Local = typename Region::template Local<T, Used ? Region::height : 1>;
  using Passing = typename Region::template Passing<Real>;

  /// On a GPU these nearly fill the registers.
  struct Locals {
    Local<Real> sum;
    Local<Real> squares;
    std::conditional_t<held, Local<Real>, Passing> mean;
    std::conditional_t<held, Local<Real>, Passing> variance;
    Local<Real, sizeof(Real) == 4> origin;
    Local<typename Marks::Word> marks;
    Passing x;
    Local<std::uint32_t, false> next;  // a GPU loads a frame ahead
    unsigned switched;                 // a bit for each cell of a GPU's strip; a CPU makes `x` absent instead
  };

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    TrackKernel const self = *this;  // which no store can change
    self.run(team, shared);
  }

  KOKKOS_FORCEINLINE_FUNCTION void run(Team<Exec, threads> const& team, Shared& shared) const {
    Region const region(team, this->tiling, this->rows, this->cols);
    Locals my;
    if constexpr (gpu) my = {};
    int margin = (held ? (this->place + this->frames - 1) / this->interval : this->frames - 1) * reach;
    shared.prepare();
    load_state(region, region.around(margin + reach), my);
    for (int f = 0, place = this->place; f < this->frames; ++f) {
      Frame const frame(shared, f);
      Real* const values = this->values + (gpu ? Index{f} * this->rows * this->cols : 0);
      region.sweep(margin, [&](Part const& outer, Part const& inner) {
        if (region.works_in(outer)) {
          load_frame(region, outer, f, my);
          if constexpr (gpu && !Frame::in_place) load_ahead(region, outer, f + 1, my);
          subtract(region, outer, place == 0, my, frame);
          if (this->stages != nullptr) calibrate_switched(region, outer, my, frame);
          if constexpr (gpu) store_values(region, outer, frame, values);
        }
        frame.sum_rows(team, region, outer);
        decide(region, inner, f, my, frame);
        if constexpr (!gpu) list_windows(region, inner, f, team.index(), my, frame);
        // A large region leaves no registers for it earlier.
        if constexpr (gpu && Frame::in_place) load_ahead(region, outer, f + 1, my);
        Frame::release(team);
      });
      if constexpr (!gpu) count_listed(f, team.index());
      if (!held || ++place == this->interval) {
        place = 0;
        margin -= reach;
      }
    }
    region.sweep(0, [&](Part const& /*outer*/, Part const& tile) { store_state(region, tile, my); });
  }

  /// Where the sample is absent it may be NaN instead of 0, which decides the same.
  KOKKOS_FORCEINLINE_FUNCTION static Real own_v(Cell const& c, Locals& my, Frame const& frame) {
    return gpu ? my.x[c] - my.mean[c] : frame.v(c);
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real origin(Cell const& c, Locals& my) {
    return sizeof(Real) == 4 ? my.origin[c] : 0;
  }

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
    if constexpr (gpu) {
      load_ahead(region, part, 0, my);
      prefetch_frames(region);
      // Using the state here ends its loads. Otherwise the loop waits for them each time, and so for `load_ahead` too.
      // The compiler sees that only if no thread skips it.
      repeat<Region::strip>([&](int k) {
        Cell const c{k, 0, 0};
        my.sum[c] += 0;
        my.squares[c] += 0;
        if constexpr (held) my.mean[c] += 0;
        if constexpr (held) my.variance[c] += 0;
        if constexpr (sizeof(Real) == 4) my.origin[c] += 0;
      });
    }
  }

  /// One frame's work is too short to hide a load from device memory, and the registers have no room for more frames.
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_frames(Region const& region) const {
    Index const bytes = bytes_in(this->source.type);
    region.each_own_pixel(region.around(0), [&](Cell const& c) {
      // A sector has 16 samples, so each column takes its turn.
      repeat<held ? max_frames_per_launch / 8 : 1>([&](int i) {
        int const f = 1 + c.col % 8 + 8 * i;
        if (f < this->frames_in_memory) prefetch_on_device(this->source.frame(f) + region.pixel(c) * bytes);
      });
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_ahead(Region const& region, Part const& part, int f, Locals& my) const {
    bool const more = f < this->frames;
    auto const load = [&](auto const* samples) {
      region.each_cell(
          part, [&](Cell const& c) { load_if(more && region.in_frame(c), region.element(samples, c), my.next[c]); });
    };
    char const* const frame = this->source.frame(f);
    if (this->source.type == SampleType::uint16) return load(reinterpret_cast<std::uint16_t const*>(frame));
    load(reinterpret_cast<std::uint32_t const*>(frame));
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_frame(Region const& region, Part const& part, int f, Locals& my) const {
    with_sample_type(this->source.type, [&](auto type) {
      using Type = decltype(type);
      char const* const frame = this->source.frame(f);
      auto const bits = [&](Cell const& c) {
        return gpu ? my.next[c] : sample_bits<Type::value>(frame, region.pixel(c));
      };
      auto const convert = [&](Cell const& c) { my.x[c] = sample_value<Type::value>(bits(c), origin(c, my)); };
      if constexpr (gpu) {
        region.each_cell(part, convert);
      } else {
        using Stored = std::conditional_t<Type::value == SampleType::uint16, std::uint16_t, std::uint32_t>;
        region.prefetch_row(part, reinterpret_cast<Stored const*>(frame));
        region.each_pixel(part, convert);
      }
      // A float with every bit set is a NaN, and so absent already.
      if constexpr (Type::value != SampleType::float32) {
        auto const is_all_ones = [&](Cell const& c) { return bits(c) == all_ones<Type::value>; };
        if (!region.any_cell(part, is_all_ones)) return;
        region.template each_pixel<false>(part, [&](Cell const& c) {
          if (is_all_ones(c) && this->source.template is_padding<Type::value>(f, region.pixel(c), this->cols))
            my.x[c] = absent<Real>;
        });
      }
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void subtract(Region const& region, Part const& part, bool refresh, Locals& my,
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
      frame.v(c) = is_present(value) ? value : 0;
    });
    if (gpu || held || !this->fixed_noise) return;
    region.each_pixel(part, [&](Cell const& c) { my.variance[c] = this->in.variance[region.pixel(c)]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION static void store_values(Region const& region, Part const& part, Frame const& frame,
                                                       Real* values) {
    Local<Real> v;
    region.each_cell(part, [&](Cell const& c) { v[c] = frame.v(c); });
    region.each_cell(part, [&](Cell const& c) { store_if(region.in_tile(c), region.element(values, c), v[c]); });
  }

  /// Of the centres in a row that has just been decided.
  KOKKOS_FORCEINLINE_FUNCTION void list_windows(Region const& region, Part const& part, int f, Index tile, Locals& my,
                                                Frame const& frame) const {
#ifndef __CUDA_ARCH__
    int cols[Region::width + 2];
    int const count = region.marked_columns(part, my.marks, typename Marks::Word{1} << f, cols);
    if (count == 0) return;
    auto [places, window] = this->lists->extend(this->first_frame + f, tile, count);
    for (int i = 0; places != nullptr && i < count; ++i) {
      Cell const c{0, part.first, cols[i]};
      places[i] = region.place(c);
      repeat<Size>([&](int row) {
        Real const* const v = &frame.v({0, c.row - reach + row, c.col - reach});
        repeat<Size>([&](int col) { *window++ = v[col]; });
      });
    }
#endif
  }

  /// After the frame, and in two loops, so that a CPU waits for many counters at a time.
  KOKKOS_FORCEINLINE_FUNCTION void count_listed(int f, Index tile) const {
#ifndef __CUDA_ARCH__
    auto const places = this->lists->places(this->first_frame + f, tile);
    auto const pixel = [&](Place place) { return (place >> 16) * this->cols + (place & 0xFFFF); };
    for (Place const place : places) ++this->hits[pixel(place)];
    std::uint32_t* const centres = this->centres + f * this->words_per_frame;
    for (Place const place : places) set_atomically(centres[pixel(place) / 32], 1U << pixel(place) % 32);
#endif
  }

  KOKKOS_FORCEINLINE_FUNCTION void calibrate_switched(Region const& region, Part const& part, Locals& my,
                                                      Frame const& frame) const {
    my.switched = 0;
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
      frame.v(c) = my.x[c] - my.mean[c];
      if constexpr (!gpu) my.x[c] = absent<Real>;
      if constexpr (gpu) my.switched |= 1U << c.k;
    });
  }

  /// A GPU has no registers to spare for a fixed noise beside a fresh mean.
  KOKKOS_FORCEINLINE_FUNCTION Real variance_of(Region const& region, Cell const& c, Locals& my) const {
    if constexpr (held) return my.variance[c];
    Real const fresh = this->average.variance(my.mean[c], my.squares[c]);
    if constexpr (gpu) return this->fixed_noise && region.in_frame(c) ? this->in.variance[region.pixel(c)] : fresh;
    Real const fixed = my.variance[c];
    return is_present(fixed) ? fixed : fresh;
  }

  KOKKOS_FORCEINLINE_FUNCTION void decide(Region const& region, Part const& part, int f, Locals& my,
                                          Frame const& frame) const {
    Averaging<Real> const& average = this->average;
    region.each_strip(part, [&](Cell const& first) {
      auto const windows = frame.windows(first);
      repeat<Region::strip>([&](int k) {
        Cell const c = Region::below(first, k);
        Real const own = own_v(c, my, frame);
        Real const x = my.x[c];
        Real const sum = my.sum[c];
        Real const squares = my.squares[c];
        Real const limit = this->sigma_squared * variance_of(region, c, my);
        bool const high = signed_square(windows.largest[k]) > limit;
        bool const spread = signed_square(windows.sum[k]) > Size * Size * limit;
        bool const low = !(signed_square(own) >= -limit);
        bool const hit = either(high, spread);
        bool const usable = gpu ? (my.switched >> k & 1) == 0 : is_present(x);
        bool const quiet = !either(either(hit, low), !usable);
        Real const next_sum = held ? average.next_sum(sum, x) : sum + own;
        Real const next_squares = average.next_squares(squares, x);
        my.marks[c] = Marks::marked(my.marks[c], f, !either(!hit, own != windows.largest[k]), quiet);
        my.sum[c] = quiet ? next_sum : sum;
        my.squares[c] = quiet ? next_squares : squares;
      });
    });
  }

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
    if constexpr (!gpu) return;
    region.template each_own_pixel<false>(tile, [&](Cell const& c) {
      std::uint32_t centres = Marks::centres(my.marks[c]);
      if (centres == 0) return;
      int const p = region.pixel(c);
      add_atomically(this->hits[p], count_bits(centres));  // which does not wait
      for (; centres != 0; centres &= centres - 1) {
        set_atomically(this->centres[lowest_bit(centres) * this->words_per_frame + p / 32], 1U << p % 32);
      }
    });
  }
};

}  // namespace thresher::detail
