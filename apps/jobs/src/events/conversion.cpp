// A conversion is a skim of all events. This file finds the columns that its patterns mean.

#include "events/job.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <fnmatch.h>

namespace thresher::jobs {
namespace {

/// Holds a column's name as a skim spells it, and all the names by which a pattern may find it.
struct Keepable {
  std::string name;
  std::vector<std::string> spellings{};
  bool is_usable = true;
  bool is_kept = false;
  /// This first has one input's names, and then the keys by which the skim finds it in all.
  events::ColumnKey key{};
};

std::string name_of(std::string const& collection, std::string const& field) {
  if (collection.empty()) return field;
  return field == events::plain_field ? collection : fmt::format("{}.{}", collection, field);
}

/// One input's Muon.pt is another's muons_PT, unless some input has both. This gives such columns one key, and their
/// collection one name.
void unify(Keepable& column, events::Contents const& all) {
  auto& [collection, field] = column.key;
  if (collection.empty()) {
    field = scalar_key(all, field);
    return;
  }
  std::string const key = collection_key(all, collection);
  auto const is_it = [&](events::Contents::List const& list) { return events::is_collection(list.name, key); };
  auto const list = std::ranges::find_if(all.collections, is_it);
  if (list == all.collections.end()) return;
  column.name = name_of(list->name, field);
  column.key = {key, events::field_key(list->fields, field)};
}

/// Beside a list Jet.x, an event's own Jet.x can be named only as Jet_x.
bool is_hidden_by_list(std::string const& scalar, events::Contents const& contents) {
  std::size_t const dot = scalar.find('.');
  return dot != std::string::npos && std::ranges::any_of(contents.collections, [&](events::Contents::List const& list) {
           return scalar.compare(0, dot, list.name) == 0 && std::ranges::count(list.fields, scalar.substr(dot + 1)) > 0;
         });
}

std::vector<Keepable> keepable_columns(EventsOptions const& options) {
  std::vector<Keepable> columns;
  std::map<std::string, std::size_t> positions;
  auto const column = [&](std::string const& name) -> Keepable& {
    auto const [position, is_new] = positions.emplace(name, columns.size());
    return is_new ? columns.emplace_back(Keepable{name, {name}}) : columns[position->second];
  };
  std::map<std::size_t, std::shared_ptr<io::events::Catalogue const>> opened;
  for (std::size_t i = 0; options.open && i < options.inputs.size(); ++i) {
    if (auto const own = options.open(i, options.inputs[i], false)) opened[i] = own;
  }
  std::set<std::string> collections;
  std::map<std::string, std::size_t> inputs_with_scalar;
  io::events::Dataset const dataset(options.inputs, opened, {});
  dataset.visit([&](std::size_t /*input*/, auto const& catalogue) {
    auto const& leaves = catalogue->container().leaves();
    std::set unreadable(catalogue->container().unreadable().begin(), catalogue->container().unreadable().end());
    for (std::string const& name : catalogue->contents().scalars) ++inputs_with_scalar[name];
    for (std::size_t i = 0; i < leaves.size(); ++i) {
      auto const& [collection, field, counters] = catalogue->entries()[i];
      if (field.empty()) continue;
      if (!collection.empty()) collections.insert(collection);
      bool const is_hidden = collection.empty() && is_hidden_by_list(field, catalogue->contents());
      std::string const name = is_hidden ? events::as_one_word(field) : name_of(collection, field);
      Keepable& own = column(name);
      own.key = {collection, field};
      own.spellings = {name, events::as_one_word(name), name.substr(0, name.find('.')), leaves[i].name};
      own.is_usable = unreadable.erase(leaves[i].name) == 0 && own.is_usable && analysis::is_column_name(name);
    }
    for (std::string const& name : unreadable) column(name).is_usable = false;
  });
  for (Keepable& own : columns) unify(own, dataset.schema().contents);
  // A collection brings its counter along. If only some inputs have that, it is dropped, as the lists tell as much.
  for (std::string const& collection : collections) {
    std::string const counter = "n" + collection;
    if (!positions.contains(counter)) continue;
    auto& spellings = column(counter).spellings;
    inputs_with_scalar[counter] >= options.inputs.size() ? spellings.push_back(collection) : spellings.clear();
  }
  return columns;
}

}  // namespace

analysis::Definition define_conversion(EventsOptions const& options) {
  std::vector<Keepable> columns = keepable_columns(options);
  for (std::string const& pattern : options.keep.value()) {
    auto const matches = [&](std::string const& name) {
      return ::fnmatch(pattern.c_str(), name.c_str(), FNM_NOESCAPE) == 0;
    };
    bool is_used = false;
    for (Keepable& column : columns) {
      if (std::ranges::any_of(column.spellings, matches)) is_used = column.is_kept = true;
    }
    require(is_used, "no branch matches '", pattern, "'");
  }
  std::vector<std::string> kept;
  std::set<std::string> left_out;
  std::map<events::ColumnKey, std::size_t> positions;
  for (Keepable const& column : columns) {
    if (column.is_kept && !column.is_usable) left_out.insert(column.name);
    if (!column.is_kept || !column.is_usable) continue;
    std::size_t const position = positions.emplace(column.key, kept.size()).first->second;
    kept.resize(positions.size());
    kept[position] = fmt::format("\"{}\"", column.name);
  }
  analysis::Definition skim = analysis::parse("keep", fmt::format("skim.keep = [{}]", fmt::join(kept, ", ")), {});
  skim.compile = [left_out, compile = skim.compile](events::Schema const& schema) {
    analysis::Compiled compiled = compile(schema);
    compiled.files.clear();
    if (!left_out.empty())
      compiled.notices.push_back(fmt::format("left out, for their types or names: {}", fmt::join(left_out, ", ")));
    return compiled;
  };
  return skim;
}

}  // namespace thresher::jobs
