#pragma once

#include "text.hpp"

#include <thresher/analysis/definition.hpp>
#include <thresher/events/detail/program.hpp>

namespace thresher::analysis {

using events::ColumnKey;

/// Returns the machine's name for a type that `with_type` knows.
detail::OperandKind operand_of(NumberType type);

/// Collects what the Compiler makes of an analysis file, in the machine's terms.
struct Draft {
  struct Input {
    ColumnKey key;
    int buffer;
    /// Only a collection's offsets have a list.
    int list = detail::Program::none;
    bool is_optional = false;
    /// This is where it was first named.
    Text named{};
    std::size_t offset = 0;
  };

  /// In a skim, `group` is a record or a collection. A collection's column without a name holds its sizes.
  struct TableColumn {
    std::string group;
    std::string name;
    int buffer;
  };

  struct Table {
    std::string name;
    bool is_skim;
    int rows;
    std::vector<TableColumn> columns{};
  };

  /// Turns the inputs into requests and the columns into outputs, so that no caller needs to know the machine.
  Compiled finish(Schema const& schema) &&;

  detail::Program program{};
  std::vector<Input> inputs{};
  std::vector<Recipe::Histogram> histograms{};
  bool is_weighted = false;
  std::vector<Compiled::Counted> cuts{};
  std::vector<Table> tables{};
  std::vector<std::filesystem::path> files{};
};

}  // namespace thresher::analysis
