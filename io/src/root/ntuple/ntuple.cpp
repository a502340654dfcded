#include "root/ntuple/envelopes.hpp"
#include "root/ntuple/ntuple.hpp"
#include "root/series_container.hpp"

namespace thresher::io::root {
namespace {

/// Holds an RNTuple. Each field that has columns is a series.
class NtupleContainer : public SeriesContainer {
 public:
  NtupleContainer(std::shared_ptr<File const> const& file, Key const& key, std::string const& where)
      : SeriesContainer(file, where), header_(*file, key) {
    events_ = header_.entries;
    for (std::size_t const field : header_.top_fields) {
      NtupleField const& own = header_.fields[field];
      if (own.name.empty()) continue;
      list_field(field, {{own.name, events::Leaf::Kind::scalar}, {}, own.type});
    }
  }

  std::string describe() const override { return "an RNTuple"; }

 private:
  using NtupleField = NtupleHeader::Field;
  using Role = NtupleField::Role;

  /// Holds what is known from the way to a field.
  struct Way {
    events::Leaf leaf;
    LeafSeries series;
    /// This is the type of the field that gave the leaf the last part of its name.
    std::string_view type;
    int depth = 0;
  };

  struct NtupleSeries {
    std::string name;
    std::vector<std::size_t> columns;
    std::int64_t items_per_event;
  };

  /// Returns the number of the series that a field's columns make. Projected fields share those of their sources.
  std::size_t series_of(NtupleField const& field, Way const& way, std::int64_t items_per_event) {
    auto const [found, is_new] = numbers_.try_emplace({field.columns, items_per_event}, all_.size());
    if (is_new) all_.push_back({way.leaf.name, field.columns, items_per_event});
    return found->second;
  }

  bool has_index(NtupleField const& field) const {
    return !field.columns.empty() &&
           std::ranges::all_of(field.columns, [&](std::size_t column) { return header_.columns[column].is_index(); });
  }

  /// Returns a type that holds the values of all of a field's columns.
  std::optional<NumberType> type_of(NtupleField const& field) const {
    std::optional<NumberType> common;
    for (std::size_t const column : field.columns) {
      auto type = header_.columns[column].number_type();
      if (!type) return std::nullopt;
      if (type->kind == NumberType::Kind::real) type->bytes = field.type == "double" || type->bytes == 8 ? 8 : 4;
      if (common && common != type) return std::nullopt;
      common = type;
    }
    return common;
  }

  /// Adds the members of a record and of its base classes, each with the type of the direct base that it comes from.
  void gather(NtupleField const& record, std::string_view base, int depth,
              std::vector<std::pair<std::size_t, std::string_view>>& members) const {
    verify(depth < max_nesting, "its fields nest without end");
    for (std::size_t const child : record.children) {
      NtupleField const& member = header_.fields[child];
      member.name.starts_with(':')
          ? gather(member, base.empty() ? std::string_view(member.type) : base, depth + 1, members)
          : void(members.emplace_back(child, base));
    }
  }

  void list_members(NtupleField const& field, Way way) {
    if (way.leaf.kind == events::Leaf::Kind::list && way.leaf.owner.empty()) way.leaf.owner = way.leaf.name;
    std::vector<std::pair<std::size_t, std::string_view>> members;
    gather(field, "", 0, members);
    std::map<std::string_view, int> uses;
    for (auto const& [number, base] : members) ++uses[header_.fields[number].name];
    for (auto const& [number, base] : members) {
      NtupleField const& member = header_.fields[number];
      Way own = way;
      own.type = member.type;
      own.leaf.name += uses[member.name] > 1 && !base.empty() ? message(".", base, "::") : ".";
      own.leaf.name += member.name;
      list_field(number, std::move(own));
    }
  }

