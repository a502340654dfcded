#pragma once

// track_kernel.hpp has the algorithm. This file has the few steps of it that a GPU and a CPU take differently: how the
// samples are fetched, and how v and the centres are left for the gather. Both classes have the same functions.

#include "clusters/planes.hpp"
#include "clusters/track_launch.hpp"

namespace thresher::detail {

/// Holds what a thread knows about each of its cells during a launch. On a GPU this nearly fills the registers.
template <class Exec, class Real, int Size, Mean Kind>
struct TrackLocals {
  using Region = TeamRegion<Exec, Size, Kind>;
  static constexpr bool held = Kind == Mean::held;
  template <class T, bool Used = true>
  using Local = typename Region::template Local<T, Used ? Region::height : 1>;
  using Passing = typename Region::template Passing<Real>;

  Local<Real> sum;
  Local<Real> squares;
  std::conditional_t<held, Local<Real>, Passing> mean;
  std::conditional_t<held, Local<Real>, Passing> variance;
  Local<Real, sizeof(Real) == 4> origin;
  Local<typename FrameMarks<Exec, Real, Kind>::Word> marks;
  Passing x;
  Local<std::uint32_t, false> next;  // a GPU loads a frame ahead
  // A GPU notes which cells have switched their gain, and a CPU makes `x` absent instead. Flags are quickest, but a
  // kernel that is short of registers does better with a bit for each.
  Local<bool, false> switched;
  unsigned switched_bits;
};

/// A GPU keeps its cells in registers, loads each frame ahead of its use, and stores v for every pixel.
template <class Exec, class Real, int Size, Mean Kind>
struct TrackStepsOnGpu : TrackLaunch<Real> {
  using Region = TeamRegion<Exec, Size, Kind>;
  using Frame = Planes<Exec, Real, Size, Kind>;
  using Locals = TrackLocals<Exec, Real, Size, Kind>;
  static constexpr bool held = Kind == Mean::held;

  KOKKOS_FORCEINLINE_FUNCTION static void clear(Locals& my) { my = {}; }

