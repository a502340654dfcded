#include "root/series_container.hpp"
#include "root/stored_stretch.hpp"

#include <thresher/io/numbers.hpp>

namespace thresher::io::root {
namespace {

using Target = events::RowReader::Target;

template <class Word>
void copy_swapped(std::byte const* from, std::int64_t count, std::byte* to) {
  for (std::int64_t i = 0; i < count; ++i) {
    auto const word = load_big<Word>(from + i * sizeof(Word));
    std::memcpy(to + i * sizeof(Word), &word, sizeof(Word));
  }
}

/// Takes values from a piece to their place in a block in one pass, and moves the target on.
void deliver(Decoded const& piece, std::int64_t first, std::int64_t count, Target& target, std::string const& where) {
  if (count == 0) return;
  NumberType const type = piece.type;
  std::byte const* const from = piece.values + first * type.bytes;
  if (type.kind != target.type.kind || type.bytes != target.type.bytes) {
    with_type(target.type, [&]<class T>(T /*type*/) {
      if (convert(type, from, std::span(reinterpret_cast<T*>(target.values), count)))
        throw Error(where, "has a value that is no whole number that fits " + target.type.name());
    });
  } else if (type.swapped && type.bytes > 1) {
    (type.bytes == 2   ? copy_swapped<std::uint16_t>
     : type.bytes == 4 ? copy_swapped<std::uint32_t>
                       : copy_swapped<std::uint64_t>)(from, count, target.values);
  } else {
    std::memcpy(target.values, from, count * type.bytes);
  }
  target.values += count * target.type.bytes;
}

void take_values(Series& series, std::int64_t first, std::int64_t count, Target& target) {
  series.take(first, count,
              [&](std::size_t /*piece*/, Decoded const& decoded, std::int64_t skipped, std::int64_t here) {
                deliver(decoded, skipped, here, target, series.pieces().where);
              });
}

/// Gives the sizes of a leaf's lists.
class ListSizes {
 public:
  ListSizes(Reading& reading, LeafSeries const& leaf, bool plans)
      : counts_(leaf.counts ? &reading.use(*leaf.counts, plans) : nullptr),
        ends_(leaf.ends && !leaf.counts ? &reading.use(*leaf.ends, plans) : nullptr),
        fixed_size_(leaf.fixed_size) {}

  void read(std::int64_t event, std::span<std::int64_t> sizes) const {
    Target target{NumberType::of<std::int64_t>(), std::as_writable_bytes(sizes).data()};
    if (counts_ != nullptr) return take_values(*counts_, event, std::ssize(sizes), target);
    if (ends_ == nullptr) return void(std::ranges::fill(sizes, fixed_size_));
    ends_->take(event, std::ssize(sizes), [&](auto piece, Decoded const& decoded, auto skipped, auto count) {
      std::int64_t const* const ends = decoded.ends.data() + skipped;
      sizes[0] = ends[0] - (skipped > 0 ? ends[-1] : ends_->start_of(piece));
      for (std::int64_t i = 1; i < count; ++i) sizes[i] = ends[i] - ends[i - 1];
      sizes = sizes.subspan(count);
    });
  }

 private:
  Series* counts_;
  Series* ends_;
  std::int64_t fixed_size_;
};

/// Reads a leaf that has one value an event.
class ScalarColumn : public Column {
 public:
  ScalarColumn(std::shared_ptr<Reading> reading, LeafSeries const& leaf, std::string container, std::string name)
      : reading_(std::move(reading)), container_(std::move(container)), name_(std::move(name)) {
    type_ = leaf.type;
    size_ = reading_->end() - reading_->begin();
    leaf.values ? void(values_ = &reading_->use(*leaf.values, false)) : void(sizes_.emplace(*reading_, leaf, false));
  }

  std::string path() const override { return name_; }
  std::string where() const override { return container_ + "/" + name_; }
  std::string describe() const override { return "in compressed pieces"; }
  std::vector<std::filesystem::path> files() const override { return {}; }

