// This part of the Compiler finds the inputs' columns, and asks for those that the program reads.

#include "compiler.hpp"
#include "lacking.hpp"

#include <fmt/format.h>

namespace thresher::analysis {
namespace {

using Kind = Value::Kind;
using Storage = Program::Buffer::Kind;

/// Returns the machine's name for a type that `with_type` knows.
OperandKind operand_of(NumberType type) {
  if (type.kind == NumberType::Kind::real) return type.bytes == 4 ? OperandKind::f32 : OperandKind::f64;
  if (type.kind == NumberType::Kind::signed_integer) return type.bytes == 4 ? OperandKind::i32 : OperandKind::i64;
  return type.boolean ? OperandKind::boolean : type.bytes == 1 ? OperandKind::u8 : OperandKind::u64;
}

Kind kind_of(OperandKind type) {
  if (type == OperandKind::boolean) return Kind::boolean;
  return type == OperandKind::f32 || type == OperandKind::f64 ? Kind::real : Kind::integer;
}

/// An analysis that uses no column must still read one of each input, to learn how many events there are.
void add_any_requests(Schema const& schema, std::vector<Request>& requests) {
  Request::Place const place = [] { return "the analysis"; };
  std::set<events::ColumnKey> asked;
  for (auto const& input : schema.inputs) {
    events::Contents const& own = *input.contents;
    std::vector<events::ColumnKey> keys;
    keys.reserve(own.collections.size() + own.scalars.size());
    for (auto const& list : own.collections) keys.push_back({events::exact_key(list.name), ""});
    for (std::string const& name : own.scalars) keys.push_back({"", events::exact_key(name)});
    if (keys.empty()) throw InputError(input.where, "has no column of numbers");
    auto const key = *std::ranges::min_element(keys, {}, [&](events::ColumnKey const& each) {
      return std::pair(own.unreadable.contains(each), !asked.contains(each));
    });
    // If nothing can be read, opening this column says why.
    bool const is_readable = !own.unreadable.contains(key);
    if (is_readable && !asked.insert(key).second) continue;
    Request& request = requests.emplace_back(Request{key.collection, {}, true, place, is_readable});
    if (request.is_scalar()) request.fields.push_back({.key = key.field, .place = place});
    if (!is_readable) return;
  }
}

std::string_view record_of(std::string_view name) { return name.substr(0, name.find_first_of("._")); }

/// Says whether the scalar belongs to another record than `name` does. With both B_pt and b_pt, b_eta is not B's.
bool is_of_other_record(std::vector<std::string> const& scalars, std::string const& scalar, std::string const& name) {
  std::string_view const meant = record_of(name);
  std::string_view const other = record_of(scalar);
  if (meant == other) return false;
  std::set<std::string> keys;
  for (std::string const& own : scalars) {
    if (record_of(own) == meant) keys.insert(scalar_key(own));
  }
  return std::ranges::any_of(
      scalars, [&](std::string const& own) { return record_of(own) == other && keys.contains(scalar_key(own)); });
}

/// Says whether another record differs from that of `scalar` only in its letter case.
bool has_similar_record(std::vector<std::string> const& scalars, std::string const& scalar) {
  std::string const own = lowercase(std::string(record_of(scalar)));
  return std::ranges::any_of(scalars, [&](std::string const& other) {
    return record_of(other).size() == own.size() && lowercase(other.substr(0, own.size())) == own &&
           is_of_other_record(scalars, other, scalar);
  });
}

}  // namespace

NumberType type_of(OperandKind type) {
  auto const kind = type == OperandKind::f32 || type == OperandKind::f64   ? NumberType::Kind::real
                    : type == OperandKind::i32 || type == OperandKind::i64 ? NumberType::Kind::signed_integer
                                                                           : NumberType::Kind::unsigned_integer;
  return {kind, static_cast<std::size_t>(bytes_of(type)), false, type == OperandKind::boolean};
}

int Compiler::input_collection(std::string const& name, bool is_optional) {
  std::string const key = collection_key(schema_.contents, name);
  auto const* const found = find_collection(schema_.contents, key, site_.text->value);
  if (found == nullptr && !is_optional) return -1;
  if (!input_collections_.contains(key)) {
    auto const list = static_cast<int>(program_.lists.size());
    program_.lists.push_back({planner_.add_buffer(Storage::input, OperandKind::i64, list)});
    inputs_.push_back({{key, ""}, program_.lists.back().offsets, *site_.text, site_.offset, true});
    // Awkward gives a collection without objects no fields.
    input_collections_[key] = add_collection({.kind = Collection::Kind::input,
                                              .name = name,
                                              .list = list,
                                              .fields = found == nullptr ? std::vector<std::string>() : found->fields,
                                              .key = key,
                                              .is_absent = found == nullptr || found->fields.empty()});
  }
  if (!is_optional) std::ranges::find(inputs_, ColumnKey{key, ""}, &Input::key)->is_optional = false;
  return input_collections_[key];
}

Value Compiler::stored_input(ColumnKey const& key, int list, NodeId index) {
  if (!input_buffers_.contains(key)) {
    OperandKind type = OperandKind::none;
    try {
      type = operand_of(schema_.type_of(key));
    } catch (InputError const& fault) {
      throw mistake(fault.what());
    }
    input_buffers_[key] = planner_.add_buffer(Storage::input, type, list);
    inputs_.push_back({key, input_buffers_[key], *site_.text, site_.offset});
  }
  OperandKind const type = program_.buffers[input_buffers_[key]].type;
  return {kind_of(type), {graph_.load(input_buffers_[key], type, index)}};
}

Document::Default const* Compiler::default_of(std::string const& key) const {
  auto const matches = [&](Document::Default const& each) { return events::is_scalar_named(each.name, key); };
  return only_match(document_.defaults, matches, document_.file->name, events::word_of(key), &Document::Default::name,
                    events::spelling_advice);
}

Value Compiler::input(ColumnKey const& key, int list, NodeId index) {
  if (Expression const* const replacement = read_or_replace(name_of_column(key)))
    return varied_column(key, *replacement, index);
  Document::Default const* const fallback = key.collection.empty() ? default_of(key.field) : nullptr;
  auto const lacking = fallback == nullptr ? std::vector<std::string>() : inputs_without(key, schema_);
  if (lacking.empty()) return stored_input(key, list, index);
  std::string const notice =
      fmt::format("there is no {} in {}, so it has its default there", fallback->name, list_names(lacking));
  if (std::ranges::count(compiled_.notices, notice) == 0) compiled_.notices.push_back(notice);
  Value instead{kind_of(operand_of(fallback->type)), {graph_.constant(fallback->value)}};
  if (lacking.size() == schema_.inputs.size()) return instead;
  Value const stored = stored_input(key, list, index);
  std::ranges::find(inputs_, key, &Input::key)->is_optional = true;
  NodeId const is_present = graph_.load(input_buffers_[key], OperandKind::present, index);
  return {std::min(stored.kind, instead.kind),
          {graph_.add({Node::Kind::choose, Op::set, {is_present, stored.node(), instead.node()}})}};
}

std::string Compiler::key_of_scalar(std::string const& name) const {
  std::string const key = scalar_key(schema_.contents, name);
  auto const* const found = find_scalar(schema_.contents, key, site_.text->value);
  if (found != nullptr && is_of_other_record(schema_.contents.scalars, *found, name)) return events::exact_key(name);
  if (found != nullptr && has_similar_record(schema_.contents.scalars, *found)) return events::exact_key(*found);
  return events::key_among(document_.defaults, name, key, events::is_scalar_named, &Document::Default::name);
}

std::optional<std::string> Compiler::scalar_named(std::string const& name) const {
  std::string key = key_of_scalar(name);
  if (find_scalar(schema_.contents, key, name) == nullptr && default_of(key) == nullptr) return std::nullopt;
  return key;
}

std::optional<Value> Compiler::scalar(std::string const& name) {
  auto const key = scalar_named(name);
  return key ? std::optional(input({"", *key}, Program::none, graph_.event())) : std::nullopt;
}

std::vector<std::string> Compiler::members_of(std::string const& record) const {
  std::vector<std::string> members;
  auto const add = [&](std::string const& name) {
    if (scalar_key(name).starts_with(scalar_key(record) + "_") &&
        !is_of_other_record(schema_.contents.scalars, name, record))
      members.push_back(name.substr(record.size() + 1));
  };
  std::ranges::for_each(schema_.contents.scalars, add);
  for (Document::Default const& each : document_.defaults) {
    if (find_scalar(schema_.contents, key_of_scalar(each.name), each.name) == nullptr) add(each.name);
  }
  return members;
}

void Compiler::add_requests() {
  std::set<int> const used(program_.buffer_of.begin(), program_.buffer_of.end());
  std::vector<Request>& requests = compiled_.requests;
  for (Input const& input : inputs_) {
    auto const& [collection, field] = input.key;
    if (!field.empty() && !used.contains(input.buffer)) continue;
    if (events::is_exact(field.empty() ? collection : field)) compiled_.exact_keys.insert(input.key);
    Program::Buffer const& buffer = program_.buffers[input.buffer];
    Request::Place const place = [named = input.named, offset = input.offset] { return named.place(offset); };
    bool const is_new = collection.empty() || field.empty();
    if (is_new) {
      requests.push_back({collection, {}, input.is_optional, place});
      program_.inputs.push_back({buffer.of});
    }
    if (!field.empty()) {
      auto const owner = is_new ? requests.end() - 1 : std::ranges::find(requests, collection, &Request::collection);
      owner->fields.push_back({.key = field, .type = type_of(buffer.type), .place = place});
      program_.inputs[owner - requests.begin()].fields.push_back(input.buffer);
    }
    if (!input.is_optional || collection.empty()) continue;
    if (auto const lacking = inputs_without(input.key, schema_); !lacking.empty()) {
      compiled_.notices.push_back(fmt::format("there are no {} in {}, so those lists are empty",
                                              events::plural_of(collection), list_names(lacking)));
    }
  }
  auto const has_default = [](Request const& request) { return request.is_scalar() && request.is_optional; };
  if (std::ranges::all_of(requests, has_default)) add_any_requests(schema_, requests);
}

}  // namespace thresher::analysis
