#pragma once

// A Record and the totals of a run are all that its output is made from. The output keeps both, so that `merge` can add
// up those of several runs and write what a single run would have.

#include <thresher/analysis/definition.hpp>
#include <thresher/io/hdf5/writer.hpp>
#include <thresher/jobs/driver.hpp>
#include <thresher/jobs/events/job.hpp>

#include <cmath>

namespace thresher::jobs {

/// Says what a run has done with one input.
struct SourceRecord {
  static constexpr std::int64_t unseen = -1;

  std::string name;
  /// A part may not have looked at the input. One that could not be opened has 0.
  std::int64_t events = unseen;
  /// These count from the input's own first event.
  Range analysed{};
  /// This is the sum of the generator weights in its Runs tree, or NaN without one.
  double generated = NAN;
  bool is_skipped = false;
};

/// Describes the results of one sample. An analysis without samples has one, without a name.
struct SampleRecord {
  std::string group() const { return sample.name.empty() ? "" : "/samples/" + sample.name; }
  /// Returns the name that one of the engine's sums has among the totals of all samples.
  std::string sum_named(std::string const& name) const {
    return sample.name.empty() ? name : name + " of " + sample.name;
  }
  /// Returns the index of each input's first event, and then the total.
  std::vector<std::int64_t> offsets() const;
  std::int64_t analysed_events() const;

  analysis::Sample sample{};
  std::vector<SourceRecord> sources{};
  /// A part that has none of the sample's files has no such thing. A stored one has no requests and no kernels.
  std::optional<analysis::Compiled> compiled{};
  /// These are the checksums of the files that the analysis names.
  std::vector<std::uint32_t> checksums{};
};

/// Describes a run of the events job.
struct Record {
  /// This sum has a 1 for each input that turned out to be damaged.
  static constexpr char const* damaged = "the damaged inputs";

  std::string text{};
  bool is_dilepton = false;
  bool uses_entry = false;
  double luminosity = 0;
  /// The options asked for these events of each sample.
  Range stretch{};
  bool skips_unreadable = false;
  /// A whole run has 0 parts.
  std::int64_t part = 0;
  std::int64_t parts = 0;
  std::vector<SampleRecord> samples{};
};

/// Writes the record and the exact sums under /analysis.
void store_record(Record const& record, Totals const& totals, io::hdf5::Writer& writer);

/// Reads the record of an output, and adds its sums to `totals`.
Record load_record(std::filesystem::path const& file, Totals& totals);

/// Says whether two samples give results of the same kind, from the same files of corrections.
bool have_same_layout(SampleRecord const& a, SampleRecord const& b);

/// Returns the Sink that writes a run's file. Its `finish` fills in `report`, but for the part that the driver gives.
/// It keeps references to the record and the report.
std::unique_ptr<Sink> open_events_file(Output const& output, std::string const& backend,
                                       std::span<std::filesystem::path const> inputs, Record& record,
                                       EventsReport& report);

}  // namespace thresher::jobs
