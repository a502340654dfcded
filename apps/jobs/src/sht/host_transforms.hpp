#pragma once

#include "sht/worker.hpp"

#include <complex>

namespace thresher::jobs {

/// The library's single steps on OpenMP, for code that does not include Kokkos. Each takes one sky of the task, with
/// maps in RING order, and waits.
class HostTransforms {
 public:
  using Coefficient = std::complex<double>;

  /// Keeps a reference to `task`.
  explicit HostTransforms(SkyTask const& task);
  HostTransforms(HostTransforms const&) = delete;
  HostTransforms& operator=(HostTransforms const&) = delete;
  ~HostTransforms();

  void synthesis(std::span<Coefficient const> alm, std::span<double> maps);
  void adjoint(std::span<double const> maps, std::span<Coefficient> alm);
  /// With the task's weights and tolerance. It calls `before_pass` now and then, which may throw to end it.
  sht::Fit least_squares(std::span<double const> maps, std::span<Coefficient> alm,
                         std::function<void()> const& before_pass);
  /// The independent Gaussian numbers of variance 1 from which the task draws a sky.
  void draw_white(std::int64_t sky, std::span<Coefficient> alm);

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace thresher::jobs
