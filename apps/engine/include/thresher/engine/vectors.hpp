#pragma once

// This part of the engine runs the vector kernels, on Arrays of float or of double.

#include <thresher/core/timings.hpp>
#include <thresher/engine/engine.hpp>

#include <array>

namespace thresher::engine {

/// Is the smallest whole workload, and the one to learn the profiler on. It draws two float vectors, and runs three
/// kernels on them. Each phase is a region named thresher::vector::PHASE.
class VectorRun : public Interface {
 public:
  /// The two inputs come first, and then each kernel's result.
  static constexpr std::array names{"a", "b", "c", "y", "out"};
  static constexpr std::size_t inputs = 2;
  static constexpr std::array formulas{"c = a + b", "y = 2.5 a + y", "out = sqrt(a^2 + 1) + sin(a)"};
  static constexpr float alpha = 2.5;
  static constexpr std::int64_t stretch_length = 1 << 22;

  struct Measured {
    std::array<double, inputs> means{};
    std::array<double, inputs> deviations{};
    /// These two are by kernel.
    std::array<double, formulas.size()> bytes{};
    std::array<double, formulas.size()> seconds{};
  };

  /// The same stretch of each vector, on the host.
  struct Stretch {
    std::int64_t first = 0;
    std::array<std::span<float const>, names.size()> values;
  };

  virtual Measured compute(std::uint64_t seed) = 0;
  /// The stretch stays valid until the next call.
  virtual Stretch download(std::int64_t first) = 0;
  /// Runs the caller's own work as one more phase.
  virtual void phase(char const* name, std::function<void()> const& work) = 0;
};

/// Chooses what `Vectors::reduce` computes.
enum class Reduction : std::uint8_t { sum, dot, norm, min, max, moments };

/// Offers the functions of <thresher/vector/...>. All Arrays of a call have one type, and lie in the backend's memory.
class Vectors : public Interface {
 public:
  virtual void add(Where const& where, Array const& a, Array const& b, Array const& out) = 0;
  virtual void axpy(Where const& where, double alpha, Array const& x, Array const& y) = 0;
  virtual void root_plus_sine(Where const& where, Array const& a, Array const& out) = 0;
  /// Waits. Only `dot` reads `y`, and only `moments` gives a second value.
  virtual std::array<double, 2> reduce(Where const& where, Reduction reduction, Array const& x, Array const& y) = 0;
  virtual void fill_uniform(Where const& where, Array const& out, std::uint64_t seed, std::uint64_t stream, double low,
                            double high) = 0;
  virtual void fill_normal(Where const& where, Array const& out, std::uint64_t seed, std::uint64_t stream, double mean,
                           double deviation) = 0;

  /// `timings` may be null.
  virtual std::unique_ptr<VectorRun> make_run(Backend backend, std::int64_t elements, Timings* timings) = 0;
};

}  // namespace thresher::engine
