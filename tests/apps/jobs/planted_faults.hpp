#pragma once

#include "events/job.hpp"
#include "support/scratch_dir.hpp"
#include "verifier.hpp"

#include <thresher/simulate/events.hpp>

namespace thresher::tests {

/// Verifies made-up Results as the events job would after a short run on a GPU, since only a planted fault can make
/// that fail.
class PlantedFaults {
 public:
  explicit PlantedFaults(jobs::EventsOptions options) : options_(std::move(options)) {
    options_.inputs = {scratch_ / "in.h5"};
    options_.execution.backend = jobs::Backend::cuda;
    jobs::simulate_events({.output = {options_.inputs.front()}, .events = 10});
  }

  /// The second run's values come two at a time.
  template <class T>
  jobs::Difference in_column(std::string const& name, std::vector<T> const& first, std::vector<T> const& second) const {
    jobs::EventsJob const job(options_);
    jobs::Verifier verifier(job, scratch_ / "out.h5");
    verifier.expect({{name, Array::borrowing(first)}});
    for (std::size_t i = 0; i < second.size(); i += 2)
      verifier.compare(
          {{name, Array::borrowing(std::span(second).subspan(i, std::min<std::size_t>(2, second.size() - i)))}});
    return verifier.finish({}, {});
  }

  jobs::Difference in_sum(std::string const& name, std::vector<std::int64_t> const& first,
                          std::vector<std::int64_t> const& second) const {
    jobs::EventsJob const job(options_);
    return jobs::Verifier(job, scratch_ / "out.h5").finish({.sums{{name, first}}}, {.sums{{name, second}}});
  }

 private:
  ScratchDir scratch_;
  jobs::EventsOptions options_;
};

}  // namespace thresher::tests
