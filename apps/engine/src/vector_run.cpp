// This file holds the vectors of `thresher vector`, and times its three kernels.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/core/device_timer.hpp>
#include <thresher/vector/arithmetic.hpp>
#include <thresher/vector/random.hpp>
#include <thresher/vector/reductions.hpp>

namespace thresher::engine {
namespace {

/// Is a region for profilers, and a stage in the timings, while it lives.
class Phase {
 public:
  Phase(char const* name, Timings* timings)
      : region_(std::string("thresher::vector::") + name), watch_(timings, name) {}

 private:
  ProfiledRegion region_;
  Stopwatch watch_;
};

/// Holds the five vectors on one backend.
template <class Exec>
class VectorRunOn : public VectorRun {
 public:
  VectorRunOn(Exec const& exec, Index size, Timings* timings) : exec_(exec), timings_(timings) {
    Phase const timed("start", timings_);
    for (std::size_t v = 0; v < vectors_.size(); ++v) {
      vectors_[v] = allocate<float>(exec, std::string("thresher::vector::") + names[v], size);
      // An element that no kernel writes then fails the check.
      Kokkos::deep_copy(exec, vectors_[v], std::numeric_limits<float>::quiet_NaN());
      if constexpr (is_gpu<Exec>) {
        host_[v] = allocate_pinned<float, Exec>("thresher::vector::host", std::min(size, stretch_length));
      }
    }
    fence(exec_, "thresher::vector::start");
  }

  Measured compute(std::uint64_t seed) override {
    KernelTimer<Exec> kernel_timer(exec_, timings_);
    auto const& [a, b, c, y, out] = vectors_;
    Measured result;
    {
      Phase const timed("draw", timings_);
      for (std::size_t v = 0; v < inputs; ++v) {
        vector::fill_normal(exec_, vectors_[v], {.seed = seed, .stream = v});
        auto const moments = vector::moments(exec_, vectors_[v]);
        result.means[v] = moments.mean;
        result.deviations[v] = moments.deviation;
      }
      Kokkos::deep_copy(exec_, y, b);
      fence(exec_, "thresher::vector::draw");
    }
    kernel("run_add", 0, 3, result, [&] { vector::add(exec_, a, b, c); });
    kernel("run_axpy", 1, 3, result, [&] { vector::axpy(exec_, alpha, a, y); });
    kernel("run_transform", 2, 2, result, [&] { vector::root_plus_sine(exec_, a, out); });
    kernel_timer.finish();
    return result;
  }

  void phase(char const* name, std::function<void()> const& work) override {
    Phase const timed(name, timings_);
    work();
  }

  Stretch download(Index first) override {
    Phase const timed("download", timings_);
    Stretch stretch{first, {}};
    Index const size = std::min(stretch_length, length(vectors_[0]) - first);
    for (std::size_t v = 0; v < vectors_.size(); ++v) {
      auto const part = slice(vectors_[v], first, first + size);
      if constexpr (is_gpu<Exec>) Kokkos::deep_copy(exec_, slice(host_[v], 0, size), part);
      stretch.values[v] = {is_gpu<Exec> ? host_[v].data() : part.data(), part.size()};
    }
    fence(exec_, "thresher::vector::download");
    return stretch;
  }

 private:
  template <class Enqueue>
  void kernel(char const* name, std::size_t number, int vectors, Measured& result, Enqueue const& enqueue) {
    Phase const timed(name, timings_);
    Marker<Exec> begin(true);
    Marker<Exec> end(true);
    begin.record(exec_);
    enqueue();
    end.record(exec_);
    end.wait();
    result.bytes[number] = static_cast<double>(vectors * sizeof(float) * vectors_[0].size());
    result.seconds[number] = end.seconds_since(begin);
  }

  Exec exec_;
  Timings* timings_;
  std::array<Vector<float, Exec>, names.size()> vectors_;
  std::array<PinnedVector<float, Exec>, names.size()> host_;
};

}  // namespace

std::unique_ptr<VectorRun> make_vector_run(Backend backend, std::int64_t elements, Timings* timings) {
  return on({backend}, [&]<class Exec>(Exec const& exec) -> std::unique_ptr<VectorRun> {
    return std::make_unique<VectorRunOn<Exec>>(exec, elements, timings);
  });
}

}  // namespace thresher::engine
