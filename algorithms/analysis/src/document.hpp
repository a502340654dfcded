#pragma once

#include "syntax.hpp"

#include <thresher/analysis/definition.hpp>

#include <optional>
#include <set>

namespace thresher::analysis {

/// Holds an expression's tree, with the text that messages point into.
struct Expression {
  Text text;
  Syntax syntax;
};

/// Holds an expression under the name that the file gives it.
struct Named {
  Text name;
  Expression expression;
};

/// Holds an analysis file as it is written, with each expression parsed, and all in the file's order.
struct Document {
  static constexpr std::int64_t max_bins = 1 << 22;
  static constexpr std::int64_t max_variations = 1024;
  static constexpr std::size_t max_categories = 1024;

  struct Objects {
    Text name;
    std::vector<Text> from{};
    bool is_optional = false;
    std::vector<Named> fields{};
    std::optional<Expression> keep{};
    std::optional<Expression> sort{};
  };

  struct Candidates {
    Text name;
    std::vector<Text> members{};
    std::vector<Text> from{};
    std::optional<Expression> keep{};
    std::optional<Expression> best{};
  };

  struct Histogram {
    Text name;
    std::vector<Expression> fill{};
    std::vector<jagged::Bins> axes{};
    std::optional<Expression> where{};
    std::optional<Expression> weight{};
    /// There is one for each axis.
    std::vector<AxisLabel> labels{};
    /// With none, it is filled after the common cuts and in every region.
    std::vector<Text> regions{};
  };

  struct Region {
    Text name;
    std::vector<Named> cuts{};
  };

  struct Variation {
    bool applies_to(Sample const& sample) const;

    Text name;
    std::vector<Named> replacements{};
    /// These name samples or processes. With none, all nominal simulation is varied.
    std::vector<Text> samples{};
  };

  /// A scalar has this value in the inputs that lack it.
  struct Default {
    std::string name;
    double value;
    NumberType type;
  };

  /// A skim's columns have no names of their own.
  struct Table {
    Text name;
    bool is_skim = false;
    std::optional<Expression> where{};
    std::vector<Named> columns{};
    bool is_in_braces = false;
  };

  /// Throws the first mistake. Files that it names lie relative to `name`.
  static Document parse(std::string name, std::string contents);

  /// Completes and checks the samples. Those of a `fileset` take the place of the file's own.
  void settle_samples(std::vector<Sample> fileset);
  /// Throws unless every weight of simulation has the generator weight as a factor, once.
  void check_weights() const;
  /// Returns the names that an expression uses, itself or through [values], in lower case and without those values.
  std::set<std::string> names_behind(Syntax const& syntax) const;

  std::shared_ptr<TextFile const> file;
  std::optional<Expression> weight{};
  std::vector<Objects> objects{};
  std::vector<Candidates> candidates{};
  std::vector<Named> values{};
  std::vector<Named> cuts{};
  std::vector<Histogram> histograms{};
  std::vector<Table> tables{};
  std::vector<Region> regions{};
  std::vector<Variation> variations{};
  std::vector<Default> defaults{};
  std::vector<Sample> samples{};
  std::optional<double> luminosity{};
  Expression generator_weight{{"genWeight", file}, {Syntax::Kind::name, 0, "genWeight"}};
  bool uses_runs_tree = true;
  /// The settings use these names. A field's has its dot, and is in lower case.
  std::set<std::string> names_in_use{};
};

/// Returns a name that is safe in the paths of HDF5 and ROOT files, with _ for each other character.
std::string as_label(std::string name);

std::vector<Sample> read_fileset(std::filesystem::path const& path, ReadFile const& read);

}  // namespace thresher::analysis
