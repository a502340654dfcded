#include <thresher/jobs/sht/verifier.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thresher::jobs {
namespace {

double relative_difference(std::span<double const> a, std::span<double const> b) {
  long double difference = 0;
  long double size = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    difference += static_cast<long double>(a[i] - b[i]) * (a[i] - b[i]);
    size += static_cast<long double>(b[i]) * b[i];
  }
  return difference == 0 ? 0 : static_cast<double>(std::sqrt(difference / size));
}

}  // namespace

// Least squares may stop an iteration apart.
SkyVerifier::SkyVerifier(ShtOptions const& options, SkyTask const& task)
    : bound(std::max(1e-10, 100 * options.tolerance.value_or(0))), task_(task) {}

void SkyVerifier::check(std::int64_t sky, SkyHandlers handlers) {
  if (!worker_) worker_ = SkyWorker::make(Backend::openmp, task_, nullptr);
  double difference = 0;
  handlers.write = [&](std::int64_t /*sky*/, auto output, auto const& /*fits*/) {
    difference = relative_difference(expected_, task_.result_in(output));
  };
  worker_->run(sky, sky + 1, handlers);
  if (!(difference <= bound)) {
    throw std::runtime_error(
        fmt::format("verification failed: sky {} differs from that on openmp by {:.3g} of its norm (bound {:g})", sky,
                    difference, bound));
  }
  largest_difference = std::max(largest_difference, difference);
}

}  // namespace thresher::jobs
