#include <thresher/io/events/names.hpp>
#include <thresher/io/letter_case.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <vector>

namespace thresher::io::events {

std::string stem_of(std::string const& name) {
  std::string plain = lowercase(name);
  if (plain.size() > 1 && plain.ends_with('s')) plain.pop_back();
  return plain;
}

std::string without_dots(std::string name) {
  std::ranges::replace(name, '.', '_');
  return name;
}

bool is_field(std::string const& name, std::string const& field) {
  std::string const plain = lowercase(name);
  return plain == field || (field == "charge" && plain == "q") ||
         (field == "counts" && (plain == "count" || plain == "n"));
}

bool is_same_field(std::string const& a, std::string const& b) {
  return is_field(a, lowercase(b)) || is_field(b, lowercase(a));
}

bool is_momentum(std::string const& field) { return is_field(field, "pt") || is_field(field, "px"); }

std::vector<std::string> stems_counted_by(std::string const& name) {
  std::string const plain = without_dots(lowercase(name));
  std::vector<std::string> stems;
  if (plain.starts_with('n')) stems.push_back(stem_of(plain.substr(plain.starts_with("n_") ? 2 : 1)));
  if (auto const last = plain.rfind('_');
      last != std::string::npos && (names_offsets(plain) || is_field(plain.substr(last + 1), "counts")))
    stems.push_back(stem_of(plain.substr(0, last)));
  return stems;
}

bool names_offsets(std::string const& name) { return without_dots(lowercase(name)).ends_with("_offsets"); }

Error ambiguity(std::string const& where, std::string const& one, std::string const& other, std::string const& what) {
  return {where, fmt::format("both '{}' and '{}' could be {}; rename one", one, other, what)};
}

Contents::List const* find_collection(Contents const& contents, std::string const& stem, std::string const& where) {
  std::vector<std::string> names(contents.collections.size());
  std::ranges::transform(contents.collections, names.begin(), &Contents::List::name);
  auto const found =
      find_one(names, [&](std::string const& name) { return stem_of(name) == stem; }, where, "the " + stem + "s");
  return found ? &contents.collections[*found] : nullptr;
}

std::optional<std::size_t> find_one(std::span<std::string const> names,
                                    std::function<bool(std::string const&)> const& matches, std::string const& where,
                                    std::string const& what) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!matches(names[i])) continue;
    if (found) throw ambiguity(where, names[*found], names[i], what);
    found = i;
  }
  return found;
}

std::string list_names(std::span<std::string const> names) {
  constexpr std::size_t most = 12;
  if (names.empty()) return "nothing";
  if (names.size() <= most) return fmt::format("{}", fmt::join(names, ", "));
  return fmt::format("{} and {} more", fmt::join(names.first(most), ", "), names.size() - most);
}

}  // namespace thresher::io::events