  KOKKOS_FORCEINLINE_FUNCTION void begin_launch(Region const& region, Part const& part, Locals& my) const {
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

  /// Calls `visit` with each cell and the bits of its sample in frame `f`. Returns the highest of those.
  template <SampleType Type, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION static std::uint32_t each_sample(Region const& region, Part const& part, int /*f*/,
                                                               Locals& my, Visit const& visit) {
    std::uint32_t highest = 0;
    region.each_cell(part, [&](Cell const& c) {
      visit(c, my.next[c]);
      highest = max(highest, my.next[c]);
    });
    return highest;
  }

  KOKKOS_FORCEINLINE_FUNCTION void after_loading(Region const& region, Part const& part, int f, Locals& my) const {
    if constexpr (!Frame::in_place) load_ahead(region, part, f + 1, my);
  }

  /// Beside a fresh mean, only a small window leaves registers for the variances. One test then serves a whole strip.
  KOKKOS_FORCEINLINE_FUNCTION void prepare_variances(Region const& region, Part const& part, Locals& my) const {
    if constexpr (Frame::separable) return;
    region.each_cell(part, [&](Cell const& c) { my.variance[c] = this->average.variance(my.mean[c], my.squares[c]); });
    if (!this->fixed_noise) return;
    region.each_pixel(part, [&](Cell const& c) { my.variance[c] = this->in.variance[region.pixel(c)]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION Real fresh_variance(Region const& region, Cell const& c, Locals& my) const {
    if constexpr (!Frame::separable) return my.variance[c];
    Real const fresh = this->average.variance(my.mean[c], my.squares[c]);
    return this->fixed_noise && region.in_frame(c) ? this->in.variance[region.pixel(c)] : fresh;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void forget_switches(Locals& my) {
    my.switched = {};
    my.switched_bits = 0;
  }
  KOKKOS_FORCEINLINE_FUNCTION static void mark_switched(Cell const& c, Locals& my) {
    my.switched[c] = true;
    my.switched_bits |= 1U << c.k;
  }
  KOKKOS_FORCEINLINE_FUNCTION static bool may_be_quiet(Cell const& c, Real /*x*/, Locals& my) {
    return Frame::in_place ? (my.switched_bits & 1U << c.k) == 0 : !my.switched[c];
  }

  /// For an absent sample this gives NaN instead of 0, which decides the same.
  KOKKOS_FORCEINLINE_FUNCTION static Real own_v(Cell const& c, Locals& my, Frame const& /*frame*/) {
    return my.x[c] - my.mean[c];
  }

  KOKKOS_FORCEINLINE_FUNCTION void set_v(Region const& region, Cell const& c, int f, Frame const& frame, Real v) const {
    frame.v(c) = v;
    store_if(region.in_tile(c), region.element(this->values + Index{f} * (this->rows * this->cols), c), v);
  }

  KOKKOS_FORCEINLINE_FUNCTION void after_deciding(Region const& region, Part const& outer, Part const& /*inner*/, int f,
                                                  Index /*tile*/, Locals& my, Frame const& /*frame*/) const {
    // A large region leaves no registers for this until now.
    if constexpr (Frame::in_place) load_ahead(region, outer, f + 1, my);
  }

  KOKKOS_FORCEINLINE_FUNCTION static void end_frame(int /*f*/, Index /*tile*/) {}

  /// Stores the centres of all the launch's frames.
  KOKKOS_FORCEINLINE_FUNCTION void end_launch(Region const& region, Part const& tile, Locals& my) const {
    region.template each_own_pixel<false>(tile, [&](Cell const& c) {
      std::uint32_t centres = FrameMarks<Exec, Real, Kind>::centres(my.marks[c]);
      if (centres == 0) return;
      int const p = region.pixel(c);
      add_atomically(this->hits[p], count_bits(centres));  // which does not wait
      for (; centres != 0; centres &= centres - 1) {
        set_atomically(this->centres[lowest_bit(centres) * this->words_per_frame + p / 32], 1U << p % 32);
      }
    });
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
    unsigned const more = f < this->frames ? ~0U : 0;
    auto const load = [&](auto const* samples) {
      region.each_cell(
          part, [&](Cell const& c) { load_if(more & region.in_frame(c), region.element(samples, c), my.next[c]); });
    };
    char const* const frame = this->source.frame(f);
    if (this->source.type == SampleType::uint16) return load(reinterpret_cast<std::uint16_t const*>(frame));
    load(reinterpret_cast<std::uint32_t const*>(frame));
  }
};

/// A CPU takes each row through all steps, and lists the windows of its centres while they are still in the cache.
template <class Exec, class Real, int Size, Mean Kind>
struct TrackStepsOnCpu : TrackLaunch<Real> {
  using Region = TeamRegion<Exec, Size, Kind>;
  using Frame = Planes<Exec, Real, Size, Kind>;
  using Locals = TrackLocals<Exec, Real, Size, Kind>;
  static constexpr int reach = Region::reach;

  KOKKOS_FORCEINLINE_FUNCTION static void clear(Locals& /*my*/) {}
  KOKKOS_FORCEINLINE_FUNCTION static void begin_launch(Region const& /*region*/, Part const& /*part*/, Locals& /*my*/) {
  }

  template <SampleType Type, class Visit>
  KOKKOS_FORCEINLINE_FUNCTION std::uint32_t each_sample(Region const& region, Part const& part, int f, Locals& /*my*/,
                                                        Visit const& visit) const {
    auto const* const samples = reinterpret_cast<SampleBits<Type> const*>(this->source.frame(f));
    region.prefetch_row(part, samples);
    region.each_pixel(part,
                      [&](Cell const& c) { visit(c, sample_bits<Type>(this->source.frame(f), region.pixel(c))); });
    SampleBits<Type> highest = 0;
    region.template each_pixel<false>(part, [&](Cell const& c) { highest = max(highest, samples[region.pixel(c)]); });
    return highest;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void after_loading(Region const& /*region*/, Part const& /*part*/, int /*f*/,
                                                        Locals& /*my*/) {}

  KOKKOS_FORCEINLINE_FUNCTION void prepare_variances(Region const& region, Part const& part, Locals& my) const {
    if (!this->fixed_noise) return;
    region.each_pixel(part, [&](Cell const& c) { my.variance[c] = this->in.variance[region.pixel(c)]; });
  }

  KOKKOS_FORCEINLINE_FUNCTION Real fresh_variance(Region const& /*region*/, Cell const& c, Locals& my) const {
    Real const fresh = this->average.variance(my.mean[c], my.squares[c]);
    Real const fixed = my.variance[c];
    return is_present(fixed) ? fixed : fresh;
  }

  KOKKOS_FORCEINLINE_FUNCTION static void forget_switches(Locals& /*my*/) {}
  KOKKOS_FORCEINLINE_FUNCTION static void mark_switched(Cell const& c, Locals& my) { my.x[c] = absent<Real>; }
  KOKKOS_FORCEINLINE_FUNCTION static bool may_be_quiet(Cell const& /*c*/, Real x, Locals& /*my*/) {
    return is_present(x);
  }
  KOKKOS_FORCEINLINE_FUNCTION static Real own_v(Cell const& c, Locals& /*my*/, Frame const& frame) {
    return frame.v(c);
  }
  KOKKOS_FORCEINLINE_FUNCTION static void set_v(Region const& /*region*/, Cell const& c, int /*f*/, Frame const& frame,
                                                Real v) {
    frame.v(c) = v;
  }

  /// Lists the windows of the centres in the row that has just been decided.
  KOKKOS_FORCEINLINE_FUNCTION void after_deciding(Region const& region, Part const& /*outer*/, Part const& part, int f,
                                                  Index tile, Locals& my, Frame const& frame) const {
#ifndef __CUDA_ARCH__
    int cols[Region::width + 2];
    int const count = region.marked_columns(part, my.marks, typename FrameMarks<Exec, Real, Kind>::Word{1} << f, cols);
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

  /// Stores the centres of one frame. There are two loops, so that the CPU waits for many counters at a time.
  KOKKOS_FORCEINLINE_FUNCTION void end_frame(int f, Index tile) const {
#ifndef __CUDA_ARCH__
    auto const places = this->lists->places(this->first_frame + f, tile);
    auto const pixel = [&](Place place) { return (place >> 16) * this->cols + (place & 0xFFFF); };
    for (Place const place : places) ++this->hits[pixel(place)];
    std::uint32_t* const centres = this->centres + f * this->words_per_frame;
    for (Place const place : places) set_atomically(centres[pixel(place) / 32], 1U << pixel(place) % 32);
#endif
  }

  KOKKOS_FORCEINLINE_FUNCTION static void end_launch(Region const& /*region*/, Part const& /*tile*/, Locals& /*my*/) {}
};

template <class Exec, class Real, int Size, Mean Kind>
using TrackSteps =
    std::conditional_t<is_gpu<Exec>, TrackStepsOnGpu<Exec, Real, Size, Kind>, TrackStepsOnCpu<Exec, Real, Size, Kind>>;

}  // namespace thresher::detail
