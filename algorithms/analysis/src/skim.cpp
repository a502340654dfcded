// This part of the Compiler turns the names that a skim keeps into columns.

#include "compiler.hpp"

#include <thresher/events/names.hpp>

namespace thresher::analysis {

using Kind = Value::Kind;

/// `owner` is a list of objects, or of numbers.
void Compiler::add_skim_list(std::string const& group, Value const& owner, std::vector<std::string> const& fields,
                             Draft::Table& table) {
  std::vector<int> const variables = variables_in(owner.nodes);
  auto const plain = std::ranges::find(collections_, variables.front(), &Collection::variable);
  if (variables.size() > 1 || plain == collections_.end())
    throw mistake("a skim cannot keep a list of combinations; give the candidates a 'best'");
  int collection =
      owner.kind == Kind::object ? owner.collections.front() : static_cast<int>(plain - collections_.begin());
  if (owner.is_number())
    collection = extend(collection, events::plain_field, {owner.kind, owner.nodes}, variables.front());
  NodeId const keep = owner.masks.empty() ? graph_.constant(1) : owner.masks.begin()->second;
  int const kept = derive(Collection::Kind::part, collection, planner_.filter(variables.front(), keep));
  int const list = collections_[kept].list;
  Value const size{Kind::integer, {graph_.load(draft_.program.lists[list].offsets, OperandKind::size, graph_.event())}};
  planner_.for_events(output(size, planner_.row(), table.rows, {group, "", 0}, table));
  Value const each = each_of(kept);
  std::vector<NodeId> stores(fields.size());
  std::ranges::transform(fields, stores.begin(), [&](std::string const& name) {
    return output(attribute(each, name), each.node(), list, {group, name, 0}, table);
  });
  planner_.for_objects(collections_[kept].variable, stores);
}

void Compiler::add_skim_scalars(std::string const& name, Value const& owner, std::vector<std::string> const& fields,
                                Draft::Table& table) {
  if (fields.empty() && !owner.is_number()) throw mistake("a skim keeps numbers of this one by one, as 'z.mass'");
  if (fields.empty()) planner_.for_events(output(owner, planner_.row(), table.rows, {"", name, 0}, table));
  for (std::string const& field : fields)
    planner_.for_events(output(attribute(owner, field), planner_.row(), table.rows, {name, field, 0}, table));
}

void Compiler::add_skim(Document::Table const& skim, Draft::Table& table) {
  struct Group {
    std::string name;
    Text const* text;
    Value owner;
    std::vector<std::string> fields{};
  };
  std::vector<Group> groups;
  for (auto const& kept : skim.columns) {
    Syntax const& syntax = kept.expression.syntax;
    Syntax const& head = syntax.kind == Syntax::Kind::attribute ? syntax.operands.front() : syntax;
    Value const whole = evaluate(kept.expression);
    if (head.kind != Syntax::Kind::name)
      throw mistake("a skim keeps names, as 'run', 'muons' or 'muons.pt'; name this under [values], or as a field");
    std::vector<std::string> fields;
    if (&head != &syntax) {
      fields = {syntax.word};
    } else if (whole.kind == Kind::object) {
      fields = collections_[whole.collections.front()].fields;
    } else if (!variables_in(whole.nodes).empty()) {
      fields = {events::plain_field};
    }
    for (std::string const& name : schema_.contents.scalars) {
      if (whole.kind == Kind::record && scalar_key(name).starts_with(scalar_key(head.word) + "_"))
        fields.push_back(name.substr(head.word.size() + 1));
    }
    auto const known = std::ranges::find(groups, head.word, &Group::name);
    auto& all =
        (known == groups.end() ? groups.emplace_back(Group{head.word, site_.text, evaluate(head)}) : *known).fields;
    std::ranges::copy_if(fields, std::back_inserter(all),
                         [&](std::string const& name) { return std::ranges::count(all, name) == 0; });
  }
  for (auto const& [name, text, owner, fields] : groups) {
    site_.text = text;
    variables_in(owner.nodes).empty() ? add_skim_scalars(name, owner, fields, table)
                                      : add_skim_list(name, owner, fields, table);
  }
}

}  // namespace thresher::analysis
