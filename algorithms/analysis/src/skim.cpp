// This part of the Compiler turns the names that a skim keeps into columns.

#include "compiler.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace thresher::analysis {
namespace {

using Kind = Value::Kind;
using Json = nlohmann::ordered_json;

/// Returns the name of a field's buffer in Awkward's form.
std::string key_of(std::string const& group, std::string const& field) {
  return field == events::plain_field ? group : fmt::format("{}.{}", group, field);
}

std::string data_path(std::string const& group, std::string const& field) {
  return fmt::format("/skim/{}-data", key_of(group, field));
}

/// Describes a record or a plain number as `ak.from_buffers` needs it. Each of the fields has one of the outputs.
Json form_of(std::string const& group, std::vector<std::string> const& fields,
             std::span<Recipe::Output const> outputs) {
  bool const is_plain = fields == std::vector<std::string>{events::plain_field};
  Json form{{"class", "RecordArray"}, {"contents", Json::object()}};
  for (std::size_t f = 0; f < fields.size(); ++f) {
    Json& leaf = is_plain ? form : form["contents"][fields[f]];
    leaf = {{"class", "NumpyArray"}, {"primitive", outputs[f].type.name()}, {"form_key", key_of(group, fields[f])}};
  }
  return form;
}

}  // namespace

/// `owner` is a list of objects, or of numbers.
void Compiler::add_skim_list(std::string const& group, Value const& owner, std::vector<std::string> const& fields) {
  std::vector<int> const variables = variables_in(owner.nodes);
  auto const plain = std::ranges::find(collections_, variables.front(), &Collection::variable);
  if (variables.size() > 1 || plain == collections_.end())
    throw mistake("a skim cannot keep a list of combinations; give the candidates a 'best'");
  if (owner.kind == Kind::object && owner.node() != each_of(owner.collections.front()).node())
    throw mistake("a skim cannot keep matched objects; name their numbers under [values], or as fields");
  int collection =
      owner.kind == Kind::object ? owner.collections.front() : static_cast<int>(plain - collections_.begin());
  if (owner.is_number())
    collection = extend(collection, events::plain_field, {owner.kind, owner.nodes}, variables.front());
  NodeId const keep = owner.masks.empty() ? graph_.constant(1) : owner.masks.begin()->second;
  int const kept = derive(Collection::Kind::part, collection, planner_.filter(variables.front(), keep));
  int const list = collections_[kept].list;
  Value const size{Kind::integer, {graph_.load(program_.lists[list].offsets, OperandKind::size, graph_.event())}};
  planner_.for_events(output(fmt::format("/skim/{}-offsets", group), size, planner_.row(), planner_.rows()));
  compiled_.recipe.outputs.back().has_sizes = true;
  Value const each = each_of(kept);
  std::vector<NodeId> stores(fields.size());
  std::ranges::transform(fields, stores.begin(), [&](std::string const& name) {
    return output(data_path(group, name), attribute(each, name), each.node(), list);
  });
  planner_.for_objects(collections_[kept].variable, stores);
}

/// A number without fields becomes its own plain field.
void Compiler::add_skim_scalars(std::string const& group, Value const& owner, std::vector<std::string>& fields) {
  if (fields.empty() && !owner.is_number()) throw mistake("a skim keeps numbers of this one by one, as 'z.mass'");
  bool const is_plain = fields.empty();
  if (is_plain) fields = {events::plain_field};
  for (std::string const& field : fields) {
    Value const value = is_plain ? owner : attribute(owner, field);
    planner_.for_events(output(data_path(group, field), value, planner_.row(), planner_.rows()));
  }
}

Syntax Compiler::with_one_dot(Syntax syntax) {
  if (syntax.kind != Syntax::Kind::attribute) return syntax;
  Syntax owner = with_one_dot(syntax.operands.front());
  if (owner.kind == Syntax::Kind::attribute && evaluate(owner).kind == Kind::record) {
    owner.word += "_" + syntax.word;
    syntax = std::move(owner);
  } else {
    syntax.operands = {std::move(owner)};
  }
  // A list within an event's record has both of their names.
  Value const head = evaluate(syntax.operands.front());
  if (head.kind != Kind::record || !head.collections.empty() || variables_in(evaluate(syntax).nodes).empty())
    return syntax;
  return {Syntax::Kind::name, syntax.offset, fmt::format("{}_{}", head.word, syntax.word)};
}

std::string Compiler::add_skim(Document::Table const& skim) {
  struct Group {
    std::string name;
    Text const* text;
    Value owner;
    std::vector<std::string> fields{};
  };
  std::vector<Group> groups;
  for (auto const& kept : skim.columns) {
    Value whole = evaluate(kept.expression);
    Syntax const syntax = with_one_dot(kept.expression.syntax);
    // Objects that were made from plain numbers stand for those in an expression, but may have other fields too.
    auto const is_named = [&](Document::Objects const& each) { return each.name.value == syntax.word; };
    if (syntax.kind == Syntax::Kind::name && std::ranges::any_of(document_.objects, is_named)) whole = evaluate(syntax);
    Syntax const& head = syntax.kind == Syntax::Kind::attribute ? syntax.operands.front() : syntax;
    if (head.kind != Syntax::Kind::name)
      throw mistake("a skim keeps names, as 'run', 'muons' or 'muons.pt'; name this under [values], or as a field");
    // An event's own MET.pt may stand beside a collection MET, whose list has no room for it.
    if (&head != &syntax && whole.is_number() && variables_in(whole.nodes).empty()) {
      Text const* const text = site_.text;
      std::string const name = fmt::format("{}_{}", head.word, syntax.word);
      if (!variables_in(evaluate(head).nodes).empty()) {
        if (std::ranges::count(groups, name, &Group::name) == 0) groups.push_back({name, text, whole});
        continue;
      }
    }
    std::vector<std::string> fields;
    if (&head != &syntax) {
      fields = {syntax.word};
    } else if (whole.kind == Kind::object) {
      fields = collections_[whole.collections.front()].fields;
    } else if (!variables_in(whole.nodes).empty()) {
      fields = {events::plain_field};
    } else if (whole.kind == Kind::record) {
      fields = members_of(head.word);
    }
    auto const known = std::ranges::find(groups, head.word, &Group::name);
    auto& all =
        (known == groups.end() ? groups.emplace_back(Group{head.word, site_.text, evaluate(head)}) : *known).fields;
    std::ranges::copy_if(fields, std::back_inserter(all),
                         [&](std::string const& name) { return std::ranges::count(all, name) == 0; });
  }
  Json whole = form_of("", {}, {});
  for (auto& [name, text, owner, fields] : groups) {
    site_.text = text;
    bool const is_list = !variables_in(owner.nodes).empty();
    is_list ? add_skim_list(name, owner, fields) : add_skim_scalars(name, owner, fields);
    Json const form = form_of(name, fields, std::span(compiled_.recipe.outputs).last(fields.size()));
    whole["contents"][name] =
        is_list ? Json{{"class", "ListOffsetArray"}, {"offsets", "i64"}, {"content", form}, {"form_key", name}} : form;
  }
  return whole.dump(-1, ' ', false, Json::error_handler_t::replace);
}

}  // namespace thresher::analysis
