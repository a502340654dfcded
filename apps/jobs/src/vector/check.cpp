#include "vector/check.hpp"

#include <fmt/format.h>

#include <cmath>

namespace thresher::jobs {

void VectorCheck::compute_references(VectorRun::Stretch const& stretch) {
  std::int64_t const size = std::ssize(stretch.values[0]);
  for (auto& reference : references_) reference.resize(size);
#pragma omp parallel for
  for (std::int64_t i = 0; i < size; ++i) {
    double const a = stretch.values[0][i];
    double const b = stretch.values[1][i];
    references_[0][i] = a + b;
    references_[1][i] = VectorRun::alpha * a + b;
    references_[2][i] = std::sqrt(a * a + 1) + std::sin(a);
  }
}

void VectorCheck::verify(VectorRun::Stretch const& stretch) {
  for (std::size_t k = 0; k < references_.size(); ++k) {
    auto const results = stretch.values[VectorRun::inputs + k];
    std::vector<double> const& references = references_[k];
    std::int64_t const size = std::ssize(results);
    std::int64_t failed = size;
    double largest = largest_errors_[k];
#pragma omp parallel for reduction(min : failed) reduction(max : largest)
    for (std::int64_t i = 0; i < size; ++i) {
      double const error = std::abs(results[i] - references[i]);
      if (!(error <= atol_ + rtol_ * std::abs(references[i]))) failed = std::min(failed, i);
      largest = std::max(largest, error);
    }
    largest_errors_[k] = largest;
    if (failed == size) continue;
    throw std::runtime_error(fmt::format("the check of {} failed: element {} is {}, not {} within rtol {} and atol {}",
                                         VectorRun::formulas[k], stretch.first + failed, double{results[failed]},
                                         references[failed], rtol_, atol_));
  }
}

void require_equal_runs(VectorRun::Stretch const& first, VectorRun::Stretch const& second) {
  for (std::size_t v = 0; v < VectorRun::names.size(); ++v) {
    for (std::size_t i = 0; i < first.values[v].size(); ++i) {
      float const mine = first.values[v][i];
      float const other = second.values[v][i];
      if (mine == other) continue;
      throw std::runtime_error(fmt::format("verification failed: element {} of {} is {}, but {} on openmp",
                                           first.first + i, VectorRun::names[v], mine, other));
    }
  }
}

}  // namespace thresher::jobs
