#include <thresher/jobs/result_file.hpp>
#include <thresher/jobs/vector/job.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs {
namespace {

using engine::VectorRun;
/// Holds what each kernel should give for a stretch, by the C library's arithmetic in double.
using References = std::array<std::vector<double>, VectorRun::formulas.size()>;

void compute_references(VectorRun::Stretch const& stretch, References& references) {
  std::int64_t const size = std::ssize(stretch.values[0]);
  for (auto& reference : references) reference.resize(size);
#pragma omp parallel for
  for (std::int64_t i = 0; i < size; ++i) {
    double const a = stretch.values[0][i];
    double const b = stretch.values[1][i];
    references[0][i] = a + b;
    references[1][i] = VectorRun::alpha * a + b;
    references[2][i] = std::sqrt(a * a + 1) + std::sin(a);
  }
}

/// Returns a kernel's largest error, or throws at the first element that is too far from its reference.
double check_kernel(std::size_t kernel, VectorRun::Stretch const& stretch, std::span<double const> references,
                    VectorOptions const& options) {
  auto const results = stretch.values[VectorRun::inputs + kernel];
  std::int64_t const size = std::ssize(results);
  std::int64_t failed = size;
  double largest = 0;
#pragma omp parallel for reduction(min : failed) reduction(max : largest)
  for (std::int64_t i = 0; i < size; ++i) {
    double const error = std::abs(results[i] - references[i]);
    if (!(error <= options.atol + options.rtol * std::abs(references[i]))) failed = std::min(failed, i);
    largest = std::max(largest, error);
  }
  if (failed == size) return largest;
  throw std::runtime_error(fmt::format("the check of {} failed: element {} is {}, not {} within rtol {} and atol {}",
                                       VectorRun::formulas[kernel], stretch.first + failed, double{results[failed]},
                                       references[failed], options.rtol, options.atol));
}

/// Throws unless the two are equal, as the kernels promise.
void require_equal_runs(VectorRun::Stretch const& first, VectorRun::Stretch const& second) {
  for (std::size_t v = 0; v < VectorRun::names.size(); ++v) {
    auto const [mine, other] = std::ranges::mismatch(first.values[v], second.values[v]);
    if (mine == first.values[v].end()) continue;
    throw std::runtime_error(fmt::format("verification failed: element {} of {} is {}, but {} on openmp",
                                         first.first + (mine - first.values[v].begin()), VectorRun::names[v], *mine,
                                         *other));
  }
}

}  // namespace

VectorResult run_vector(VectorOptions const& options, Callbacks const& callbacks) {
  Backend const backend = options.execution.backend;
  engine::Engine& engine = engine::get(backend);
  require(options.elements >= 0 && options.elements <= VectorOptions::max_elements, "vector: elements is ",
          options.elements);
  std::int64_t const bytes = options.elements * std::ssize(VectorRun::names) * 4;
  engine.require_memory(backend, bytes);
  if (options.execution.verify)
    engine::get(Backend::openmp).require_memory(Backend::openmp, backend == Backend::openmp ? 2 * bytes : bytes);

  std::unique_ptr<ResultFile> file;
  auto const dataset_of = [](char const* name) { return std::string("/") + name; };
  if (!options.output.path.empty()) {
    file = std::make_unique<ResultFile>(options.output, name_of(backend));
    for (char const* const name : VectorRun::names)
      file->writer().reserve(dataset_of(name), NumberType::of<float>(), options.elements);
  }

  Timings timings;
  auto const run = engine.vectors().make_run(backend, options.elements, options.execution.timings ? &timings : nullptr);
  VectorResult result{run->compute(options.seed)};
  std::unique_ptr<VectorRun> again;
  if (options.execution.verify) {
    run->phase("run_again", [&] {
      again = engine::get(Backend::openmp).vectors().make_run(Backend::openmp, options.elements, nullptr);
      again->compute(options.seed);
    });
  }

  References references;
  for (std::int64_t first = 0; first < options.elements; first += VectorRun::stretch_length) {
    callbacks.report(first, options.elements);
    VectorRun::Stretch const stretch = run->download(first);
    run->phase("references", [&] { compute_references(stretch, references); });
    run->phase("verify", [&] {
      for (std::size_t k = 0; k < references.size(); ++k)
        result.largest_errors[k] = std::max(result.largest_errors[k], check_kernel(k, stretch, references[k], options));
      if (again) require_equal_runs(stretch, again->download(first));
    });
    for (std::size_t v = 0; file && v < VectorRun::names.size(); ++v)
      file->writer().write(dataset_of(VectorRun::names[v]), first, stretch.values[v]);
  }
  result.timings = timings.entries();
  if (file) {
    file->close();
    file->commit();
  }
  return result;
}

}  // namespace thresher::jobs
