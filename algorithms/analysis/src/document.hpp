#pragma once

#include "syntax.hpp"

#include <thresher/jagged/bins.hpp>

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

  std::shared_ptr<TextFile const> file;
  std::optional<Expression> weight{};
  std::vector<Objects> objects{};
  std::vector<Candidates> candidates{};
  std::vector<Named> values{};
  std::vector<Named> cuts{};
  std::vector<Histogram> histograms{};
  std::vector<Table> tables{};
  /// The settings use these names. A field's has its dot, and is in lower case.
  std::set<std::string> names_in_use{};
};

}  // namespace thresher::analysis
