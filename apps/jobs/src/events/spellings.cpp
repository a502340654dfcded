// Each sample and each part is compiled for its own inputs alone. If only others have both `m` and `M`, it would take
// its `M` for `m`. This file refuses such a job.

#include "events/job.hpp"

#include <thresher/events/names.hpp>
#include <thresher/io/root/trees.hpp>

#include <fmt/format.h>

namespace thresher::jobs {
namespace {

using events::ColumnKey;
using events::word_of;

/// Returns what these contents alone would make of a name that others tell apart, or null.
std::string const* taken_for(ColumnKey const& key, events::Contents const& contents, std::string const& where) {
  std::string const word = word_of(key.field.empty() ? key.collection : key.field);
  if (key.collection.empty()) return find_scalar(contents, scalar_key(contents, word), where);
  auto const* const list =
      find_particles(contents, key.field.empty() ? collection_key(contents, word) : key.collection, where);
  if (list == nullptr) return nullptr;
  return key.field.empty() ? &list->name : find_field(*list, events::field_key(list->fields, word), where);
}

void check_input(io::events::Catalogue const& catalogue, std::set<ColumnKey> const& keys) {
  for (ColumnKey const& key : keys) {
    std::string const& meant = key.field.empty() ? key.collection : key.field;
    auto const* const found = taken_for(key, catalogue.contents(), catalogue.where());
    if (found == nullptr || events::exact_key(*found) == meant) continue;
    throw io::Error(catalogue.where(),
                    fmt::format("has '{}' but no '{}', which is another column in other inputs; across samples or "
                                "parts, an input must have the one that is used, or neither",
                                *found, word_of(meant)));
  }
}

}  // namespace

void EventsJob::check_spellings() const {
  std::set<ColumnKey> keys;
  for (SampleRecord const& own : record_.samples) {
    if (own.compiled) keys.insert(own.compiled->exact_keys.begin(), own.compiled->exact_keys.end());
  }
  if (keys.empty() || (record_.samples.size() == 1 && record_.parts == 0)) return;
  io::events::Search const search{definition_.hints, definition_.fixed_requests};
  std::size_t input = 0;
  for (SampleRecord const& own : record_.samples) {
    for (SourceRecord const& source : own.sources) {
      std::shared_ptr<io::events::Catalogue const> catalogue;
      try {
        if (options_.open) catalogue = options_.open(input++, source.name, false);
        if (!catalogue) {
          catalogue = std::make_shared<io::events::Catalogue>(
              io::events::Catalogue::find(io::root::parse_input(source.name), search));
        }
      } catch (io::Error const&) {
        if (!options_.skip_unreadable) throw;
      }
      if (catalogue) check_input(*catalogue, keys);
    }
  }
}

}  // namespace thresher::jobs
