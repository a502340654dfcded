#pragma once

// <thresher/clusters/finder.hpp> on stacks of frames, on the host or the device.

#include "kernel_thread.hpp"

#include <thresher/clusters/detail/types.hpp>
#include <thresher/clusters/options.hpp>
#include <thresher/core/array.hpp>

#include <array>

namespace thresher::python {

class Finder {
 public:
  static std::shared_ptr<Finder> make(Where const& where, ClusterOptions const& options, detail::PayloadType payload);

  Finder() = default;
  Finder(Finder const&) = delete;
  Finder& operator=(Finder const&) = delete;
  virtual ~Finder() = default;

  /// Takes a stack on the host through the pipeline. Returns the bytes of its offsets, x, y and data, in host memory.
  virtual std::array<Array, 4> stream(Where const& where, Array const& frames, bool are_darks) = 0;

  // For stacks on the device.
  virtual void add_darks(Where const& where, Array const& darks) = 0;
  /// Takes at most `batch_frames`, and returns the number of their clusters.
  virtual std::int64_t search(Where const& where, Array const& frames) = 0;
  /// Copies what the last search found to the addresses of offsets, x, y and data, with `before` added to the offsets.
  virtual void fetch(Where const& where, std::int64_t before, std::array<std::uintptr_t, 4> const& to) = 0;
  virtual std::int64_t batch_frames() const = 0;

  virtual Pedestal pedestal(Where const& where) = 0;
  virtual void restore(Where const& where, Pedestal const& pedestal) = 0;
  virtual Spectrum spectrum(Where const& where) = 0;
  virtual std::vector<std::int64_t> hit_map(Where const& where) = 0;
  virtual std::vector<std::int64_t> frames_since_quiet(Where const& where) = 0;
};

}  // namespace thresher::python
