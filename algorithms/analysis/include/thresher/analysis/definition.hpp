#pragma once

// This library turns an analysis, be it built in or the text of a file, into a Recipe for the kernels. It uses no
// Kokkos and opens no file. A mistake in an analysis throws an InputError that says where it is.

#include <thresher/events/recipe.hpp>

#include <filesystem>
#include <map>
#include <set>

namespace thresher::analysis {

using events::Recipe;
using events::Request;
using events::Schema;

/// Describes a named list of files, which hold data or the simulation of one process.
struct Sample {
  struct File {
    /// This may have wildcards.
    std::string path;
    std::string tree{};
  };

  std::string name{};
  /// The samples of one process add up.
  std::string process{};
  /// A sample that stands in for its process under a variation names that here.
  std::string variation{};
  bool is_data = false;
  std::optional<double> cross_section{};
  /// This is set if the analysis states it.
  std::optional<double> sum_of_weights{};
  std::vector<File> files{};
  /// The analysis may name the tree of all files, those of a fileset too.
  std::string tree{};
  /// The files lie relative to this.
  std::filesystem::path folder{};
  /// It is defined here, for messages.
  std::string place{};
};

/// Says what an axis of a histogram shows.
struct AxisLabel {
  std::string text{};
  /// An axis of categories has a bin for each of these numbers, and may have a name for each too.
  std::vector<std::int64_t> categories{};
  std::vector<std::string> names{};
};

/// Holds an analysis that is ready to run on certain inputs: what it reads and computes, and how that is stored.
struct Compiled {
  // These histograms of the recipe are not the user's. The first has a bin for all events and one for each cut, and the
  // second one bin.
  static constexpr char const* cut_flow = "/cutflow";
  static constexpr char const* generator_weights = "/generator weights";

  /// A cut or a table has as many events as this one of the Analyser's counts says.
  struct Counted {
    std::string name;
    int count;
  };

  /// A cut without a region applies to all, and comes before the others.
  struct Cut : Counted {
    std::string region{};
  };

  /// A table is a group of the output, whose datasets are the recipe's outputs with names below "/NAME/".
  struct Table : Counted {
    std::vector<std::pair<std::string, std::variant<std::int64_t, double, std::string>>> attributes{};
    /// A skim holds Awkward's buffers, so it must also state its length.
    bool is_skim = false;
  };

  /// Each gives one part of a Block.
  std::vector<Request> requests{};
  Recipe recipe{};
  std::vector<Cut> cuts{};
  /// With this, the recipe has the histogram `cut_flow`.
  bool is_weighted = false;
  /// An analysis file labels the axes of each histogram. That of a region is named REGION/NAME.
  std::map<std::string, std::vector<AxisLabel>> axes{};
  std::vector<Table> tables{};
  /// These tell the user what the inputs lack.
  std::vector<std::string> notices{};
  /// These are the paths of all files that an analysis file consists of.
  std::vector<std::filesystem::path> files{};
  /// It takes these columns by their exact spelling, since the inputs have others like them.
  std::set<events::ColumnKey> exact_keys{};
};

/// Holds an analysis as it is before any input has been seen.
struct Definition {
  std::function<Compiled(Schema const&)> compile;
  /// If a file has events in several groups, these collections tell which one is meant.
  std::vector<std::string> hints{};
  /// An analysis that asks the same of any input says so here, so that a reader can pass over all other columns.
  std::vector<Request> fixed_requests{};
  /// An analysis file has its text here.
  std::string text{};
  /// This is set if results hold the indices of events, or may depend on them.
  bool uses_entry = false;
  /// This is set if an input adds the same to the results whatever the others hold, so that it can be run without them.
  bool is_separable = false;

  std::vector<Sample> samples{};
  double luminosity = 0;
  /// A file's Runs tree has the sum of its generator weights under one of these keys.
  std::vector<std::string> runs_keys{};
  /// Samples are compiled by this instead. With `sums_weights`, the recipe has the histogram `generator_weights`.
  std::function<Compiled(Schema const&, Sample const&, bool sums_weights)> compile_sample{};
};

/// Returns the start of a file, up to `most` bytes.
using ReadFile = std::function<std::string(std::filesystem::path const& path, std::size_t most)>;

inline constexpr std::size_t max_file_bytes = 1 << 20;

/// Parses the text of an analysis file. The files that it names lie relative to `name`, and come through `read`. So
/// does any `fileset` of coffea's, which then lists the samples.
Definition parse(std::string name, std::string text, ReadFile const& read, std::filesystem::path const& fileset = {});

/// Says whether an analysis file can reach a column of the input by this name, such as "run" or "Muon.pt".
bool is_column_name(std::string const& name);

/// Defines the ADL queries, for jets with the field `btag`. Messages spell an option as `option_name` does.
Definition adl(std::string const& btag, std::string (*option_name)(std::string_view));

/// Names one kind of lepton, and holds its cuts.
struct Flavour {
  /// This is in lower case and singular, such as "muon".
  std::string name;
  LeptonCuts cuts;
};

/// Defines the dilepton analysis, with a histogram of these `bins` for each flavour's masses.
Definition dilepton(std::vector<Flavour> const& flavours, jagged::Bins const& bins);

}  // namespace thresher::analysis
