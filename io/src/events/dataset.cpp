#include "events/lookahead.hpp"

#include <thresher/io/events/dataset.hpp>
#include <thresher/io/root/trees.hpp>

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

/// Adds what `all` lacks, under whichever spelling. Names that only their spellings tell apart are each added as they
/// are.
void merge_contents(Contents const& contents, Contents& all) {
  std::multiset<std::string> own_keys;
  for (std::string const& name : contents.scalars) own_keys.insert(scalar_key(name));
  std::set<std::string> keys;
  for (std::string const& name : all.scalars) keys.insert({scalar_key(name), exact_key(name)});
  std::ranges::copy_if(contents.scalars, std::back_inserter(all.scalars), [&](std::string const& name) {
    return !keys.contains(own_keys.count(scalar_key(name)) > 1 ? exact_key(name) : scalar_key(name));
  });
  for (Contents::List const& list : contents.collections) {
    std::string const own = collection_key(contents, list.name);
    std::string const key = is_exact(own) ? own : collection_key(all, list.name);
    auto const same =
        std::ranges::find_if(all.collections, [&](auto const& other) { return is_collection(other.name, key); });
    auto& fields = (same == all.collections.end() ? all.collections.emplace_back(list.name) : *same).fields;
    std::ranges::copy_if(list.fields, std::back_inserter(fields), [&](std::string const& name) {
      if (std::ranges::count(fields, name) > 0) return false;
      return is_exact(field_key(list.fields, name)) ||
             std::ranges::none_of(fields, [&](std::string const& other) { return is_same_field(name, other); });
    });
  }
}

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
    decodes_slowly_ = decodes_slowly_ || own->container().decodes_slowly();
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
    auto const* const list = key.collection.empty() ? nullptr : find_particles(*contents, key.collection, where);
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

}  // namespace thresher::io::events