 private:
  void fetch(std::int64_t first, std::span<std::byte> out) const override {
    auto const count = static_cast<std::int64_t>(out.size() / type_.bytes);
    Target target{type_, out.data()};
    if (!sizes_) return take_values(*values_, reading_->begin() + first, count, target);
    std::span const sizes(reinterpret_cast<std::int64_t*>(out.data()), count);
    sizes_->read(reading_->begin() + first, sizes);
    if (std::ranges::min(sizes) < 0) throw Error(where(), "is damaged: the ends of its lists are out of order");
  }

  std::shared_ptr<Reading> reading_;
  std::string container_;
  std::string name_;
  Series* values_ = nullptr;
  std::optional<ListSizes> sizes_;
};

/// Reads the fields of a collection, and checks that each gives every event as many objects as the first one's sizes.
class ListRows : public events::RowReader {
 public:
  ListRows(std::shared_ptr<Reading> reading, LeafSeries const& first)
      : reading_(std::move(reading)), sizes_(*reading_, first, true) {
    if (first.ends == first.values && !first.counts) least_sizes = 256;  // The values may have to be kept from then on.
  }

  void add_field(LeafSeries const& leaf) {
    Series* const values = &reading_->use(leaf.values.value(), false);
    Series* const ends = !leaf.ends ? nullptr : leaf.ends == leaf.values ? values : &reading_->use(*leaf.ends, false);
    fields_.push_back({values, ends, leaf.fixed_size});
  }

  void read_sizes(std::int64_t first_event, std::span<std::int64_t> sizes) const override {
    sizes_.read(reading_->begin() + first_event, sizes);
  }

  void read(std::int64_t first_event, std::span<std::int64_t const> offsets,
            std::span<Target const> targets) const override {
    reading_->help_planner();
    for (std::size_t f = 0; f < fields_.size(); ++f) {
      auto const read_field = fields_[f].ends == nullptr ? &ListRows::read_fixed : &ListRows::read_lists;
      (this->*read_field)(fields_[f], reading_->begin() + first_event, offsets, targets[f]);
    }
  }

 private:
  struct ListField {
    Series* values;
    Series* ends;
    std::int64_t fixed_size;
  };

  Error disagreement(ListField const& field, std::int64_t event) const {
    return {field.values->pieces().where,
            message("disagrees with ", description, " on the number of objects in event ", event)};
  }

  void read_fixed(ListField const& field, std::int64_t event, std::span<std::int64_t const> offsets,
                  Target target) const {
    for (std::int64_t e = 0; e + 1 < std::ssize(offsets); ++e) {
      if (offsets[e + 1] - offsets[e] != field.fixed_size) throw disagreement(field, event + e);
    }
    take_values(*field.values, event * field.fixed_size, offsets.back(), target);
  }

  void read_lists(ListField const& field, std::int64_t event, std::span<std::int64_t const> offsets,
                  Target target) const {
    Pieces const& values = field.values->pieces();
    auto const use = [&](std::size_t piece, Decoded const& decoded, std::int64_t skipped, std::int64_t count) {
      auto const ends = std::span(decoded.ends).subspan(skipped, count);
      std::int64_t const start = skipped > 0 ? decoded.ends[skipped - 1] : field.ends->start_of(piece);
      auto const difference = [&, shift = start - offsets[0]](std::int64_t e) {
        return ends[e] - offsets[e + 1] - shift;
      };
      std::int64_t any = 0;
      for (std::int64_t e = 0; e < count; ++e) any |= difference(e);
      for (std::int64_t e = 0; any != 0 && e < count; ++e) {
        if (difference(e) != 0) throw disagreement(field, event + e);
      }
      event += count;
      offsets = offsets.subspan(count);
      if (field.values == field.ends) return deliver(decoded, start, ends.back() - start, target, values.where);
      auto const cluster = std::span(values.cluster_starts).subspan(field.ends->pieces().list[piece].cluster, 2);
      if (ends.back() > cluster[1] - cluster[0])
        throw Error(values.where, "is damaged: its lists end beyond its values");
      take_values(*field.values, cluster[0] + start, ends.back() - start, target);
    };
    field.ends->take(event, std::ssize(offsets) - 1, use);
  }

