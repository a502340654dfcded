#include "events/batcher.hpp"

#include <thresher/io/events/dataset.hpp>
#include <thresher/io/root/trees.hpp>

#include <future>
#include <utility>

namespace thresher::io::events {
namespace {

/// Returns the type in which an analysis gets a stored one.
NumberType working_type(NumberType stored) {
  if (stored.kind == NumberType::Kind::real)
    return stored.fits_float() ? NumberType::of<float>() : NumberType::of<double>();
  bool const is_signed = stored.kind == NumberType::Kind::signed_integer;
  if (!is_signed && (stored.bytes == 1 || stored.bytes == 8)) return {stored.kind, stored.bytes, false, stored.boolean};
  return stored.bytes <= (is_signed ? 4 : 2) ? NumberType::of<std::int32_t>() : NumberType::of<std::int64_t>();
}

NumberType common_type(NumberType a, NumberType b) {
  if (a == b) return a;
  if (a.kind == NumberType::Kind::real || b.kind == NumberType::Kind::real) return NumberType::of<double>();
  return a == NumberType::of<std::uint64_t>() || b == NumberType::of<std::uint64_t>() ? NumberType::of<std::uint64_t>()
                                                                                      : NumberType::of<std::int64_t>();
}

/// Adds every file that the collection's data comes from.
void add_files(Collection const& collection, std::set<std::filesystem::path>& all) {
  auto const add = [&](auto const& some) { all.insert(some.begin(), some.end()); };
  for (Boundaries const& boundaries : collection.boundaries) add(boundaries.column->files());
  for (Field const& field : collection.fields) add(field.values->files());
  if (collection.rows) add(collection.rows->files);
}

/// Adds what `all` lacks, under whichever spelling.
void merge_contents(Contents const& contents, Contents& all) {
  std::set<std::string> keys;
  std::ranges::transform(all.scalars, std::inserter(keys, keys.end()), scalar_key);
  std::ranges::copy_if(contents.scalars, std::back_inserter(all.scalars),
                       [&](std::string const& name) { return !keys.contains(scalar_key(name)); });
  for (Contents::List const& list : contents.collections) {
    auto const same =
        std::ranges::find(all.collections, stem_of(list.name), [](auto const& other) { return stem_of(other.name); });
    auto& fields = (same == all.collections.end() ? all.collections.emplace_back(list.name) : *same).fields;
    std::ranges::copy_if(list.fields, std::back_inserter(fields), [&](std::string const& name) {
      return std::ranges::none_of(fields, [&](std::string const& other) { return is_same_field(name, other); });
    });
  }
}

/// Makes something of each input in turn, and meanwhile starts on the next few inputs that allow it.
template <class Made>
class Lookahead {
 public:
  Lookahead(std::vector<bool> allowed, std::function<Made(std::size_t)> make)
      : allowed_(std::move(allowed)), make_(std::move(make)) {}

  /// Starts on the inputs that follow this one. Returns what was made of it, if it was started itself.
  std::optional<Made> take(std::size_t input) {
    std::size_t const end = std::min(input + 1 + Dataset::max_files_ahead, allowed_.size());
    for (next_ = std::max(next_, input + 1); next_ < end; ++next_) {
      if (allowed_[next_]) started_[next_] = std::async(std::launch::async, make_, next_);
    }
    auto own = started_.extract(input);
    return own ? std::optional(own.mapped().get()) : std::nullopt;
  }

