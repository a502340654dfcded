#include <thresher/io/events/foreign.hpp>
#include <thresher/io/events/names.hpp>

#include <fmt/format.h>

#include <cstring>
#include <stdexcept>

namespace thresher::io::events {
namespace {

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

/// Hands out the columns of a stretch, one collection after the other.
class Unpacker {
 public:
  Unpacker(ForeignEvents const& events, ForeignEvents::Stretch const& stretch) : events_(events), stretch_(stretch) {}

  void fill(Selection const& selection, Collection& collection) {
    auto const rows = std::make_shared<LoadedRows>();
    rows->where = collection.rows->where;
    rows->types = collection.types;
    rows->owner = stretch_.owner;
    for (std::size_t const leaf : selection.leaves) {
      if (!selection.is_scalar) take_offsets(leaf, selection.name, *rows);
      rows->fields.push_back(next());
    }
    rows->fields.resize(collection.types.size());
    collection.events = stretch_.events;
    collection.rows = rows;
  }

 private:
  Bytes next() {
    if (taken_ == stretch_.columns.size()) throw Error(events_.where, "changed while it was being read");
    return stretch_.columns[taken_++];
  }

  void take_offsets(std::size_t leaf, std::string const& collection, LoadedRows& rows) {
    Bytes const offsets = next();
    if (offsets.size() != (stretch_.events + 1) * sizeof(std::int64_t))
      throw Error(rows.where, "has another number of events than the other columns");
    if (!rows.boundaries.empty() && std::memcmp(rows.boundaries.data(), offsets.data(), offsets.size()) != 0) {
      throw std::invalid_argument(
          fmt::format("{}: by its name, {} is a field of {}, but its lists have other lengths than "
                      "the other fields'; use it without those",
                      events_.where, events_.grouping.leaves()[leaf].name, collection));
    }
    rows.boundaries = offsets;
  }

  ForeignEvents const& events_;
  ForeignEvents::Stretch const& stretch_;
  std::size_t taken_ = 0;
};

}  // namespace

EventTable ForeignEvents::open(std::span<CollectionRequest const> requests) const {
  EventTable table{where, "arrays", events, {}};
  std::vector<Selection> selections;
  std::vector<std::size_t> wanted;
  for (CollectionRequest const& request : requests) {
    auto const selection = grouping.select(request, where);
    auto& slot = table.collections.emplace_back();
    if (!selection) continue;
    Collection& collection = slot.emplace(Collection{selection->name, events});
    collection.is_scalar = selection->is_scalar;
    collection.is_empty = selection->is_empty;
    for (std::size_t const leaf : std::span(selection->leaves).first(selection->fields))
      collection.types.push_back(types.at(leaf));
    if (collection.is_empty) collection.types.assign(request.fields.size(), NumberType::of<float>());
    wanted.insert(wanted.end(), selection->leaves.begin(), selection->leaves.end());
    selections.push_back(*selection);
    auto const nothing_yet = std::make_shared<LoadedRows>();
    nothing_yet->where = fmt::format("{}: {}", where, collection.name);
    collection.rows = nothing_yet;
  }
  if (wanted.empty()) {
    std::vector<std::string> names;
    for (CollectionRequest const& request : requests) names.push_back(request.name + "s");
    throw Error(where, "has none of these: " + list_names(names));
  }
  table.load = [this, table, selections, wanted](std::int64_t begin, std::int64_t end) {
    Stretch const stretch = load(wanted, begin, end);
    if (stretch.events < 1 || stretch.events > end - begin) throw Error(where, "changed while it was being read");
    EventTable filled = table;
    filled.events = stretch.events;
    Unpacker unpacker(*this, stretch);
    auto selection = selections.begin();
    for (auto& collection : filled.collections) {
      if (collection) unpacker.fill(*selection++, *collection);
    }
    return filled;
  };
  return table;
}

}  // namespace thresher::io::events
