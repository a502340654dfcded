#pragma once

#include "events/record.hpp"

#include <thresher/io/events/dataset.hpp>

namespace thresher::jobs {

/// Returns the analysis that the options ask for. It reads no input but a fileset.
analysis::Definition define_analysis(EventsOptions const& options);

/// Returns the skim for `options.keep`.
analysis::Definition define_conversion(EventsOptions const& options);

/// Runs any analysis of events under the driver. Its work is the events of one sample after another.
class EventsJob : public Job {
 public:
  /// Checks the options, compiles the analysis for each sample, and checks it against each input. It analyses no event.
  explicit EventsJob(EventsOptions const& options);

  // These two are those of the first sample.
  io::events::Dataset const& dataset() const { return *opened_.front().dataset; }
  analysis::Compiled const& compiled() const { return record_.samples.front().compiled.value(); }
  /// The Sink fills this in as it finishes.
  EventsReport& report() { return report_; }

  Range work() const override;
  std::unique_ptr<Sink> open_sink() override;
  void run(Range part, Pass const& pass, Emit const& emit) override;
  Tolerance tolerance(std::string const& name) const override;
  Difference compare_sums(std::string const& name, std::span<std::int64_t const> first,
                          std::span<std::int64_t const> second) const override;

 private:
  /// Holds the inputs of one sample that this run reads.
  struct Opened {
    /// This is null if there are none.
    std::unique_ptr<io::events::Dataset> dataset{};
    /// For each input of the dataset, this has its place among the sample's.
    std::vector<std::size_t> places{};
    /// These events of the dataset are to be analysed.
    Range range{};
  };

  /// Names events of one sample that go to the engine together.
  struct Segment {
    std::size_t sample;
    /// This is the place of its first input.
    std::size_t place;
    Range range;
  };

  // These are in setup.cpp. `first` is the number of the sample's first input among those of all samples.
  Range share_of_input(std::size_t input) const;
  Opened open_inputs(SampleRecord& own, std::size_t first);
  void compile(SampleRecord& own, Opened const& opened, std::size_t first);
  void choose_events(SampleRecord& own, Opened& opened, std::size_t first);
  /// This is in spellings.cpp.
  void check_spellings() const;

  std::vector<Segment> segments_of(std::size_t sample, Range range) const;
  void analyse(std::span<Segment const> segments, Pass const& pass, Emit const& emit) const;
  void analyse_or_skip(Segment const& segment, Pass const& pass, Emit const& emit) const;

  EventsOptions options_;
  analysis::Definition definition_;
  Record record_;
  /// There is one for each sample.
  std::vector<Opened> opened_;
  std::int64_t inputs_ = 0;
  std::vector<std::string> notices_;
  std::map<std::filesystem::path, std::uint32_t> checksums_;
  EventsReport report_;
};

}  // namespace thresher::jobs
