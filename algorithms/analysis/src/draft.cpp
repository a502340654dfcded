#include "draft.hpp"
#include "lacking.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace thresher::analysis {

using detail::OperandKind;
using detail::Program;

namespace {

NumberType type_of(Program const& program, int buffer) {
  using Kind = NumberType::Kind;
  OperandKind const type = program.buffers[buffer].type;
  Kind const kind = type == OperandKind::f32 || type == OperandKind::f64   ? Kind::real
                    : type == OperandKind::i32 || type == OperandKind::i64 ? Kind::signed_integer
                                                                           : Kind::unsigned_integer;
  return {kind, static_cast<std::size_t>(bytes_of(type)), false, type == OperandKind::boolean};
}

std::string key_of(Draft::TableColumn const& column) {
  if (column.name == events::plain_field) return column.group;
  return column.group.empty() || column.name.empty() ? column.group + column.name
                                                     : fmt::format("{}.{}", column.group, column.name);
}

/// Describes a skim as `ak.from_buffers` needs it.
std::string form_of(Draft::Table const& skim, Program const& program) {
  using Json = nlohmann::ordered_json;
  Json const no_fields{{"class", "RecordArray"}, {"contents", Json::object()}};
  Json form = no_fields;
  for (auto const& column : skim.columns) {
    if (column.name.empty()) {
      form["contents"][column.group] = {
          {"class", "ListOffsetArray"}, {"offsets", "i64"}, {"content", no_fields}, {"form_key", key_of(column)}};
      continue;
    }
    Json& owner = column.group.empty() ? form : form["contents"].emplace(column.group, Json(no_fields)).first.value();
    Json& record = owner.contains("content") ? owner["content"] : owner;
    Json& leaf = column.name == events::plain_field ? record : record["contents"][column.name];
    leaf = {
        {"class", "NumpyArray"}, {"primitive", type_of(program, column.buffer).name()}, {"form_key", key_of(column)}};
  }
  return form.dump(-1, ' ', false, Json::error_handler_t::replace);
}

void add_input(Draft::Input const& input, Program& program, std::vector<Request>& requests) {
  auto const& [collection, field] = input.key;
  Request::Place const place = [named = input.named, offset = input.offset] { return named.place(offset); };
  bool const is_new = collection.empty() || field.empty();
  if (is_new) {
    requests.push_back({collection, {}, input.is_optional, place});
    program.inputs.push_back({input.list});
  }
  if (field.empty()) return;
  auto const owner = is_new ? requests.end() - 1 : std::ranges::find(requests, collection, &Request::collection);
  owner->fields.push_back({.key = field, .type = type_of(program, input.buffer), .place = place});
  program.inputs[owner - requests.begin()].fields.push_back(input.buffer);
}

/// An analysis that uses no column must still read one, to learn how many events there are.
Request any_request(events::Contents const& contents) {
  Request::Place const place = [] { return "the analysis"; };
  if (!contents.collections.empty()) return {events::stem_of(contents.collections.front().name), {}, false, place};
  return {"", {{.key = events::scalar_key(contents.scalars.at(0)), .place = place}}, false, place};
}

}  // namespace

OperandKind operand_of(NumberType type) {
  if (type.kind == NumberType::Kind::real) return type.bytes == 4 ? OperandKind::f32 : OperandKind::f64;
  if (type.kind == NumberType::Kind::signed_integer) return type.bytes == 4 ? OperandKind::i32 : OperandKind::i64;
  return type.boolean ? OperandKind::boolean : type.bytes == 1 ? OperandKind::u8 : OperandKind::u64;
}

Compiled Draft::finish(Schema const& schema) && {
  Compiled compiled{.cuts = cuts, .is_weighted = is_weighted, .files = files};
  for (Input const& input : inputs) {
    add_input(input, program, compiled.requests);
    if (!input.is_optional) continue;
    if (auto const lacking = inputs_without(input.key, schema); !lacking.empty()) {
      compiled.notices.push_back(fmt::format("there are no {}s in {}, so those lists are empty", input.key.collection,
                                             events::list_names(lacking)));
    }
  }
  if (inputs.empty()) compiled.requests.push_back(any_request(schema.contents));
  for (Table const& table : tables) {
    compiled.tables.push_back({{table.name, table.rows}, {}, table.is_skim});
    if (table.is_skim) compiled.tables.back().attributes.emplace_back("form", form_of(table, program));
    for (TableColumn const& column : table.columns) {
      bool const has_sizes = column.name.empty();
      char const* const role = !table.is_skim ? "" : has_sizes ? "-offsets" : "-data";
      compiled.recipe.outputs.push_back(
          {fmt::format("/{}/{}{}", table.name, key_of(column), role), type_of(program, column.buffer), has_sizes});
      program.outputs.push_back(column.buffer);
    }
  }
  compiled.recipe.histograms = std::move(histograms);
  compiled.recipe.kernels = std::make_shared<Program const>(std::move(program));
  return compiled;
}

}  // namespace thresher::analysis
