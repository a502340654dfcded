#include "analysis/adl_choice.hpp"
#include "analysis/compiled.hpp"

#include <thresher/events/detail/adl_inputs.hpp>
#include <thresher/io/events/names.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <bit>

namespace thresher::jobs::analysis {
namespace {

namespace adl = detail::adl;

constexpr std::size_t met_part = adl::collections.size();

unsigned users_of(std::size_t part) { return part == met_part ? adl::users_of_met : adl::users_of_collection[part]; }

}  // namespace

void AdlChoice::add_input(std::string const& where, io::events::Contents const& contents) {
  for (std::size_t part = 0; part < met_part; ++part) {
    if (find_collection(contents, io::events::stem_of(adl::collections[part]), where) == nullptr)
      lacking_[part].push_back(where);
  }
  if (find_scalar(contents, "met_pt", where) == nullptr) lacking_[met_part].push_back(where);
}

unsigned AdlChoice::queries() const {
  unsigned queries = adl::all_queries;
  for (std::size_t part = 0; part < lacking_.size(); ++part) {
    if (!lacking_[part].empty()) queries &= ~users_of(part);
  }
  if (queries != 0) return queries;
  throw io::Error("--analysis adl", fmt::format("no query can run: {}", fmt::join(notices(), "; ")));
}

std::vector<std::string> AdlChoice::notices() const {
  std::vector<std::string> notices;
  for (std::size_t part = 0; part < lacking_.size(); ++part) {
    if (lacking_[part].empty()) continue;
    std::vector<std::string> users;
    for (unsigned rest = users_of(part); rest != 0; rest &= rest - 1)
      users.push_back(fmt::format("q{}", std::countr_zero(rest) + 1));
    std::string const lack =
        part == met_part ? "is no MET" : fmt::format("are no {}s", io::events::stem_of(adl::collections[part]));
    notices.push_back(fmt::format("there {} in {}, so {} are left out", lack, io::events::list_names(lacking_[part]),
                                  fmt::join(users, ", ")));
  }
  return notices;
}

}  // namespace thresher::jobs::analysis
