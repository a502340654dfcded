#include "vector/check.hpp"

#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {

VectorResult run_vector(VectorOptions const& options, Callbacks const& callbacks) {
  using engine::VectorRun;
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
    result.largest_difference = 0;
  }

  VectorCheck check(options.rtol, options.atol);
  for (std::int64_t first = 0; first < options.elements; first += VectorRun::stretch_length) {
    callbacks.report(first, options.elements);
    VectorRun::Stretch const stretch = run->download(first);
    run->phase("references", [&] { check.compute_references(stretch); });
    run->phase("verify", [&] {
      check.verify(stretch);
      if (again) require_equal_runs(stretch, again->download(first));
    });
    for (std::size_t v = 0; file && v < VectorRun::names.size(); ++v)
      file->writer().write(dataset_of(VectorRun::names[v]), first, stretch.values[v]);
  }
  result.largest_errors = check.largest_errors();
  result.timings = timings.entries();
  if (file) {
    file->close();
    file->commit();
  }
  return result;
}

}  // namespace thresher::jobs
