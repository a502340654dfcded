#pragma once

// This job runs an analysis of collider events, be it the dilepton analysis, the ADL queries or an analysis file.

#include <thresher/events/cuts.hpp>
#include <thresher/jagged/bins.hpp>
#include <thresher/jobs/job.hpp>

#include <array>
#include <limits>
#include <memory>
#include <optional>

namespace thresher::io::events {
class Catalogue;
}

namespace thresher::jobs {

inline constexpr std::array<char const*, 2> flavour_names{"electron", "muon"};
inline constexpr std::size_t flavour_count = flavour_names.size();

template <class T>
using PerFlavour = std::array<T, flavour_count>;

/// Says which analysis is to run on which events, and where its results go.
struct EventsOptions {
  static constexpr std::size_t max_batch_bytes = 32 << 20;
  static constexpr int max_readers = 32;
  static constexpr std::int64_t max_parts = 1 << 20;

  /// Each is FILE or FILE:/path. Event indices run on from one to the next. An analysis with samples takes none, or
  /// one fileset.
  std::vector<std::string> inputs{};
  Output output{};
  Execution execution{};
  /// This is "dilepton", "adl", or the path of an analysis file.
  std::string analysis = "dilepton";
  /// The ADL queries take this field of the jets as their b-tag.
  std::string btag = "btag";
  // The dilepton analysis has these cuts and histograms.
  PerFlavour<LeptonCuts> cuts{electron_cuts, muon_cuts};
  std::int64_t bins = 100;
  std::pair<double, double> range{0, 200};

  std::int64_t first_event = 0;
  std::int64_t max_events = std::numeric_limits<std::int64_t>::max();
  /// With 0, the backend and the number of events decide.
  std::size_t batch_bytes = 0;
  /// With 0, the number of cores decides.
  int readers = 0;
  /// Says what decodes the baskets and pages of ROOT files. The readers take those that the kernels cannot.
  enum class Decode : std::uint8_t { automatic, readers, kernels } decode = Decode::automatic;
  /// With this, the job does only the part with the first number, of so many as the second says, for `merge_events`.
  std::optional<std::pair<std::int64_t, std::int64_t>> part{};
  /// With this, an input that cannot be read is listed and left out whole.
  bool skip_unreadable = false;
  /// The caller may open an input itself, such as an array, and is then also asked for its Runs tree if that is needed.
  /// It gets the input's place among those of all samples, and may return null.
  std::function<std::shared_ptr<io::events::Catalogue const>(std::size_t, std::string const& name, bool runs)> open{};
  /// With these patterns, the job runs no analysis, but skims the columns that match them.
  std::optional<std::vector<std::string>> keep{};

  /// Throws std::invalid_argument for a number that is out of its range.
  void check() const;
  bool is_dilepton() const { return analysis == "dilepton" && !keep; }
  /// Returns the relative difference between two values that `verify` allows.
  double bound() const { return is_dilepton() ? dilepton_tolerance : 1e-6; }
};

/// Holds what the analysis has found, for its file and its summary.
struct EventsReport : Report {
  /// Says what is left after a cut.
  struct Stage {
    std::string name;
    jagged::Bin passed;
  };

  /// A region's cut flow starts with the cuts that all share.
  struct Region {
    std::string name;
    std::vector<Stage> cut_flow;
  };

  /// The first region of a sample has no name, and only the cuts that all share.
  struct Sample {
    std::string name;
    double scale;
    std::vector<Region> regions;
  };

  /// That of a region is named REGION/NAME.
  struct Histogram {
    std::string name;
    jagged::HistogramOptions options;
    jagged::HistogramValues values;
  };

  std::int64_t events = 0;
  /// The columns that were read hold so many bytes, before any compression.
  std::int64_t column_bytes = 0;
  bool is_dilepton = false;
  /// With samples, these take the place of the cut flows and histograms below. A part has none of them.
  std::vector<Sample> samples{};
  /// This has all events, and then each cut.
  std::vector<Stage> cut_flow{};
  bool is_weighted = false;
  std::vector<Region> regions{};
  /// These are the nominal ones.
  std::vector<Histogram> histograms{};
  /// Each table comes with its number of rows. The dilepton analysis has a table and a histogram for each flavour.
  std::vector<std::pair<std::string, std::int64_t>> tables{};
  /// These inputs could not be read.
  std::vector<std::string> skipped{};
};

/// Needs a Runtime.
EventsReport run_events(EventsOptions const& options, Callbacks const& callbacks = {});

/// Checks the analysis and the output's name as far as that can be done without opening an input, before parts are sent
/// elsewhere. Returns the number of files in all samples.
std::int64_t check_for_parts(EventsOptions const& options);

/// Joins the outputs of runs of one analysis into that of a single run, to the bit. They are all parts of a run,
/// stretches of the same inputs, or whole runs on different inputs. Needs no Runtime.
EventsReport merge_events(std::vector<std::filesystem::path> const& files, Output const& output,
                          Callbacks const& callbacks = {});

}  // namespace thresher::jobs
