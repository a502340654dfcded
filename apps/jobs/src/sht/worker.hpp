#pragma once

// The device's part of `thresher sht`.

#include <thresher/jobs/sht/job.hpp>

#include <memory>
#include <span>

namespace thresher::jobs {

/// What is done to every sky of a job.
struct SkyTask {
  SkyOperation operation = SkyOperation::map2alm;
  int nside = 0;
  sht::Band band{};
  /// 1 or 3.
  int components = 1;
  /// 2 for cross spectra.
  int maps = 1;
  int iterations = 0;
  std::optional<sht::LeastSquaresOptions> least_squares{};
  std::vector<double> ring_weights{};
  std::vector<double> pixel_weights{};
  /// [component, l], or empty.
  std::vector<double> filter{};
  std::uint64_t seed = 0;

  struct Orderings {
    std::vector<bool> nested_inputs;
    bool nested_output;
  };
  std::vector<Orderings> skies{};

  std::int64_t pixels() const { return std::int64_t{12} * nside * nside; }
  int spectra() const { return components * (components + 1) / 2; }

  // In doubles. An input is maps, a_lm, or spectra.
  std::int64_t input_size() const {
    if (reads_maps(operation)) return pixels() * maps * components;
    return operation == SkyOperation::alm2map ? 2 * band.size() * components
                                              : std::int64_t{spectra()} * (band.lmax + 1);
  }
  /// An output ends with its spectra, after any maps or a_lm.
  std::int64_t values_size() const {
    return operation == SkyOperation::anafast ? 0 : components * (writes_maps(operation) ? pixels() : 2 * band.size());
  }
  std::int64_t output_size() const { return values_size() + std::int64_t{spectra()} * (band.lmax + 1); }

  /// The part of an output that the operation is for.
  std::span<double const> result_in(std::span<double const> output) const {
    return operation == SkyOperation::anafast ? output : output.first(values_size());
  }
};

/// `read` and `write` run on other threads, and `progress` on the caller's, before each transform.
struct SkyHandlers {
  std::function<void(std::int64_t sky, std::span<double> input)> read;
  std::function<void(std::int64_t sky)> progress;
  std::function<void(std::int64_t sky, std::span<double const> output, std::vector<sht::Fit> const& fits)> write;
  /// For messages. `map` is 1 for the second map of cross spectra.
  std::function<std::string(std::int64_t sky, int map)> name;
};

class SkyWorker {
 public:
  /// Keeps a reference to `task`. Throws if the job does not fit the backend's memory.
  static std::unique_ptr<SkyWorker> make(Backend backend, SkyTask const& task, Timings* timings);

  SkyWorker() = default;
  SkyWorker(SkyWorker const&) = delete;
  SkyWorker& operator=(SkyWorker const&) = delete;
  virtual ~SkyWorker() = default;

  virtual void run(std::int64_t first, std::int64_t end, SkyHandlers const& handlers) = 0;
};

}  // namespace thresher::jobs
