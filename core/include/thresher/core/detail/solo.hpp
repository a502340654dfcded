#pragma once

#include <thresher/core/timings.hpp>

#include <utility>

namespace thresher::detail {

/// While this lives, the thread that made it runs by itself each OpenMP kernel that it launches through `team.hpp`.
/// Kokkos takes no part in that, so any thread may do so, as long as the kernel holds no View.
class Solo {
 public:
  /// Threads that fill one histogram at the same time need different numbers, below OpenMP's concurrency.
  Solo(int worker, Timings* timings) : worker_(worker), timings_(timings), outer_(std::exchange(current_, this)) {}
  Solo(Solo const&) = delete;
  Solo& operator=(Solo const&) = delete;
  ~Solo() { current_ = outer_; }

  /// Returns this thread's, or null.
  static Solo const* current() { return current_; }

  int worker() const { return worker_; }
  Timings* timings() const { return timings_; }

 private:
  static inline thread_local Solo const* current_ = nullptr;

  int worker_;
  Timings* timings_;
  Solo const* outer_;
};

}  // namespace thresher::detail
