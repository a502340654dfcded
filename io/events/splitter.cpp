#include <thresher/io/events/names.hpp>
#include <thresher/io/events/splitter.hpp>

#include <numeric>

namespace thresher::io::events {
namespace {

/// Two lists are taken to be of one collection if this many events agree. Reading checks the rest.
constexpr std::int64_t sampled_events = 1 << 14;

bool is_inner(std::string const& name, std::size_t position) { return position > 0 && position < name.size() - 1; }

/// Where the collection's name ends if no counter tells.
std::size_t usual_end(std::string const& name) {
  for (char const separator : {'.', '_'}) {
    if (std::size_t const end = name.find(separator, 1); is_inner(name, end)) return end;
  }
  return name.size();
}

std::string stem_before(std::string const& name, std::size_t end) { return stem_of(without_dots(name.substr(0, end))); }

}  // namespace

Splitter::Splitter(std::span<Leaf const> leaves, ReadCounts const& read) : leaves_(leaves), read_(read) {
  for (std::size_t i = 0; i < leaves.size(); ++i) {
    if (leaves[i].kind != Leaf::Kind::scalar && leaves[i].kind != Leaf::Kind::flat) continue;
    for (std::string const& stem : stems_counted_by(leaves[i].name)) counters_[stem].push_back(i);
  }
  for (Leaf const& leaf : leaves) {
    if (leaf.kind == Leaf::Kind::scalar) continue;
    Family& family = families_[stem_before(leaf.name, usual_end(leaf.name))];
    bool const has_own_counter = counters_.contains(stem_before(leaf.name, leaf.name.size()));
    has_own_counter ? void(++family.lengths[leaf.length]) : void(family.shares_counter = true);
  }
}

std::optional<Splitter::Split> Splitter::split(std::size_t leaf) {
  Leaf const& own = leaves_[leaf];
  if (own.kind == Leaf::Kind::scalar) return std::nullopt;
  bool const is_list = own.kind == Leaf::Kind::list || own.kind == Leaf::Kind::empty_list;
  if (!own.owner.empty()) {
    auto const counter = is_list ? leaves_.end() : std::ranges::find(leaves_, own.counter, &Leaf::name);
    Split stated{own.owner.size()};
    if (counter != leaves_.end()) stated.counters.push_back(counter - leaves_.begin());
    return stated;
  }
  std::vector<Split> const splits = counted_splits(leaf);
  auto split = is_list ? split_list(leaf, splits) : split_flat(leaf, splits);
  if (split && split->end == own.name.size() && usual_end(own.name) < split->end)
    split->end = end_for_own_counter(leaf, splits);
  return split;
}

/// All starts of its name that have counters, the longest first.
std::vector<Splitter::Split> Splitter::counted_splits(std::size_t leaf) const {
  std::string const& name = leaves_[leaf].name;
  std::vector<Split> splits;
  for (std::size_t end = name.size(); end != std::string::npos && end > 0; end = name.find_last_of("_.", end - 1)) {
    auto const found = counters_.find(stem_before(name, end));
    if (found == counters_.end() || end + 1 == name.size() || std::ranges::count(found->second, leaf) > 0) continue;
    splits.push_back({end, found->second});
  }
  return splits;
}

std::optional<Splitter::Split> Splitter::split_flat(std::size_t leaf, std::vector<Split> splits) {
  if (splits.empty()) return std::nullopt;
  Leaf const& own = leaves_[leaf];
  // A column such as Jet_track_n has a value for each jet, so it cannot count anything for each event.
  std::int64_t const events = events_of(splits.back().counters.front());
  std::erase_if(splits, [&](Split const& split) { return events_of(split.counters.front()) != events; });
  if (own.kind == Leaf::Kind::other || (splits.size() == 1 && own.length != events)) return splits.front();
  auto const fitting =
      std::ranges::find_if(splits, [&](Split const& split) { return adds_up_to(split.counters.front(), own.length); });
  if (fitting != splits.end()) return *fitting;
  // PV_z is a scalar beside nPV. Any other length is a fault, which reading reports.
  return own.length == events ? std::nullopt : std::optional(splits.back());
}

Splitter::Split Splitter::split_list(std::size_t leaf, std::vector<Split> const& splits) {
  Leaf const& own = leaves_[leaf];
  for (Split const& split : splits) {
    if (std::ranges::any_of(split.counters, [&](std::size_t each) { return leaves_[each].name == own.counter; }))
      return split;
  }
  // A name is not enough: nJet_tight may well be the number of jets that have the flag Jet_tight.
  std::size_t const usual = usual_end(own.name);
  auto const fitting = std::ranges::find_if(
      splits, [&](Split const& split) { return split.end == usual || have_same_sizes(leaf, split.counters.front()); });
  return fitting == splits.end() ? Split{usual} : *fitting;
}

/// uproot gives each branch a counter of its own, as nMuon_pt and nMuon_eta, so that such a one says little. It is the
/// first of the `splits`.
std::size_t Splitter::end_for_own_counter(std::size_t leaf, std::vector<Split> const& splits) {
  Leaf const& own = leaves_[leaf];
  for (Split const& split : std::span(splits).subspan(1)) {
    if (have_same_sizes(splits.front().counters.front(), split.counters.front())) return split.end;
  }
  std::size_t const usual = usual_end(own.name);
  Family const& family = families_.at(stem_before(own.name, usual));
  if (splits.size() > 1 && family.shares_counter) {
    // Its sizes are not those of the collection that it is named after.
    std::size_t const last = own.name.find_last_of("_.");
    return last > splits[1].end && is_inner(own.name, last) ? last : own.name.size();
  }
  bool const is_unlike_the_others = family.lengths.size() > 1 && family.lengths.at(own.length) == 1;
  return is_unlike_the_others ? own.name.size() : usual;
}

std::int64_t Splitter::events_of(std::size_t counter) const {
  return leaves_[counter].length - (names_offsets(leaves_[counter].name) ? 1 : 0);
}

bool Splitter::adds_up_to(std::size_t counter, std::int64_t length) {
  if (names_offsets(leaves_[counter].name)) return read_(counter, events_of(counter), 1) == std::vector{length};
  // It reads no further than it must to see that the sum is too large.
  Sum& sum = sums_[counter];
  while (sum.objects <= length && sum.events < events_of(counter)) {
    auto const counts = read_(counter, sum.events, 1 << 18);
    if (counts.empty()) return false;
    sum.events += std::ssize(counts);
    for (std::int64_t const count : counts) sum.objects += std::clamp<std::int64_t>(count, 0, std::int64_t{1} << 32);
  }
  return sum.objects == length;
}

bool Splitter::have_same_sizes(std::size_t a, std::size_t b) {
  for (std::size_t const leaf : {a, b}) {
    if (first_sizes_.contains(leaf)) continue;
    bool const is_offsets = leaves_[leaf].kind == Leaf::Kind::flat && names_offsets(leaves_[leaf].name);
    auto& sizes = first_sizes_[leaf] = read_(leaf, is_offsets ? 1 : 0, sampled_events);
    auto const size_between = [](std::uint64_t end, std::uint64_t begin) {
      return static_cast<std::int64_t>(end - begin);
    };
    if (is_offsets) std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin(), size_between);
  }
  return first_sizes_[a] == first_sizes_[b];
}

}  // namespace thresher::io::events
