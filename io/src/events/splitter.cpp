#include "events/splitter.hpp"

#include <array>
#include <numeric>

namespace thresher::io::events {
namespace {

/// Two lists are taken to be of one collection if this many events agree. Reading checks the rest.
constexpr std::int64_t sampled_events = 1 << 14;

bool is_inner(std::string const& name, std::size_t position) { return position > 0 && position < name.size() - 1; }

/// Returns where the collection's name ends if no counter tells.
std::size_t usual_end(std::string const& name) {
  for (char const separator : {'.', '_'}) {
    if (std::size_t const end = name.find(separator, 1); is_inner(name, end)) return end;
  }
  return name.size();
}

std::string stem_before(std::string const& name, std::size_t end) { return stem_of(as_one_word(name.substr(0, end))); }

}  // namespace

Splitter::Splitter(Container const& container) : container_(container), leaves_(container.leaves()) {
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    if (leaves_[i].kind != Leaf::Kind::scalar && leaves_[i].kind != Leaf::Kind::flat) continue;
    for (std::string const& stem : stems_counted_by(leaves_[i].name)) counters_[stem].push_back(i);
  }
  for (auto& [stem, counters] : counters_) drop_fields_among(stem, counters);
  for (std::size_t i = 0; i < leaves_.size(); ++i) {
    std::string const& name = leaves_[i].name;
    if (leaves_[i].kind == Leaf::Kind::scalar) continue;
    std::size_t const usual = usual_end(name);
    spellings_.insert(name.substr(0, usual));
    Family& family = families_[stem_before(name, usual)];
    family.has_momentum = family.has_momentum || (usual < name.size() && is_momentum(name.substr(usual + 1)));
    auto const own = counters_.find(stem_before(name, name.size()));
    own == counters_.end() ? void(family.shares_counter = true) : void(family.counters[i] = own->second.front());
  }
}

/// Jet_n looks like a counter, but it is a field if another counter shows that it has a value for each jet.
void Splitter::drop_fields_among(std::string const& stem, std::vector<std::size_t>& counters) {
  for (std::size_t const leaf : std::vector(counters)) {
    Leaf const& own = leaves_[leaf];
    auto const counts_it = [&](std::size_t other) {
      return events_of(other) != events_of(leaf) && adds_up_to(other, own.length);
    };
    if (own.kind == Leaf::Kind::flat && !names_offsets(own.name) &&
        stem_before(own.name, own.name.find_last_of("_.")) == stem && std::ranges::any_of(counters, counts_it))
      std::erase(counters, leaf);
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

/// Beside nmu, nMu does not count mu_pt if there are columns such as Mu_pt for it to count.
std::vector<std::size_t> Splitter::counters_for(std::string const& spelling, std::vector<std::size_t> counters) const {
  auto const counted_by = [&](std::size_t counter) {
    std::string const& name = leaves_[counter].name;
    return std::array{name.substr(name.starts_with("n_") ? 2 : 1), name.substr(0, name.find_last_of("_."))};
  };
  auto const is_own = [&](std::size_t counter) { return std::ranges::count(counted_by(counter), spelling) > 0; };
  auto const is_anothers = [&](std::size_t counter) {
    return !is_own(counter) &&
           std::ranges::any_of(counted_by(counter), [&](std::string const& name) { return spellings_.contains(name); });
  };
  if (counters.size() > 1 && std::ranges::any_of(counters, is_own)) std::erase_if(counters, is_anothers);
  return counters;
}

/// Returns all starts of its name that have counters, the longest first.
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
  // Beside nJet, n_jets may well be the number of selected jets. So a count that does not add up yields to one that
  // does.
  auto const is_count = [&](std::size_t each) { return !names_offsets(leaves_[each].name); };
  auto const is_unfit = [&](std::size_t each) { return is_count(each) && !adds_up_to(each, own.length); };
  for (Split& split : splits) {
    auto const counts = std::ranges::count_if(split.counters, is_count);
    if (counts > 1 && std::ranges::count_if(split.counters, is_unfit) < counts) std::erase_if(split.counters, is_unfit);
    split.counters = counters_for(own.name.substr(0, split.end), split.counters);
  }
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
  auto const fits = [&](std::size_t counter) { return have_same_sizes(leaf, counter); };
  auto const fitting = std::ranges::find_if(
      splits, [&](Split const& split) { return split.end == usual || std::ranges::any_of(split.counters, fits); });
  return fitting == splits.end() ? Split{usual} : *fitting;
}

/// uproot gives each branch a counter of its own, as nMuon_pt and nMuon_eta, so that such a one says little. It is the
/// first of the `splits`.
std::size_t Splitter::end_for_own_counter(std::size_t leaf, std::vector<Split> splits) {
  Leaf const& own = leaves_[leaf];
  std::size_t const usual = usual_end(own.name);
  Family const& family = families_.at(stem_before(own.name, usual));
  // Likewise nJet_pt counts the column Jet_pt, and makes no collection for Jet_pt_up to be a field of.
  std::erase_if(splits, [&](Split const& split) {
    auto const counts_a_column = [&](auto const& other) { return other.second == split.counters.front(); };
    return split.end > usual && split.end < own.name.size() && std::ranges::any_of(family.counters, counts_a_column);
  });
  for (Split const& split : std::span(splits).subspan(1)) {
    if (have_same_sizes(splits.front().counters.front(), split.counters.front())) return split.end;
  }
  if (splits.size() > 1 && family.shares_counter) {
    // Its sizes are not those of the collection that it is named after.
    std::size_t const last = own.name.find_last_of("_.");
    return last > splits[1].end && is_inner(own.name, last) ? last : own.name.size();
  }
  // Lists such as weight_pdf and weight_scale only share a word. The many columns of particles are not read to check.
  auto const is_alike = [&](auto const& other) {
    return other.first != leaf && leaves_[other.first].length == own.length &&
           (family.has_momentum || have_same_sizes(family.counters.at(leaf), other.second));
  };
  return family.counters.size() > 1 && std::ranges::none_of(family.counters, is_alike) ? own.name.size() : usual;
}

std::int64_t Splitter::events_of(std::size_t counter) const {
  return leaves_[counter].length - (names_offsets(leaves_[counter].name) ? 1 : 0);
}

bool Splitter::adds_up_to(std::size_t counter, std::int64_t length) {
  if (names_offsets(leaves_[counter].name))
    return container_.counts(counter, events_of(counter), 1) == std::vector{length};
  // It reads no further than it must to see that the sum is too large.
  Sum& sum = sums_[counter];
  while (sum.objects <= length && sum.events < events_of(counter)) {
    auto const counts = container_.counts(counter, sum.events, 1 << 18);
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
    auto& sizes = first_sizes_[leaf] = container_.counts(leaf, is_offsets ? 1 : 0, sampled_events);
    auto const size_between = [](std::uint64_t end, std::uint64_t begin) {
      return static_cast<std::int64_t>(end - begin);
    };
    if (is_offsets) std::adjacent_difference(sizes.begin(), sizes.end(), sizes.begin(), size_between);
  }
  return first_sizes_[a] == first_sizes_[b];
}

}  // namespace thresher::io::events
