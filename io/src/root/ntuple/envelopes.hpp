#pragma once

// An RNTuple describes itself in envelopes: a header, a footer, and a list of pages for each group of clusters.

#include "root/ntuple/pages.hpp"

namespace thresher::io::root {

/// Holds what the envelopes say.
class NtupleHeader {
 public:
  struct Field {
    enum class Role : std::uint8_t { plain, collection, record, other };

    std::string name;
    std::string type;
    Role role;
    /// A fixed array has this many values.
    std::optional<std::int64_t> repeats{};
    std::vector<std::size_t> children{};
    /// A number or a collection has one column for each way in which clusters store it.
    std::vector<std::size_t> columns{};
  };

  struct Cluster {
    std::int64_t first_entry;
    std::int64_t entries;
    /// This has the pages of each column that existed when it was written.
    Cursor columns;
  };

  NtupleHeader(File const& file, Key const& anchor);

  /// Lists a column's pages in a cluster. There are none if the cluster uses another of the field's columns.
  std::vector<Page> pages(Cluster const& cluster, std::size_t column) const;

  std::vector<Field> fields;
  std::vector<std::size_t> top_fields;
  std::vector<PagedColumn> columns;
  std::vector<Cluster> clusters;
  std::int64_t entries = 0;

 private:
  Locator read_locator(Cursor& in) const;
  Cursor open_envelope(File const& file, Locator const& locator, std::int64_t bytes, int type);
  void read_schema(Cursor& in);
  void read_field(Cursor in);
  void read_column(Cursor in);
  void read_clusters(Cursor in);

  std::vector<Buffer> envelopes_;
  std::int64_t max_key_bytes_ = 0;
};

}  // namespace thresher::io::root