  void list_field(std::size_t number, Way way) {
    verify(++way.depth < max_nesting, "its fields nest without end");
    verify(way.leaf.name.size() <= 4096, "a field's path is longer than the limit of 4096 bytes");
    NtupleField const& field = header_.fields[number];
    if (field.role == Role::record) return list_members(field, std::move(way));
    bool const is_in_list = way.leaf.kind == events::Leaf::Kind::list;
    bool const is_optional = field.type.starts_with("std::optional<") || field.type.starts_with("std::unique_ptr<");
    bool const is_list = field.repeats || field.role == Role::collection;
    if (field.role == Role::other || is_optional || (is_list && is_in_list))
      return refuse(std::move(way.leaf), way.type, is_optional);
    if (is_list) {
      way.leaf.kind = events::Leaf::Kind::list;
      way.series.fixed_size = field.repeats.value_or(0);
      if (field.repeats ? way.series.fixed_size < 1 || way.series.fixed_size > 1 << 20 : !has_index(field))
        return refuse(std::move(way.leaf), way.type, false);
      if (!field.repeats) way.series.ends = series_of(field, way, 1);
    }
    // An enum or an atomic wraps its number as a list does.
    if (field.children.size() == 1) return list_field(field.children.front(), std::move(way));
    if (field.type.starts_with("ROOT::RNTupleCardinality<") && !is_in_list && !is_list && has_index(field)) {
      return add(way.leaf, {NumberType::of<std::int64_t>(), {}, series_of(field, way, 1)});
    }
    auto const type = type_of(field);
    if (!type) return refuse(std::move(way.leaf), way.type, false);
    way.series.type = *type;
    way.series.values = series_of(field, way, way.series.ends ? 0 : std::max<std::int64_t>(way.series.fixed_size, 1));
    add(std::move(way.leaf), way.series);
  }

  /// Lists the pages of a series in a cluster, with pages of zeros for the values from before it was added.
  std::vector<Page> pages_in(NtupleHeader::Cluster const& cluster, NtupleSeries const& series) const {
    std::vector<Page> pages;
    for (std::size_t const column : series.columns) {
      if (pages.empty()) pages = header_.pages(cluster, column);
    }
    PagedColumn const& first = header_.columns[series.columns.front()];
    if (series.items_per_event == 0) {
      if (first.first_stored > 0) throw Fault("was added to a list during writing, and cannot be read", true);
      return pages;
    }
    std::int64_t missing = cluster.entries * series.items_per_event;
    for (Page const& page : pages) missing -= page.values;
    verify(
        missing == 0 || (missing > 0 && cluster.first_entry * series.items_per_event + missing <= first.first_stored),
        "its pages do not have the values of its cluster");
    verify(missing <= std::int64_t{1} << 34, "a cluster has more values than the limit of 2^34");
    constexpr std::int64_t zeros = 1 << 17;
    pages.insert(pages.begin(), missing / zeros, {&first, zeros});
    if (missing % zeros > 0) pages.insert(pages.begin(), {&first, missing % zeros});
    return pages;
  }

  Pieces pieces_of(std::size_t number) const override {
    NtupleSeries const& series = all_[number];
    Pieces pieces{where() + "/" + series.name};
    std::int64_t const per_event = pieces.items_per_event = series.items_per_event;
    std::vector<Page> pages;
    for (NtupleHeader::Cluster const& cluster : header_.clusters) {
      pieces.cluster_starts.push_back(pieces.items);
      for (Page const& page : naming(pieces.where, [&] { return pages_in(cluster, series); })) {
        pieces.list.push_back({pieces.items, per_event > 0 ? pieces.items / per_event : cluster.first_entry,
                               page.bytes_in_file(), pieces.cluster_starts.size() - 1,
                               page.locator.value_or(Locator{}).position, page.packed_bytes()});
        pieces.items += page.values;
        pages.push_back(page);
      }
    }
    pieces.cluster_starts.push_back(pieces.items);
    pieces.inspect = [pages](std::size_t piece, ByteSpan stored) { return inspect_page(stored, pages[piece]); };
    pieces.decode = [this, pages = std::move(pages)](std::size_t piece) { return decode_page(*file_, pages[piece]); };
    return pieces;
  }

  NtupleHeader header_;
  std::vector<NtupleSeries> all_;
  std::map<std::pair<std::vector<std::size_t>, std::int64_t>, std::size_t> numbers_;
};

}  // namespace

std::shared_ptr<events::Container const> open_rntuple(std::shared_ptr<File const> const& file, Key const& key,
                                                      std::string const& where) {
  return std::make_shared<NtupleContainer>(file, key, where);
}

}  // namespace thresher::io::root
