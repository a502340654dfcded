// This part of the Compiler adds the cuts, histograms and tables, and so sets all other parts to work.

#include "compiler.hpp"

#include <fmt/format.h>

#include <cmath>

namespace thresher::analysis {

using Kind = Value::Kind;
using Storage = Program::Buffer::Kind;

Definition parse(std::string name, std::string text, ReadFile const& read) {
  auto const document = std::make_shared<Document const>(Document::parse(std::move(name), std::move(text)));
  Definition definition{[=](Schema const& schema) { return Compiler(*document, schema, read).run(); }};
  for (auto const& objects : document->objects)
    std::ranges::transform(objects.from, std::back_inserter(definition.hints), &Text::value);
  return definition;
}

Compiler::Compiler(Document const& document, Schema const& schema, ReadFile const& read)
    : document_(document),
      schema_(schema),
      read_(read),
      planner_(graph_, program_, [this] { return site_.text->place(site_.offset); }),
      whole_file_{"", document.file},
      site_{&whole_file_, 0, nullptr} {}

Value const* Compiler::recall(std::string const& key) const {
  auto const versions = remembered_.find(key);
  if (versions == remembered_.end()) return nullptr;
  auto const found =
      std::ranges::find_if(versions->second, [&](auto const& version) { return planner_.is_within(version.first); });
  return found == versions->second.end() ? nullptr : &found->second;
}

Value Compiler::remember(std::string const& key, std::function<Value()> const& make) {
  if (Value const* const known = recall(key)) return *known;
  Value value = make();
  // A context within this one must not see two versions of the same objects, as those would not line up.
  if (!remembered_[key].empty()) {
    for (auto& entry : remembered_)
      std::erase_if(entry.second, [&](auto const& version) { return version.first > planner_.context(); });
  }
  remembered_[key].emplace_back(planner_.context(), value);
  return value;
}

Compiled Compiler::run() {
  Scope const none;
  site_.scope = &none;
  try {
    index_names();
    for (auto const& histogram : document_.histograms) {
      compiled_.recipe.histograms.push_back(
          {histogram.name.value, {histogram.axes, histogram.weight || document_.weight}});
    }
    add_cuts();
    int const after_cuts = planner_.context();
    for (auto const& histogram : document_.histograms) {
      add_histogram(histogram);
      planner_.enter(after_cuts);
    }
    for (auto const& table : document_.tables) {
      add_table(table);
      planner_.enter(after_cuts);
    }
    planner_.flush();
    add_requests();
    Compiled result = compiled_;
    result.recipe.kernels = std::make_shared<Program const>(program_);
    result.text = document_.file->contents;
    result.files.emplace_back(document_.file->name);
    for (auto const& definition : definitions_) {
      if (!remembered_.contains(definition.first)) defined(definition.first);  // only for its mistakes
    }
    return result;
  } catch (std::length_error const& limit) {
    throw mistake(limit.what());
  }
}

void Compiler::add_cuts() {
  NodeId weight = -1;
  int flow = Program::none;
  if (document_.weight) {
    Value const value = defined("weight").value();
    site_.text = &document_.weight->text;
    weight = graph_.otherwise(number(single(value)), graph_.constant(NAN));
    auto const stages = std::ssize(document_.cuts) + 1;
    flow = planner_.add_buffer(Storage::histogram, OperandKind::none,
                               static_cast<int>(compiled_.recipe.histograms.size()));
    compiled_.recipe.histograms.push_back(
        {"/cutflow", {{jagged::Bins::equal(stages, 0, static_cast<double>(stages))}, true}});
    compiled_.is_weighted = true;
  }
  auto const add_weights = [&] {
    NodeId const stage = graph_.constant(static_cast<double>(compiled_.cuts.size()));
    if (weight >= 0) planner_.for_events(graph_.add({Node::Kind::call, Op::fill, {stage, stage, weight}, flow}));
  };
  add_weights();
  for (auto const& [name, expression] : document_.cuts) {
    planner_.enter(planner_.select(test(single(evaluate(expression)))));
    compiled_.cuts.push_back({name.value, planner_.rows()});
    add_weights();
  }
}

void Compiler::enter_where(NodeId test) {
  planner_.enter(remember(fmt::format("where {}", test), [&] {
                   return Value{.collections = {planner_.select(test)}};
                 }).collections.front());
}

void Compiler::add_histogram(Document::Histogram const& histogram) {
  NodeId const where = histogram.where ? test(masked(evaluate(*histogram.where))) : -1;
  bool const is_for_events = where >= 0 && variables_in({&where, 1}).empty();
  if (is_for_events) enter_where(where);
  Node fill{Node::Kind::call,
            Op::fill,
            {},
            planner_.add_buffer(Storage::histogram, OperandKind::none,
                                static_cast<int>(&histogram - document_.histograms.data()))};
  for (Expression const& expression : histogram.fill) fill.operands.push_back(number(masked(evaluate(expression))));
  fill.operands.resize(2, graph_.constant(0));
  NodeId weight = histogram.weight   ? number(masked(evaluate(*histogram.weight)))
                  : document_.weight ? defined("weight").value().node()
                                     : graph_.constant(1);
  if (histogram.weight && graph_.facts(weight).may_miss) {
    // The values come first, so this NaN stops the run only where there is an entry to weigh.
    weight = graph_.otherwise(weight, graph_.constant(NAN));
    program_.may_lack_weight.push_back(histogram.name.value);
  }
  fill.operands.push_back(weight);
  NodeId const statement = where < 0 || is_for_events ? graph_.add(fill) : graph_.guard(where, graph_.add(fill));
  site_ = {&histogram.fill.front().text, 0, site_.scope};
  std::vector<int> const variables = variables_in({&statement, 1});
  // Otherwise a weight or a test on other objects would fill each value several times.
  if (variables != variables_in(std::span(fill.operands).first(2)))
    throw mistake("its 'where' or 'weight' goes through a list that this does not; reduce that, as any(...) does");
  expect_lined_up(statement);
  planner_.for_combinations(variables, statement);
}

/// A column of the input keeps its type and its bits.
NodeId Compiler::output(std::string const& path, Value const& value, NodeId index, int list) {
  NodeId const id = value.kind == Kind::boolean ? graph_.settle(value.node()) : number(value);
  Node const& node = graph_[id];
  bool const may_miss = graph_.facts(id).may_miss;
  bool const is_copy = !may_miss && node.kind == Node::Kind::load && node.buffer != Program::none &&
                       node.source <= OperandKind::boolean && program_.buffers[node.buffer].kind == Storage::input;
  OperandKind const type = is_copy                                ? node.source
                           : may_miss || value.kind == Kind::real ? OperandKind::f64
                           : value.kind == Kind::integer          ? OperandKind::i64
                                                                  : OperandKind::boolean;
  int const buffer = program_.outputs.emplace_back(planner_.add_buffer(Storage::output, type, list));
  compiled_.recipe.outputs.push_back({path, type_of(type)});
  if (!is_copy) return graph_.store(buffer, type, may_miss ? graph_.otherwise(id, graph_.constant(NAN)) : id, index);
  NodeId const bits =
      graph_.add({Node::Kind::load, Op::load_bits, node.operands, node.buffer, OperandKind::none, bytes_of(type)});
  return graph_.add({Node::Kind::store, Op::store_bits, {bits, index}, buffer, OperandKind::none, bytes_of(type)});
}

void Compiler::add_table(Document::Table const& table) {
  Value const where = table.where ? single(evaluate(*table.where)) : Value{Kind::boolean, {graph_.constant(1)}};
  if (table.where || planner_.rows() == Program::none) enter_where(test(where));
  compiled_.tables.push_back({{table.name.value, planner_.rows()}, {}, table.is_skim});
  if (table.is_skim) {
    compiled_.tables.back().attributes.emplace_back("form", add_skim(table));
    return;
  }
  for (auto const& [name, expression] : table.columns) {
    std::string const path = fmt::format("/{}/{}", table.name.value, name.value);
    Value const value = single(evaluate(expression));
    planner_.for_events(output(path, value, planner_.row(), planner_.rows()));
  }
}

}  // namespace thresher::analysis
