#include <thresher/core/detail/device_timer.hpp>
#include <thresher/core/detail/transform.hpp>
#include <thresher/jobs/dispatch.hpp>
#include <thresher/jobs/result_file.hpp>
#include <thresher/jobs/vector/check.hpp>
#include <thresher/vector/arithmetic.hpp>
#include <thresher/vector/random.hpp>
#include <thresher/vector/reductions.hpp>

namespace thresher::jobs {
namespace {

using detail::Index;
using detail::Timings;

constexpr Index stretch_length = 1 << 22;

/// A region for profilers, and a stage for --timings.
class Phase {
 public:
  Phase(char const* name, Timings* timings)
      : region_(std::string("thresher::vector::") + name), watch_(timings, name) {}

 private:
  detail::Region region_;
  detail::Stopwatch watch_;
};

/// The five vectors on one backend.
template <class Exec>
class VectorRun {
 public:
  VectorRun(Exec const& exec, Index size, Timings* timings) : exec_(exec), timings_(timings) {
    Phase const phase("start", timings_);
    for (std::size_t v = 0; v < vectors_.size(); ++v) {
      vectors_[v] = detail::allocate<float>(exec, std::string("thresher::vector::") + vector_names[v], size);
      // An element that no kernel writes then fails the check.
      detail::fill(exec, "thresher::vector::poison", vectors_[v], std::numeric_limits<float>::quiet_NaN());
      if constexpr (detail::is_gpu<Exec>) {
        host_[v] = detail::allocate_pinned<float, Exec>("thresher::vector::host", std::min(size, stretch_length));
      }
    }
    detail::fence(exec_, "thresher::vector::start");
  }

  VectorResult compute(std::uint64_t seed) {
    auto const& [a, b, c, y, out] = vectors_;
    VectorResult result;
    {
      Phase const phase("draw", timings_);
      for (std::size_t v = 0; v < vector_inputs; ++v) {
        vector::fill_normal(exec_, vectors_[v], {.seed = seed, .stream = v});
        auto const moments = vector::moments(exec_, vectors_[v]);
        result.inputs[v] = {vector_names[v], moments.mean, moments.deviation};
      }
      Kokkos::deep_copy(exec_, y, b);
      detail::fence(exec_, "thresher::vector::draw");
    }
    result.kernels = {kernel("run_add", 0, 3, [&] { vector::add(exec_, a, b, c); }),
                      kernel("run_axpy", 1, 3, [&] { vector::axpy(exec_, vector_alpha, a, y); }),
                      kernel("run_transform", 2, 2, [&] { vector::root_plus_sine(exec_, a, out); })};
    return result;
  }

  /// Valid until the next call.
  VectorStretch download(Index first) {
    Phase const phase("download", timings_);
    VectorStretch stretch{first, {}};
    Index const size = std::min(stretch_length, detail::length(vectors_[0]) - first);
    for (std::size_t v = 0; v < vectors_.size(); ++v) {
      auto const part = detail::slice(vectors_[v], first, first + size);
      if constexpr (detail::is_gpu<Exec>) Kokkos::deep_copy(exec_, detail::slice(host_[v], 0, size), part);
      stretch.values[v] = {detail::is_gpu<Exec> ? host_[v].data() : part.data(), part.size()};
    }
    detail::fence(exec_, "thresher::vector::download");
    return stretch;
  }

 private:
  template <class Enqueue>
  VectorResult::Kernel kernel(char const* name, std::size_t number, int streams, Enqueue const& enqueue) {
    Phase const phase(name, timings_);
    detail::Event<Exec> begin(true);
    detail::Event<Exec> end(true);
    begin.record(exec_);
    enqueue();
    end.record(exec_);
    end.wait();
    auto const bytes = static_cast<double>(streams * sizeof(float) * vectors_[0].size());
    return {vector_formulas[number], bytes, end.seconds_since(begin), 0};
  }

  Exec exec_;
  Timings* timings_;
  std::array<Vector<float, Exec>, vector_names.size()> vectors_;
  std::array<detail::PinnedVector<float, Exec>, vector_names.size()> host_;
};

std::string dataset_of(std::size_t v) { return std::string("/") + vector_names[v]; }

template <class Exec>
VectorResult run_on(Exec const& exec, VectorOptions const& options, ResultFile* file, Callbacks const& callbacks) {
  Timings all_timings;
  Timings* const timings = options.execution.timings ? &all_timings : nullptr;
  std::optional<VectorRun<Kokkos::OpenMP>> again;
  if (options.execution.verify) {
    Phase const phase("run_again", timings);
    again.emplace(Kokkos::OpenMP(), options.elements, nullptr).compute(options.seed);
  }
  detail::KernelTimer<Exec> kernel_timer(exec, timings);
  VectorRun<Exec> run(exec, options.elements, timings);
  VectorResult result = run.compute(options.seed);
  kernel_timer.finish();

  VectorCheck check(options.rtol, options.atol);
  double difference = 0;
  for (Index first = 0; first < options.elements; first += stretch_length) {
    callbacks.report(first, options.elements);
    VectorStretch const stretch = run.download(first);
    {
      Phase const phase("references", timings);
      check.compute_references(stretch);
    }
    {
      Phase const phase("verify", timings);
      check.verify(stretch);
      if (again) difference = std::max(difference, compare_runs(stretch, again->download(first)));
    }
    for (std::size_t v = 0; file != nullptr && v < vector_names.size(); ++v) {
      file->writer().write(dataset_of(v), first, stretch.values[v]);
    }
  }
  for (std::size_t k = 0; k < result.kernels.size(); ++k) result.kernels[k].largest_error = check.largest_error(k);
  if (again) result.largest_difference = difference;
  result.timings = all_timings.entries();
  return result;
}

}  // namespace

VectorResult run_vector(VectorOptions const& options, Callbacks const& callbacks) {
  Backend const backend = options.execution.backend;
  detail::require(options.elements >= 0 && options.elements <= VectorOptions::max_elements, "vector: elements is ",
                  options.elements);
  std::int64_t const bytes = options.elements * std::ssize(vector_names) * 4;
  require_memory(backend, bytes);
  if (options.execution.verify) require_memory(Backend::openmp, backend == Backend::openmp ? 2 * bytes : bytes);

  std::unique_ptr<ResultFile> file;
  if (!options.output.path.empty()) {
    file = std::make_unique<ResultFile>(options.output, name_of(backend));
    for (std::size_t v = 0; v < vector_names.size(); ++v) {
      file->writer().reserve(dataset_of(v), io::NumberType::of<float>(), options.elements);
    }
  }
  auto result = on_backend(backend, [&](auto const& exec) { return run_on(exec, options, file.get(), callbacks); });
  if (file) {
    file->close();
    file->commit();
  }
  return result;
}

}  // namespace thresher::jobs
