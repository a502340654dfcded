#pragma once

// Takes each tile through a few frames: subtracts the pedestal, decides, and updates. It leaves v for every pixel and a
// bit for every centre, from which the clusters are then gathered in order.

#include <thresher/clusters/detail/pixel.hpp>
#include <thresher/clusters/detail/region.hpp>

namespace thresher::detail {

/// G1's and G2's calibration for one pixel: v = (value - pedestal) scale, in G0's units.
struct SwitchedStages {
  double pedestal[2];
  double scale[2];
};

inline constexpr int max_frames_per_launch = 32;  // a bit each in a word

template <class Real>
struct TrackLaunch {
  SampleSource<Real> source;
  SwitchedStages const* stages;  // or null
  int frames;
  int frames_in_memory;  // these, and some of the next launch
  int rows;
  int cols;
  Tiling tiling;

  Averaging<Real> average;
  Real sigma_squared;
  int interval;
  int place;  // in the interval, of the first frame
  bool fixed_noise;
  // Halos are read while tiles are written, so the state alternates between two sets of arrays.
  PixelArrays<Real> in;
  PixelArrays<Real> out;

  Real* values;
  std::uint32_t* centres;
  Index words_per_frame;
  Index* hits;
  Index* last_quiet;  // counted from 1
  Index frames_before;
};

template <class Exec, class Real, int Size>
struct TrackKernel : TrackLaunch<Real> {
  using Region = TeamRegion<Exec, Size>;
  static constexpr int threads = Region::threads;
  static constexpr int resident = 1;
  static constexpr int strip = Region::strip;
  static constexpr int reach = Size / 2;
  static constexpr bool gpu = is_gpu<Exec>;

  // A small window is read whole, and on a GPU v alternates between two planes, so one barrier a frame will do. A large
  // one is summed along the rows first; on a GPU those sums replace v, for lack of room.
  static constexpr bool separable = Size > 4;
  static constexpr int pitch = Region::width + (gpu && separable ? 1 : 0);
  // The windows of cells whose results are not needed may reach outside their plane, but never into another.
  static constexpr int padding = reach % strip == 0 ? 2 * reach : reach * (pitch + 1);
  static constexpr int plane = pitch * Region::height + padding;
  static constexpr int maxima_pitch = gpu ? divide_up(Region::width - 2 * reach, strip) * strip + 1 : pitch;
  static constexpr int sums_at = gpu ? 0 : plane;
  static constexpr int maxima_at = sums_at + plane;
  static constexpr int used = separable ? maxima_at + maxima_pitch * Region::height : (gpu ? 2 : 1) * plane;
  struct Shared {
    Real cells[padding + used + (separable ? padding : 0)];
  };

  template <class T>
  using Local = typename Region::template Local<T>;
  using Word = std::conditional_t<gpu, std::uint32_t, BitsOf<Real>>;  // as wide as a SIMD lane

  /// On a GPU these nearly fill the registers.
  struct Locals {
    Local<Real> sum;
    Local<Real> squares;
    Local<Real> mean;
    Local<Real> variance;
    Local<Real> origin;
    Local<Real> x;
    Local<std::uint32_t> next;       // a GPU loads a frame ahead
    Local<Word> centre;              // a bit for each frame
    Word last_quiet[Region::slots];  // a byte for each cell of the strip: the frame, counted from 1
    unsigned switched;               // a bit for each cell of a GPU's strip; a CPU makes `x` absent instead
  };

  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(Team<Exec, threads> const& team, Shared& shared) const {
    TrackKernel const self = *this;  // which no store can change
    self.run(team, shared.cells + padding);
  }

  KOKKOS_FORCEINLINE_FUNCTION void run(Team<Exec, threads> const& team, Real* cells) const {
    Region const region(team, this->tiling, this->rows, this->cols);
    Locals my;
    int margin = (this->place + this->frames - 1) / this->interval * reach;
    load_state(region, margin + reach, my, cells);
    for (int f = 0, place = this->place; f < this->frames; ++f) {
      Real* const v = cells + (gpu && !separable ? f % 2 * plane : 0);
      load_frame(region, margin + reach, f, my);
      subtract(region, margin + reach, place == 0, my, v);
      if (this->stages != nullptr) calibrate_switched(region, margin + reach, my, v);
      Real* const values = this->values + Index{f} * this->rows * this->cols;
      region.each_own_cell([&](Cell const& c) { values[region.pixel(c)] = v[at(c)]; });
      if constexpr (gpu && !separable) load_ahead(region, margin + reach, f + 1, my);
      team.barrier();
      if constexpr (separable) sum_rows(team, region, margin, cells);
      decide(region, margin, f, my, v);
      // A large window leaves no registers for it earlier.
      if constexpr (gpu && separable) load_ahead(region, margin + reach, f + 1, my);
      if constexpr (separable) team.barrier();
      if (++place == this->interval) {
        place = 0;
        margin -= reach;
      }
    }
    store_state(region, my);
  }

  KOKKOS_FORCEINLINE_FUNCTION static int at(Cell const& c) { return c.row * pitch + c.col; }