  std::shared_ptr<Reading> reading_;
  ListSizes sizes_;
  std::vector<ListField> fields_;
};

}  // namespace

void SeriesContainer::add(events::Leaf leaf, LeafSeries const& series) {
  leaves_.push_back(std::move(leaf));
  series_.push_back(series);
}

void SeriesContainer::refuse(events::Leaf leaf, std::string_view type, bool has_numbers) {
  leaf.refused_type = type.empty() ? "unknown" : type;
  if (!has_numbers) unreadable_.push_back(leaf.name);
  add(std::move(leaf), {});
}

events::Collection SeriesContainer::open(events::Selection const& selection) const {
  events::Collection collection{selection, events_};
  for (std::size_t const leaf : selection.leaves) {
    if (auto const& type = leaves_[leaf].refused_type; !type.empty())
      throw Unsupported(where() + "/" + leaves_[leaf].name, "is of type " + type + ", which cannot be read");
    if (selection.field_count > 0) collection.types.push_back(series_[leaf].type);
  }
  return collection;
}

std::shared_ptr<Reading> SeriesContainer::start_reading(std::int64_t begin, std::int64_t end) const {
  return std::make_shared<Reading>(begin, end, [self = shared_from_this()](std::size_t series) {
    return naming(self->where(), [&] { return self->pieces_of(series); });
  });
}

void SeriesContainer::load(std::int64_t begin, std::int64_t end, events::EventTable& table) const {
  if (end > events_) throw Error(where(), "changed while it was being read");
  auto const reading = start_reading(begin, end);
  table.is_stretch = true;
  table.first_event = begin;
  table.events = end - begin;
  for (auto& slot : table.collections) {
    if (!slot) continue;
    events::Collection& collection = *slot;
    collection.events = table.events;
    std::size_t const first = collection.leaves.front();
    events::Leaf const& leaf = leaves_[first];
    if (collection.is_scalar) {
      collection.fields = {{std::make_shared<ScalarColumn>(reading, series_[first], where(), leaf.name)}};
      continue;
    }
    auto const rows = std::make_shared<ListRows>(reading, series_[first]);
    rows->description = series_[first].counts ? leaf.counter : leaf.name;
    rows->where = where() + "/" + rows->description;
    for (std::size_t f = 0; f < collection.field_count; ++f) rows->add_field(series_[collection.leaves[f]]);
    collection.rows = rows;
  }
  reading->help_planner();
}

std::vector<events::Container::Cut> SeriesContainer::cut(std::int64_t begin, std::int64_t end,
                                                         events::EventTable const& table) const {
  StoredTable stored{shared_from_this(), file_, table};
  for (auto const& collection : table.collections) {
    for (std::size_t const number : collection ? collection->leaves : std::vector<std::size_t>{}) {
      LeafSeries const& leaf = stored.leaves[number] = series_[number];
      if (!leaf.values || leaf.fixed_size > 0) return {};
      for (auto const series : {leaf.values, leaf.ends, leaf.counts}) {
        if (series && !stored.series.contains(*series))
          stored.series.emplace(*series, naming(where(), [&] { return pieces_of(*series); }));
      }
    }
  }
  return end > events_ ? std::vector<Cut>{}
                       : cut_for_device(std::make_shared<StoredTable>(std::move(stored)), begin, end);
}

std::vector<std::int64_t> SeriesContainer::counts(std::size_t leaf, std::int64_t first, std::int64_t most) const try {
  if (first < 0 || first >= events_ || !leaves_[leaf].refused_type.empty()) return {};
  std::vector<std::int64_t> counts(std::min(most, events_ - first));
  auto const reading = start_reading(first, first + std::ssize(counts));
  if (leaves_[leaf].kind == events::Leaf::Kind::scalar) {
    ScalarColumn(reading, series_[leaf], where(), leaves_[leaf].name).read(0, std::span(counts));
  } else {
    ListSizes(*reading, series_[leaf], false).read(first, counts);
  }
  return counts;
} catch (Error const&) {
  return {};  // A fault in a column is reported when an analysis uses it.
}

}  // namespace thresher::io::root
