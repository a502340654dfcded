#include <thresher/io/events/foreign.hpp>
#include <thresher/io/events/names.hpp>

#include <fmt/format.h>

#include <cstring>

namespace thresher::io::events {
namespace {

using Column = ForeignEvents::Column;
using Bytes = std::span<std::byte const>;

class LoadedRows : public Rows {
 public:
  void read_sizes(std::int64_t first_event, std::span<std::int64_t> sizes) const override {
    for (std::int64_t e = 0; e < std::ssize(sizes); ++e) {
      sizes[e] = static_cast<std::int64_t>(offset(first_event + e + 1) - offset(first_event + e));
    }
  }

  void read(std::int64_t first_event, std::span<std::int64_t const> offsets,
            std::span<Target const> targets) const override {
    std::size_t const first = offset(first_event);
    auto const count = static_cast<std::size_t>(offsets.back());
    for (std::size_t f = 0; f < targets.size() && count > 0; ++f) {
      std::size_t const size = fields[f].size() / types[f].bytes;
      if (first > size || count > size - first) throw Error(where, "its offsets reach beyond its values");
      with_type(targets[f].type, [&]<class T>(T /*type*/) {
        std::span const out(reinterpret_cast<T*>(targets[f].values), count);
        if (convert(types[f], &fields[f][first * types[f].bytes], out))
          throw Error(where, fmt::format("has a value that {} cannot hold", targets[f].type.name()));
      });
    }
  }

  /// Empty for a scalar.
  Bytes boundaries;
  std::vector<Bytes> fields;
  std::vector<NumberType> types;
  std::shared_ptr<void const> owner;

 private:
  std::uint64_t offset(std::int64_t event) const {
    std::uint64_t value = event;
    if (!boundaries.empty()) std::memcpy(&value, &boundaries[event * sizeof value], sizeof value);
    return value;
  }
};

/// The offsets, unless it is a scalar, and then the fields. Empty if there is no such collection.
std::vector<Column> columns_for(CollectionRequest const& request, Contents const& contents, std::string const& where) {
  if (request.is_scalar) return {{"", request.name}};
  std::vector<std::string> names(contents.collections.size());
  std::ranges::transform(contents.collections, names.begin(), &Contents::List::name);
  auto const found = find_one(
      names, [&](std::string const& name) { return is_collection(name, request.name); }, where,
      "the " + request.name + "s");
  if (!found) return {};
  auto const& [name, fields] = contents.collections[*found];
  std::vector<Column> columns{{name, ""}};
  for (std::string const& wanted : request.fields) {
    auto const field = find_one(
        fields, [&](std::string const& each) { return is_field(each, wanted); }, where,
        fmt::format("{}.{}", name, wanted));
    if (!field) throw Error(where, fmt::format("{} has no field '{}'; it has {}", name, wanted, list_names(fields)));
    columns.push_back({name, fields[*field]});
  }
  return columns;
}

/// `table` with the data of `stretch`.
EventTable filled(EventTable table, ForeignEvents::Stretch const& stretch) {
  table.events = stretch.events;
  auto column = stretch.columns.begin();
  for (auto& collection : table.collections) {
    if (!collection) continue;
    auto const rows = std::make_shared<LoadedRows>();
    rows->where = collection->rows->where;
    rows->types = collection->types;
    rows->owner = stretch.owner;
    if (!collection->is_scalar) {
      rows->boundaries = *column++;
      if (rows->boundaries.size() != (stretch.events + 1) * sizeof(std::int64_t))
        throw Error(rows->where, "has another number of events than the other columns");
    }
    while (rows->fields.size() < rows->types.size()) rows->fields.push_back(*column++);
    collection.value().events = stretch.events;
    collection.value().rows = rows;
  }
  return table;
}

}  // namespace

Contents ForeignEvents::contents() const {
  Contents contents;
  for (auto const& [column, type] : types) {
    (column.collection.empty() ? contents.scalars : contents.collection(column.collection).fields)
        .push_back(column.field);
  }
  return contents;
}

EventTable ForeignEvents::open(std::span<CollectionRequest const> requests) const {
  Contents const all = contents();
  EventTable table{where, "arrays", events, {}};
  std::vector<Column> wanted;
  for (CollectionRequest const& request : requests) {
    auto const columns = columns_for(request, all, where);
    auto& slot = table.collections.emplace_back();
    if (columns.empty()) continue;
    Collection& collection = slot.emplace(Collection{columns.front().collection + columns.front().field, events});
    collection.is_scalar = request.is_scalar;
    for (Column const& column : columns) {
      if (!column.field.empty()) collection.types.push_back(types.at(column));
      wanted.push_back(column);
    }
    auto const nothing_yet = std::make_shared<LoadedRows>();
    nothing_yet->where = fmt::format("{}: {}", where, collection.name);
    collection.rows = nothing_yet;
  }
  if (wanted.empty()) {
    std::vector<std::string> names;
    for (CollectionRequest const& request : requests) names.push_back(request.name + "s");
    throw Error(where, "has none of these: " + list_names(names));
  }
  table.load = [this, table, wanted](std::int64_t begin, std::int64_t end) {
    Stretch const stretch = load(wanted, begin, end);
    if (stretch.events < 1 || stretch.events > end - begin || stretch.columns.size() != wanted.size())
      throw Error(where, "changed while it was being read");
    return filled(table, stretch);
  };
  return table;
}

}  // namespace thresher::io::events