  /// Where the sample is absent it may be NaN instead of 0, which decides the same.
  KOKKOS_FORCEINLINE_FUNCTION static Real own_v(Cell const& c, Locals& my, Real const* v) {
    return gpu ? my.x[c] - my.mean[c] : v[at(c)];
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_state(Region const& region, int margin, Locals& my, Real* cells) const {
    if constexpr (!gpu) std::fill_n(cells, plane, Real{0});  // for the cells outside the frame
    region.each_cell(margin, [&](Cell const& c) {
      bool const real = region.in_frame(c);
      int const p = real ? region.pixel(c) : 0;
      my.sum[c] = real ? this->in.sum[p] : absent<Real>;
      my.squares[c] = this->in.squares[p];
      if constexpr (sizeof(Real) == 4) my.origin[c] = this->source.origin_of(p);
      if constexpr (gpu) my.mean[c] = my.variance[c] = 0;
      my.centre[c] = my.last_quiet[c.slot] = 0;
    });
    if (this->place != 0 || this->fixed_noise) {
      region.each_cell(margin, [&](Cell const& c) {
        bool const real = region.in_frame(c);
        my.mean[c] = real ? this->in.mean[region.pixel(c)] : absent<Real>;
        my.variance[c] = real ? this->in.variance[region.pixel(c)] : absent<Real>;
      });
    }
    my.switched = 0;
    if constexpr (gpu) {
      region.each_cell(margin, [&](Cell const& c) { my.next[c] = 0; });
      load_ahead(region, margin, 0, my);
      prefetch_frames(region);
      // Using the state here ends its loads. Otherwise the loop waits for them each time, and so for `load_ahead` too.
      region.each_cell(margin, [&](Cell const& c) {
        my.sum[c] += 0;
        my.squares[c] += 0;
        my.mean[c] += 0;
        my.variance[c] += 0;
        if constexpr (sizeof(Real) == 4) my.origin[c] += 0;
      });
    }
  }

  /// One frame's work is too short to hide a load from device memory, and the registers have no room for more frames.
  KOKKOS_FORCEINLINE_FUNCTION void prefetch_frames(Region const& region) const {
    Index const bytes = bytes_in(this->source.type);
    region.each_own_cell([&](Cell const& c) {
      // A sector has 16 samples, so each column takes its turn.
      for (int f = 1 + c.col % 8; f < this->frames_in_memory; f += 8)
        prefetch_on_device(this->source.frame(f) + region.pixel(c) * bytes);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_ahead(Region const& region, int margin, int f, Locals& my) const {
    if (f == this->frames) return;
    auto const load = [&](auto const* samples) {
      region.each_cell(margin, [&](Cell const& c) {
        if (region.in_frame(c)) my.next[c] = samples[region.pixel(c)];
      });
    };
    char const* const frame = this->source.frame(f);
    if (this->source.type == SampleType::uint16) return load(reinterpret_cast<std::uint16_t const*>(frame));
    load(reinterpret_cast<std::uint32_t const*>(frame));
  }

  KOKKOS_FORCEINLINE_FUNCTION static Real origin(Cell const& c, Locals& my) {
    return sizeof(Real) == 4 ? my.origin[c] : 0;
  }

  KOKKOS_FORCEINLINE_FUNCTION void load_frame(Region const& region, int margin, int f, Locals& my) const {
    with_sample_type(this->source.type, [&](auto type) {
      using Type = decltype(type);
      char const* const frame = this->source.frame(f);
      region.each_cell(margin, [&](Cell const& c) {
        std::uint32_t const bits = gpu ? my.next[c] : sample_bits<Type::value>(frame, region.pixel(c));
        my.x[c] = sample_value<Type::value>(bits, origin(c, my));
      });
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void subtract(Region const& region, int margin, bool refresh, Locals& my, Real* v) const {
    auto const with = [&](auto const& prepare) {
      region.each_cell(margin, [&](Cell const& c) {
        prepare(c);
        Real const value = my.x[c] - my.mean[c];
        v[at(c)] = is_present(value) ? value : 0;
      });
    };
    if (!refresh) return with([](Cell const&) {});
    if (this->fixed_noise) return with([&](Cell const& c) { my.mean[c] = this->average.mean(my.sum[c]); });
    with([&](Cell const& c) {
      my.mean[c] = this->average.mean(my.sum[c]);
      my.variance[c] = this->average.variance(my.mean[c], my.squares[c]);
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void calibrate_switched(Region const& region, int margin, Locals& my, Real* v) const {
    my.switched = 0;
    region.template each_cell<false>(margin, [&](Cell const& c) {
      Real const sample = my.x[c] + origin(c, my);
      if (!(sample >= 1 << stage_shift) || !is_present(my.mean[c])) return;
      auto const bits = static_cast<std::uint32_t>(sample);
      auto const value = static_cast<Real>(bits % (1U << stage_shift));
      Real signal = value - origin(c, my) - my.mean[c];  // Bits 10 are no stage; aare reads them as G0.
      if (int const stage = bits >> stage_shift & 3; stage != 2) {
        SwitchedStages const& stages = this->stages[region.pixel(c)];
        signal = static_cast<Real>((value - stages.pedestal[stage / 2]) * stages.scale[stage / 2]);
      }
      my.x[c] = my.mean[c] + signal;
      v[at(c)] = my.x[c] - my.mean[c];
      if constexpr (!gpu) my.x[c] = absent<Real>;
      if constexpr (gpu) my.switched |= 1U << c.k;
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void sum_rows(Team<Exec, threads> const& team, Region const& region, int margin,
                                            Real* cells) const {
    Real sums[strip];
    region.each_run(margin, [&](Cell const& c) {
      auto const windows = windows_along<Size, strip, Real>([&](int i) { return cells[at(c) - reach + i]; });
      repeat<strip>([&](int k) {
        cells[maxima_at + c.row * maxima_pitch + c.col - reach + k] = windows.largest[k];
        (gpu ? sums[k] : cells[sums_at + at(c) + k]) = windows.sum[k];
      });
    });
    if constexpr (gpu) {
      team.barrier();
      region.each_run(margin, [&](Cell const& c) { repeat<strip>([&](int k) { cells[at(c) + k] = sums[k]; }); });
      team.barrier();
    }
  }

  KOKKOS_FORCEINLINE_FUNCTION static Windows<Real, strip> windows_of(Cell const& first, Real const* v) {
    Real sums[Size + strip - 1];
    Real maxima[Size + strip - 1];
    repeat<Size + strip - 1>([&](int i) {
      int const row = first.row - reach + i;
      if constexpr (separable) {
        sums[i] = v[sums_at + row * pitch + first.col];
        maxima[i] = v[maxima_at + row * maxima_pitch + first.col - reach];
      } else {
        auto const line = windows_along<Size, 1, Real>([&](int j) { return v[row * pitch + first.col - reach + j]; });
        sums[i] = line.sum[0];
        maxima[i] = line.largest[0];
      }
    });
    Windows<Real, strip> windows;
    sliding_sums<Size, strip>(sums, windows.sum);
    sliding_maxima<Size, strip>(maxima, windows.largest);
    return windows;
  }

  KOKKOS_FORCEINLINE_FUNCTION void decide(Region const& region, int margin, int f, Locals& my, Real const* v) const {
    Word const frame_bit = Word{1} << f;
    Word const frame_bytes = (f + 1) * 0x01010101U;
    region.each_strip(margin, [&](Cell const& first) {
      auto const windows = windows_of(first, v);
      repeat<strip>([&](int k) {
        Cell const c = Region::below(first, k);
        Real const own = own_v(c, my, v);
        Real const limit = this->sigma_squared * my.variance[c];
        bool const high = signed_square(windows.largest[k]) > limit;
        bool const spread = signed_square(windows.sum[k]) > Size * Size * limit;
        bool const low = !(signed_square(own) >= -limit);
        bool const usable = gpu ? (my.switched >> k & 1) == 0 : is_present(my.x[c]);
        bool const largest = own == windows.largest[k];
        bool const hit = either(high, spread);
        bool const quiet = !either(either(hit, low), !usable);
        my.centre[c] |= either(!hit, !largest) ? 0 : frame_bit;
        Word const byte = quiet ? Word{0xFF} << 8 * k : 0;
        my.last_quiet[c.slot] = (my.last_quiet[c.slot] & ~byte) | (frame_bytes & byte);
        Real const sum = this->average.next_sum(my.sum[c], my.x[c]);
        Real const squares = this->average.next_squares(my.squares[c], my.x[c]);
        my.sum[c] = quiet ? sum : my.sum[c];
        my.squares[c] = quiet ? squares : my.squares[c];
      });
    });
  }

  KOKKOS_FORCEINLINE_FUNCTION void store_state(Region const& region, Locals& my) const {
    region.each_own_cell([&](Cell const& c) {
      this->out.sum[region.pixel(c)] = my.sum[c];
      this->out.squares[region.pixel(c)] = my.squares[c];
    });
    if ((this->place + this->frames) % this->interval != 0 || this->fixed_noise) {
      region.each_own_cell([&](Cell const& c) {
        this->out.mean[region.pixel(c)] = my.mean[c];
        this->out.variance[region.pixel(c)] = my.variance[c];
      });
    }
    region.template each_own_cell<false>([&](Cell const& c) {
      int const p = region.pixel(c);
      auto const quiet = static_cast<int>(my.last_quiet[c.slot] >> 8 * c.k & 0xFF);
      if (quiet != 0) this->last_quiet[p] = this->frames_before + quiet;
      auto centres = static_cast<std::uint32_t>(my.centre[c]);
      if (centres == 0) return;
      add_atomically(this->hits[p], count_bits(centres));
      for (; centres != 0; centres &= centres - 1) {
        set_atomically(this->centres[lowest_bit(centres) * this->words_per_frame + p / 32], 1U << p % 32);
      }
    });
  }
};

}  // namespace thresher::detail