 private:
  std::vector<bool> allowed_;
  std::function<Made(std::size_t)> make_;
  std::size_t next_ = 0;
  std::map<std::size_t, std::future<Made>> started_;
};

}  // namespace

Dataset::Dataset(std::vector<std::string> const& names, std::map<std::size_t, std::shared_ptr<Catalogue const>> opened,
                 Search search)
    : search_(std::move(search)), opened_(std::move(opened)), schema_{{}, std::bind_front(&Dataset::type_of, this)} {
  for (std::size_t i = 0; i < names.size(); ++i) {
    InputName const& place = places_.emplace_back(root::parse_input(names[i]));
    files_.insert(place.file);
    opens_ahead_.push_back(!opened_.contains(i) && root::is_root_file(place.file));
  }
  decltype(opened_) kept;
  visit([&](std::size_t i, auto const& own) {
    if (!opened_.contains(i)) {
      places_[i].inside = own->where().substr(places_[i].file.native().size() + 1);
      if (kept.size() < max_open_files) kept.emplace(i, own);
    }
    add_contents(names[i], *own);
    if (!search_.only.empty()) check_input(*own, search_.only);
  });
  for (auto const& entry : kept) kept_.push_back(entry.first);
  opened_.merge(kept);
}

void Dataset::close_files() {
  for (std::size_t const input : kept_) opened_.erase(input);
}

void Dataset::visit(std::function<void(std::size_t, std::shared_ptr<Catalogue const> const&)> const& use) const {
  Lookahead<std::shared_ptr<Catalogue const>> ahead(opens_ahead_, std::bind_front(&Dataset::catalogue, this));
  for (std::size_t i = 0; i < places_.size(); ++i) {
    auto const own = ahead.take(i);
    use(i, own ? *own : catalogue(i));
  }
}

std::shared_ptr<Catalogue const> Dataset::catalogue(std::size_t input) const {
  return opened_.contains(input) ? opened_.at(input)
                                 : std::make_shared<Catalogue>(Catalogue::find(places_[input], search_));
}

void Dataset::add_contents(std::string const& name, Catalogue const& catalogue) {
  auto& inputs = schema_.inputs;
  // Most inputs hold what the one before them does, and then share its list.
  bool const is_same = !inputs.empty() && *inputs.back().contents == catalogue.contents();
  if (inputs.empty()) {
    schema_.contents = catalogue.contents();
  } else if (!is_same) {
    merge_contents(catalogue.contents(), schema_.contents);
  }
  inputs.push_back(
      {name, catalogue.where(), is_same ? inputs.back().contents : std::make_shared<Contents>(catalogue.contents())});
}

NumberType Dataset::type_of(ColumnKey const& key) {
  for (std::size_t i = 0; i < places_.size() && !types_.contains(key); ++i) {
    auto const& [name, where, contents] = schema_.inputs[i];
    auto const* const list = key.collection.empty() ? nullptr : find_collection(*contents, key.collection, where);
    bool const has_it = key.collection.empty() ? find_scalar(*contents, key.field, where) != nullptr
                                               : list != nullptr && find_field(*list, key.field, where) != nullptr;
    if (!has_it) continue;
    Request const request{key.collection, {{key.field}}};
    try {
      auto const found = catalogue(i)->open({&request, 1}).collections.front();
      if (found && !found->is_empty) types_[key] = working_type(found->types.front());
    } catch (root::Unsupported const&) {
      continue;  // `check` throws this again, and then no compiler turns it into an error of another type.
    }
  }
  return types_.try_emplace(key, NumberType::of<float>()).first->second;
}

bool Dataset::check(std::span<Request const> requests) {
  starts_ = {0};
  bool has_widened = false;
  visit([&](std::size_t /*input*/, auto const& own) { has_widened = check_input(*own, requests) || has_widened; });
  return has_widened;
}

bool Dataset::check_input(Catalogue const& catalogue, std::span<Request const> requests) {
  EventTable const table = catalogue.open(requests);
  starts_.push_back(starts_.back() + table.events);
  bool has_widened = false;
  for (std::size_t r = 0; r < requests.size(); ++r) {
    auto const& collection = table.collections[r];
    if (!collection) continue;
    add_files(*collection, files_);
    for (std::size_t f = 0; !collection->is_empty && f < requests[r].fields.size(); ++f) {
      NumberType const own = working_type(collection->types[f]);
      NumberType& type = types_.try_emplace({requests[r].collection, requests[r].fields[f].key}, own).first->second;
      has_widened = has_widened || common_type(type, own) != type;
      type = common_type(type, own);
    }
  }
  return has_widened;
}

/// Walks a range of events, with one table in use at a time.
struct Dataset::Planner {
  std::optional<PlannedBlock> next() {
    do {
      if (auto block = batcher ? batcher->next() : std::nullopt) return block;
      if (batcher && checks_rest) batcher->check_rest();
      batcher.reset();
    } while (open_table());
    return std::nullopt;
  }

  /// Goes on to the next input, or to the next stretch of one. Returns false at the end.
  bool open_table() {
    // An input without events is opened too, to see that its columns are empty.
    auto const is_passed_over = [&](std::int64_t start, std::int64_t stop) {
      return start == stop ? start != begin : std::max(start, begin) >= std::min(stop, end);
    };
    auto const& starts = dataset.starts_;
    while (input + 1 < starts.size() && is_passed_over(starts[input], starts[input + 1])) ++input;
    if (input + 1 == starts.size()) return false;
    auto early = ahead.take(input);
    EventTable table = early ? std::move(*early) : table_of(input, begin);
    std::int64_t const first = std::exchange(begin, std::min(table.first_event + table.events, end));
    if (begin == starts[input + 1]) ++input;
    batcher.emplace(std::move(table), first, begin, block_bytes);
    return true;
  }

  /// Opens an input for its events from `from` on. Any thread may call this.
  EventTable table_of(std::size_t which, std::int64_t from) const {
    std::int64_t const start = dataset.starts_[which];
    std::int64_t const stop = dataset.starts_[which + 1];
    auto const catalogue = dataset.catalogue(which);
    EventTable table = catalogue->open(requests, from - start, std::min(stop, end) - start);
    if (!table.is_stretch && table.events != stop - start)
      throw Error(catalogue->where(), "changed while it was being read");
    table.first_event += start;
    return table;
  }

  /// Says which inputs may be opened ahead, and have events that are needed.
  std::vector<bool> needed_ahead() const {
    std::vector<bool> needed = dataset.opens_ahead_;
    for (std::size_t i = 0; i < needed.size(); ++i)
      needed[i] = needed[i] && dataset.starts_[i] < std::min(dataset.starts_[i + 1], end);
    return needed;
  }

  Dataset const& dataset;
  std::span<Request const> requests;
  /// No table has been opened yet for the events from `begin` to `end`.
  std::int64_t begin;
  std::int64_t end;
  std::size_t block_bytes;
  bool checks_rest;
  std::size_t input = 0;
  std::optional<Batcher> batcher{};
  Lookahead<EventTable> ahead{needed_ahead(),
                              [this](std::size_t which) { return table_of(which, dataset.starts_[which]); }};
};

std::function<std::optional<PlannedBlock>()> Dataset::blocks(std::span<Request const> requests, std::int64_t begin,
                                                             std::int64_t end, std::size_t block_bytes,
                                                             bool checks_rest) const {
  return std::bind_front(&Planner::next,
                         std::make_shared<Planner>(*this, requests, begin, end, block_bytes, checks_rest));
}

}  // namespace thresher::io::events
