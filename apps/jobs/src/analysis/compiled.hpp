#pragma once

// An analysis that is ready to run: its program, what that reads, and what its results are called.

#include "analysis/language/document.hpp"

#include <thresher/events/detail/program.hpp>
#include <thresher/io/events/collection.hpp>

#include <functional>

namespace thresher::jobs::analysis {

/// A field, a collection's offsets, or a scalar, by the keys under which any file's spelling is found.
struct ColumnKey {
  std::string collection;
  std::string field;

  auto operator<=>(ColumnKey const&) const = default;
};

/// What the inputs have between them.
struct Schema {
  io::events::Contents contents;
  /// One that `with_type` knows.
  std::function<NumberType(ColumnKey const&)> type_of;
};

/// "met_pt" for "MET.pt", say.
std::string scalar_key(std::string const& name);

// Each returns null if there is none, and throws if there are several.
std::string const* find_field(io::events::Contents::List const& list, std::string const& key, std::string const& where);
std::string const* find_scalar(io::events::Contents const& contents, std::string const& key, std::string const& where);

detail::Source source_of(NumberType type);
NumberType type_of(detail::Source source);

struct Compiled {
  struct Input {
    ColumnKey key;
    int buffer;
    /// Of offsets.
    int list = detail::Program::none;
    bool is_optional = false;
    /// Where it was first named.
    Text named{};
    std::size_t offset = 0;
  };

  struct Cut {
    std::string name;
    int list;
  };

  /// In a skim, `group` is a record or a collection. A collection's column without a name holds its sizes.
  struct Column {
    std::string group;
    std::string name;
    int buffer;
  };

  struct Table {
    std::string name;
    bool is_skim;
    int rows;
    std::vector<Column> columns{};
  };

  /// Throws the first mistake.
  static Compiled of(Document const& document, Schema const& schema);
  /// The queries that are written in C++, of which `queries` has a bit for each. `btag` is the jets' field for q6.
  static Compiled adl(Schema const& schema, std::string const& btag, unsigned queries);

  detail::Program program{};
  /// None for an analysis file.
  unsigned adl_queries = 0;
  std::vector<Input> inputs{};
  /// For each step that has loops, where it was asked for.
  std::vector<std::string> step_places{};
  /// Of the program's first histograms. With an event weight one more follows, with a bin for all events and for each
  /// cut. That of an ADL query which is left out has no name.
  std::vector<std::string> histograms{};
  /// The histograms whose own weight can be missing.
  std::vector<std::string> may_lack_weight{};
  bool is_weighted = false;
  std::vector<Cut> cuts{};
  std::vector<Table> tables{};
  /// Those that the analysis itself consists of.
  std::vector<std::filesystem::path> files{};
};

}  // namespace thresher::jobs::analysis
