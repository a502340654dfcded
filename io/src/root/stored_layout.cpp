// This file says how the kernels are to make a block of the pieces that the readers have fetched.

#include "root/stored_stretch.hpp"

#include <utility>

namespace thresher::io::root {
namespace {

using events::StoredEvents;
using Sizes = StoredEvents::Sizes;

/// Lays out one stretch.
class Layout {
 public:
  Layout(StoredTable const& stored, std::int64_t begin, std::int64_t end, Inspected const& inspected)
      : stored_(stored),
        begin_(begin),
        end_(end),
        inspected_(inspected),
        events_{{stored.table.first_event + begin, end - begin}} {}

  StoredEvents finish() && {
    for (auto const& collection : stored_.table.collections) {
      auto& part = events_.block.parts.emplace_back();
      if (collection) part = add_collection(*collection);
    }
    return std::move(events_);
  }

 private:
  /// Its numbers name it by its place among the pieces that the kernels get.
  struct Listed : Undecoded {
    std::size_t cluster;
  };

  static void expect(bool holds) { verify(holds, "its pieces are not for a device"); }

  std::vector<Listed> const& pieces_of(std::size_t series) {
    auto const [found, is_new] = listed_.try_emplace(series);
    Pieces const& all = stored_.series.at(series);
    auto const [first, last] = stored_.pieces_of(series, begin_, end_);
    for (std::size_t p = first; is_new && p < last; ++p) {
      std::optional<Undecoded> const& own = inspected_.at({series, p});
      expect(own.has_value());
      Listed& listed = found->second.emplace_back(Listed{own.value(), all.list[p].cluster});
      listed.sizes.numbers.piece = static_cast<int>(events_.pieces.size());
      events_.pieces.push_back(listed.piece);
    }
    return found->second;
  }

  std::vector<Sizes> sizes_by_counts(std::size_t series) {
    std::vector<Sizes> all;
    for (Listed const& own : pieces_of(series))
      all.push_back({Sizes::Kind::counts, own.sizes.numbers, own.sizes.events});
    return all;
  }

  /// The last of them ends with the number of the leaf's objects.
  std::vector<Sizes> sizes_by_ends(LeafSeries const& leaf) {
    auto const& starts = stored_.series.at(leaf.values.value()).cluster_starts;
    auto const& pieces = pieces_of(leaf.ends.value());
    std::vector<Sizes> all;
    std::int64_t objects = 0;
    for (std::size_t p = 0; p < pieces.size(); ++p) {
      Sizes& own = all.emplace_back(pieces[p].sizes);
      std::size_t const cluster = pieces[p].cluster;
      if (leaf.values == leaf.ends) {
        own.end = objects += own.numbers.count;
        continue;
      }
      own.base = objects;
      if (p + 1 == pieces.size() || pieces[p + 1].cluster != cluster)
        own.end = objects += starts.at(cluster + 1) - starts.at(cluster);
    }
    return all;
  }

  void add_lists(std::vector<Sizes> const& sizes, events::Block::Part const& part) {
    auto const is_same = [&](StoredEvents::Lists const& other) {
      return other.offsets == part.offsets &&
             std::ranges::equal(sizes, std::span(events_.sizes).subspan(other.first, other.count));
    };
    if (std::ranges::any_of(events_.lists, is_same)) return;
    bool const is_first = events_.lists.empty() || events_.lists.back().offsets != part.offsets;
    std::int64_t events = 0;
    for (Sizes const& own : sizes) {
      expect(!is_first || own.kind != Sizes::Kind::unknown);
      events += own.events;
    }
    expect(events == events_.block.events);
    events_.lists.push_back(
        {static_cast<int>(events_.sizes.size()), static_cast<int>(sizes.size()), part.offsets, part.objects, is_first});
    events_.sizes.insert(events_.sizes.end(), sizes.begin(), sizes.end());
  }

  void add_values(std::size_t series, NumberType wanted, events::Block::Part& part) {
    std::size_t const to = part.fields.emplace_back(events_.block.place(part.objects * wanted.bytes));
    std::int64_t objects = 0;
    std::int64_t events = 0;
    for (Listed const& own : pieces_of(series)) {
      events_.values.push_back(
          {own.sizes.numbers, wanted, to + objects * wanted.bytes, own.sizes.events, part.offsets + 8 * events});
      objects += own.sizes.numbers.count;
      events += own.sizes.numbers.header_bytes > 0 ? own.sizes.events : 0;
    }
    expect(objects == part.objects);
  }

  events::Block::Part add_collection(events::Collection const& collection) {
    events::Block::Part part{events_.block.events, 0, {}, collection.wanted_types};
    for (std::size_t l = 0; l < collection.leaves.size() && !collection.is_scalar; ++l) {
      LeafSeries const& leaf = stored_.leaves.at(collection.leaves[l]);
      std::vector<Sizes> const sizes = sizes_by_ends(leaf);
      expect(!sizes.empty());
      if (l == 0) {
        part.objects = sizes.back().end;
        part.offsets = events_.block.place(8 * (events_.block.events + 1));
      }
      if (leaf.counts) add_lists(sizes_by_counts(*leaf.counts), part);
      add_lists(sizes, part);
    }
    for (std::size_t f = 0; f < collection.field_count; ++f) {
      add_values(stored_.leaves.at(collection.leaves[f]).values.value(), part.types[f], part);
      events_.stored_bytes += part.objects * static_cast<std::int64_t>(collection.types[f].bytes);
    }
    return part;
  }

  StoredTable const& stored_;
  std::int64_t begin_;
  std::int64_t end_;
  Inspected const& inspected_;
  StoredEvents events_;
  std::map<std::size_t, std::vector<Listed>> listed_;
};

}  // namespace

StoredEvents lay_out(StoredTable const& stored, std::int64_t begin, std::int64_t end, Inspected const& pieces) {
  return Layout(stored, begin, end, pieces).finish();
}

}  // namespace thresher::io::root
