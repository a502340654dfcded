#pragma once

// This library turns an analysis, be it built in or the text of a file, into a Recipe for the kernels. It uses no
// Kokkos and opens no file. A mistake in an analysis throws an InputError that says where it is.

#include <thresher/events/recipe.hpp>

#include <filesystem>

namespace thresher::analysis {

using events::Recipe;
using events::Request;
using events::Schema;

/// Holds an analysis that is ready to run on certain inputs: what it reads and computes, and how that is stored.
struct Compiled {
  /// A cut or a table has as many events as this one of the Analyser's counts says.
  struct Counted {
    std::string name;
    int count;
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
  std::vector<Counted> cuts{};
  /// With an event weight, the recipe's last histogram has a bin for all events and one for each cut.
  bool is_weighted = false;
  std::vector<Table> tables{};
  /// These tell the user what the inputs lack.
  std::vector<std::string> notices{};
  /// An analysis file has its text here, and the paths of all files that it consists of.
  std::string text{};
  std::vector<std::filesystem::path> files{};
};

/// Holds an analysis as it is before any input has been seen.
struct Definition {
  std::function<Compiled(Schema const&)> compile;
  /// If a file has events in several groups, these collections tell which one is meant.
  std::vector<std::string> hints{};
  /// An analysis that asks the same of any input says so here, so that a reader can pass over all other columns.
  std::vector<Request> fixed_requests{};
};

/// Returns the start of a file, up to `most` bytes.
using ReadFile = std::function<std::string(std::filesystem::path const& path, std::size_t most)>;

inline constexpr std::size_t max_file_bytes = 1 << 20;

/// Parses the text of an analysis file. The files that it names lie relative to `name`, and come through `read`.
Definition parse(std::string name, std::string text, ReadFile const& read);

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
