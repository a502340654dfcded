#include <thresher/io/events/array_container.hpp>

#include <fmt/format.h>

#include <cstring>

namespace thresher::io::events {
namespace {

/// Shows bytes in memory as a column.
class MemoryColumn : public Column {
 public:
  MemoryColumn(Array bytes, NumberType type, std::string container, std::string path)
      : bytes_(std::move(bytes)), container_(std::move(container)), path_(std::move(path)) {
    type_ = type;
    size_ = bytes_.bytes() / static_cast<std::int64_t>(type.bytes);
  }

  std::string path() const override { return path_; }
  std::string where() const override { return container_ + ": " + path_; }
  std::string describe() const override { return "in memory"; }
  std::vector<std::filesystem::path> files() const override { return {}; }

 private:
  std::byte const* in_memory() const override { return bytes_.values().data(); }
  void fetch(std::int64_t first, std::span<std::byte> out) const override {
    std::memcpy(out.data(), in_memory() + first * type_.bytes, out.size());
  }

  Array bytes_;
  std::string container_;
  std::string path_;
};

}  // namespace

Collection ArrayContainer::open(Selection const& selection) const {
  Collection collection{selection, events_};
  for (std::size_t f = 0; f < selection.field_count; ++f) collection.types.push_back(types_.at(selection.leaves[f]));
  return collection;
}

void ArrayContainer::load(std::int64_t begin, std::int64_t end, EventTable& table) const {
  std::vector<std::size_t> wanted;
  for (auto const& collection : table.collections) {
    if (collection) wanted.insert(wanted.end(), collection->leaves.begin(), collection->leaves.end());
  }
  Stretch const stretch = fetch(wanted, begin, end);
  if (stretch.events < 1 || stretch.events > end - begin) throw Error(where(), "changed while it was being read");
  table.is_stretch = true;
  table.first_event = begin;
  table.events = stretch.events;

  std::size_t next = 0;
  for (auto& slot : table.collections) {
    if (!slot) continue;
    Collection& collection = *slot;
    collection.events = stretch.events;
    Array const& offsets = stretch.buffers.at(next);
    if (!collection.is_scalar) {
      collection.boundaries = {
          {Boundaries::Kind::window_offsets,
           std::make_shared<MemoryColumn>(offsets, NumberType::of<std::int64_t>(), where(), collection.name)}};
    }
    for (std::size_t const leaf : collection.leaves) {
      Array const& own = collection.is_scalar ? offsets : stretch.buffers.at(next++);
      if (own.bytes() != offsets.bytes() ||
          (own.data != offsets.data && std::memcmp(own.data, offsets.data, own.bytes()) != 0)) {
        throw std::invalid_argument(
            fmt::format("{}: by its name, {} is a field of {}, but its lists have other lengths "
                        "than the other fields'; use it without those",
                        where(), leaves_[leaf].name, collection.name));
      }
      auto values =
          std::make_shared<MemoryColumn>(stretch.buffers.at(next++), types_[leaf], where(), leaves_[leaf].name);
      if (collection.field_count > 0) collection.fields.push_back({std::move(values)});
    }
  }
}

}  // namespace thresher::io::events
