#pragma once

#include <thresher/events/detail/program.hpp>
#include <thresher/jagged/detail/tally.hpp>
#include <thresher/jagged/histogram.hpp>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>

namespace thresher::detail {

struct Analysed {
  /// By list, the objects or events of those that were filtered.
  std::vector<std::int64_t> totals{};
  /// By buffer, the device memory of those that are outputs.
  std::vector<std::span<std::byte const>> outputs{};
  std::optional<Fault> fault{};
};

/// Fills a program's histograms and outputs, from one run of events after another. Its storage grows to the largest.
template <class Exec>
class EventAnalyser {
 public:
  static constexpr int lanes = 3;

  /// Runs the program's steps. It keeps a reference to `program`.
  static std::unique_ptr<EventAnalyser> interpreting(Exec const& exec, Program const& program);
  /// Runs the ADL queries in `queries`, a bit for each from q1 on. `program` is `adl_program`'s.
  static std::unique_ptr<EventAnalyser> of_adl(Exec const& exec, Program const& program, unsigned queries = 0xFF);

  EventAnalyser(EventAnalyser const&) = delete;
  EventAnalyser& operator=(EventAnalyser const&) = delete;
  virtual ~EventAnalyser() = default;

  /// Enqueues. A lane's outputs stay until its next `submit`, which must come after its `collect`.
  virtual void submit(Exec const& exec, int lane, EventColumns const& columns) = 0;
  /// Once those kernels have ended.
  virtual Analysed collect(int lane) = 0;
  /// Waits for `exec`.
  std::vector<Tally> tallies(Exec const& exec) const {
    std::vector<Tally> all;
    all.reserve(histograms_.size());
    for (auto const& histogram : histograms_) all.push_back(histogram.tally(exec));
    return all;
  }

 protected:
  EventAnalyser(Exec const& exec, Program const& program) {
    for (auto const& options : program.histograms) histograms_.emplace_back(exec, options);
  }
  jagged::Filler filler(std::size_t histogram) const { return histograms_[histogram].filler(); }

 private:
  std::vector<jagged::Histogram<Exec>> histograms_;
};

}  // namespace thresher::detail
