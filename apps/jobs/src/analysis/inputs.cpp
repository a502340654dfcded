#include "analysis/inputs.hpp"

#include <thresher/core/check.hpp>
#include <thresher/events/detail/adl_inputs.hpp>
#include <thresher/io/events/names.hpp>

#include <fmt/format.h>

#include <set>

namespace thresher::jobs::analysis {
namespace {

using io::events::CollectionRequest;
using io::events::Contents;
using io::events::EventGroup;
using io::events::EventTable;

NumberType common_type(NumberType a, NumberType b) {
  if (a == b) return a;
  if (a.kind == NumberType::Kind::real || b.kind == NumberType::Kind::real) return NumberType::of<double>();
  return a == NumberType::of<std::uint64_t>() || b == NumberType::of<std::uint64_t>() ? NumberType::of<std::uint64_t>()
                                                                                      : NumberType::of<std::int64_t>();
}

/// Empty if the group lacks it.
std::optional<CollectionRequest> request_for(ColumnKey const& key, EventGroup const& events) {
  std::string const& where = events.where;
  if (key.collection.empty()) {
    auto const* const name = find_scalar(events.contents, key.field, where);
    return name == nullptr ? std::nullopt : std::optional(CollectionRequest{*name, {}, true});
  }
  auto const* const list = find_collection(events.contents, key.collection, where);
  if (list != nullptr && key.field.empty()) return CollectionRequest{key.collection};
  if (list == nullptr || (!list->fields.empty() && find_field(*list, key.field, where) == nullptr)) return std::nullopt;
  return CollectionRequest{key.collection, {key.field}};
}

io::Error lack_of(Compiled::Input const& input, EventGroup const& events) {
  auto const& [collection, field] = input.key;
  std::string const& where = events.where;
  std::vector<std::string> known = events.contents.scalars;
  if (!collection.empty() && !field.empty()) known = find_collection(events.contents, collection, where)->fields;
  if (field.empty()) known.clear();
  for (auto const& list : field.empty() ? events.contents.collections : std::vector<Contents::List>())
    known.push_back(list.name);
  std::string const what = field.empty()        ? collection + "s"
                           : collection.empty() ? fmt::format("'{}'", field)
                                                : fmt::format("'{}' for its {}s", field, collection);
  bool const is_btag = !input.named.file && field.starts_with("btag");
  return input.named.mistake(
      fmt::format("{} has no {}{}{}", where, what, nearest_of(field.empty() ? collection : field, known),
                  is_btag ? "; --btag names another" : ""),
      input.offset);
}

}  // namespace

NumberType working_type(NumberType stored) {
  if (stored.kind == NumberType::Kind::real)
    return stored.fits_float() ? NumberType::of<float>() : NumberType::of<double>();
  bool const is_signed = stored.kind == NumberType::Kind::signed_integer;
  if (!is_signed && (stored.bytes == 1 || stored.bytes == 8)) return {stored.kind, stored.bytes, false, stored.boolean};
  return stored.bytes <= (is_signed ? 4 : 2) ? NumberType::of<std::int32_t>() : NumberType::of<std::int64_t>();
}

Inputs::Inputs(EventsOptions const& options, std::string const& analysis, std::string btag)
    : options_(options), btag_(std::move(btag)) {
  require(!options.inputs.empty(), "events: there are no inputs");
  std::vector<std::string> hints(detail::adl::collections.begin(), detail::adl::collections.end());
  if (analysis != "adl") {
    hints.clear();
    for (auto const& objects : document_.emplace(Document::read(analysis)).objects)
      std::ranges::transform(objects.from, std::back_inserter(hints), &Text::value);
  }
  for (std::size_t i = 0; i < options.inputs.size(); ++i) {
    EventGroup const events = options.foreign.contains(i)
                                  ? EventGroup::of(*options.foreign.at(i))
                                  : EventGroup::find(io::InputName::parse(options.inputs[i]), hints);
    groups_.push_back(events.name);
    if (!first_) schema_.contents = first_.emplace(events).contents;
    add_contents(events.contents);
    if (!document_) adl_.add_input(events.where, events.contents);
  }
  schema_.type_of = [this](ColumnKey const& key) { return type_of(key); };
  compile();
  bool has_changed = false;
  survey_.emplace(options, [&](std::size_t input) {
    EventTable table = open(input);
    has_changed = widen_types(table) || has_changed;
    return table;
  });
  if (has_changed) compile();
  survey_->files.insert(survey_->files.end(), compiled_.files.begin(), compiled_.files.end());
}

void Inputs::add_contents(Contents const& contents) {
  Contents& all = schema_.contents;
  std::set<std::string> keys;
  std::ranges::transform(all.scalars, std::inserter(keys, keys.end()), scalar_key);
  std::ranges::copy_if(contents.scalars, std::back_inserter(all.scalars),
                       [&](std::string const& name) { return !keys.contains(scalar_key(name)); });
  for (Contents::List const& list : contents.collections) {
    auto const same = std::ranges::find(all.collections, io::events::stem_of(list.name),
                                        [](auto const& other) { return io::events::stem_of(other.name); });
    auto& fields = (same == all.collections.end() ? all.collection(list.name) : *same).fields;
    std::ranges::copy_if(list.fields, std::back_inserter(fields), [&](std::string const& name) {
      return std::ranges::none_of(fields,
                                  [&](std::string const& other) { return io::events::is_same_field(name, other); });
    });
  }
}

EventGroup Inputs::group(std::size_t input) const {
  if (input == 0) return first_.value();
  return options_.foreign.contains(input) ? EventGroup::of(*options_.foreign.at(input))
                                          : EventGroup::find(groups_[input], {});
}

NumberType Inputs::type_of(ColumnKey const& key) {
  for (std::size_t i = 0; i < groups_.size() && !types_.contains(key); ++i) {
    EventGroup const events = group(i);
    auto const request = request_for(key, events);
    auto const found = request ? events.open({&*request, 1}).collections.front() : std::nullopt;
    if (found && !found->is_empty) types_[key] = working_type(found->types.front());
  }
  return types_.try_emplace(key, NumberType::of<float>()).first->second;
}

void Inputs::compile() {
  compiled_ = document_ ? Compiled::of(*document_, schema_) : Compiled::adl(schema_, btag_, adl_.queries());
  // Something must tell how many events there are.
  if (compiled_.inputs.empty()) {
    Contents const& contents = schema_.contents;
    bool const has_list = !contents.collections.empty();
    ColumnKey const key{has_list ? io::events::stem_of(contents.collections.front().name) : "",
                        has_list ? "" : scalar_key(contents.scalars.at(0))};
    compiled_.inputs.push_back(
        {key, static_cast<int>(compiled_.program.buffers.size()), detail::Program::none, false, {"the analysis"}});
    compiled_.program.buffers.push_back({detail::Program::Buffer::Kind::input, detail::Source::f64});
  }
  requests_.clear();
  for (Compiled::Input const& input : compiled_.inputs) {
    if (input.key.collection.empty() || input.key.field.empty()) requests_.push_back({&input});
    if (input.key.field.empty()) continue;
    auto const owner = std::ranges::find(requests_, input.key.collection,
                                         [](Request const& request) { return request.head->key.collection; });
    (input.key.collection.empty() ? requests_.back() : *owner).fields.push_back(&input);
  }
}

EventTable Inputs::open(std::size_t input) const {
  EventGroup const events = group(input);
  std::vector<CollectionRequest> present;
  std::vector<bool> is_present;
  for (auto const& [head, fields] : requests_) {
    auto request = request_for(head->key, events);
    if (!request && !head->is_optional) throw lack_of(*head, events);
    is_present.push_back(request.has_value());
    if (!request) continue;
    for (Compiled::Input const* const field : fields) {
      if (!request_for(field->key, events)) throw lack_of(*field, events);
      request->fields.push_back(field->key.field);
    }
    present.push_back(*request);
  }
  if (present.empty()) throw lack_of(*requests_.front().head, events);
  EventTable table = events.open(present);
  for (std::size_t r = 0; r < is_present.size(); ++r) {
    if (!is_present[r]) table.collections.emplace(table.collections.begin() + static_cast<std::ptrdiff_t>(r));
  }
  return table;
}

bool Inputs::widen_types(EventTable const& table) {
  bool has_changed = false;
  for (std::size_t r = 0; r < requests_.size(); ++r) {
    auto const& collection = table.collections[r];
    for (std::size_t f = 0; collection && !collection->is_empty && f < requests_[r].fields.size(); ++f) {
      NumberType const own = working_type(collection->types[f]);
      NumberType& type = types_.try_emplace(requests_[r].fields[f]->key, own).first->second;
      has_changed = has_changed || common_type(type, own) != type;
      type = common_type(type, own);
    }
  }
  return has_changed;
}

std::vector<std::string> Inputs::notices() const {
  std::vector<std::string> notices = survey().notices(options_);
  std::ranges::move(adl_.notices(), std::back_inserter(notices));
  for (std::size_t r = 0; r < requests_.size(); ++r) {
    if (survey().lacking[r].empty()) continue;
    notices.push_back(fmt::format("there are no {}s in {}, so those lists are empty", requests_[r].head->key.collection,
                                  io::events::list_names(survey().lacking[r])));
  }
  return notices;
}

Block Inputs::block_of(BlockSource::Item item) const {
  auto const stored = std::make_shared<io::events::EventBlock const>(std::move(item.block));
  // The offsets of a collection that is lacking are zeros, after all else.
  std::size_t const zeros = stored->bytes();
  Block block{item.first_event,
              stored->events(),
              zeros,
              stored->stored_bytes(),
              std::vector(compiled_.program.buffers.size(), zeros),
              std::vector<std::int64_t>(compiled_.program.lists.size()),
              [stored, zeros](std::span<std::byte> bytes) {
                stored->read(bytes);
                std::ranges::fill(bytes.subspan(zeros), std::byte{0});
              }};
  for (std::size_t r = 0; r < requests_.size(); ++r) {
    auto const& [head, fields] = requests_[r];
    auto const* const part = stored->part(r);
    if (part == nullptr) {
      block.bytes = zeros + sizeof(std::int64_t) * (block.events + 1);
      continue;
    }
    block.positions[head->buffer] = part->offsets;
    if (head->list != detail::Program::none) block.objects[head->list] = part->objects;
    for (std::size_t f = 0; f < fields.size(); ++f) block.positions[fields[f]->buffer] = part->fields[f];
  }
  return block;
}

std::function<std::optional<Block>()> Inputs::blocks(EventsOptions const& options, Range range) const {
  std::vector<std::vector<NumberType>> types;
  for (Request const& request : requests_) {
    types.emplace_back();
    for (Compiled::Input const* const field : request.fields)
      types.back().push_back(analysis::type_of(compiled_.program.buffers[field->buffer].type));
  }
  auto const source = std::make_shared<BlockSource>(
      options, survey(), range, [this](std::size_t input) { return open(input); },
      [types](EventTable const& /*table*/) { return types; });
  return [this, source]() -> std::optional<Block> {
    auto item = source->next();
    return item ? std::optional(block_of(std::move(*item))) : std::nullopt;
  };
}

}  // namespace thresher::jobs::analysis
