#include <thresher/io/error.hpp>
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

bool is_collection(std::string const& name, std::string const& collection) {
  std::string const plain = lowercase(name);
  return plain == collection || plain == collection + "s";
}

std::optional<std::string> field_of(std::string const& name, std::string const& collection) {
  auto const separator = name.find_first_of("_.", collection.size());
  if (separator == std::string::npos || !is_collection(name.substr(0, separator), collection)) return std::nullopt;
  return lowercase(name.substr(separator + 1));
}

bool is_field(std::string const& name, std::string const& field) {
  std::string const plain = lowercase(name);
  return plain == field || (field == "charge" && plain == "q") ||
         (field == "counts" && (plain == "count" || plain == "n"));
}

bool is_same_field(std::string const& a, std::string const& b) {
  return is_field(a, lowercase(b)) || is_field(b, lowercase(a));
}

bool is_count_of(std::string const& name, std::string const& collection) {
  std::string const plain = lowercase(name);
  return plain.starts_with('n') && is_collection(plain.substr(plain.starts_with("n_") ? 2 : 1), collection);
}

std::optional<std::size_t> find_one(std::span<std::string const> names,
                                    std::function<bool(std::string const&)> const& matches, std::string const& where,
                                    std::string const& what) {
  std::optional<std::size_t> found;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!matches(names[i])) continue;
    if (found) {
      throw Error(where, fmt::format("both '{}' and '{}' could be {}; rename one", names[*found], names[i], what));
    }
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
