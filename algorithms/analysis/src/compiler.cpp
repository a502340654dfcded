// This part of the Compiler sets all other parts to work, and adds the tables.

#include "compiler.hpp"

#include <fmt/format.h>

#include <cmath>

namespace thresher::analysis {

using Kind = Value::Kind;
using Storage = Program::Buffer::Kind;

namespace {

/// Takes all lists to be equally long.
double workspace_share_of(Program const& program) {
  std::map<Storage, double> bytes;
  for (Program::Buffer const& buffer : program.buffers) bytes[buffer.kind] += bytes_of(buffer.type);
  return (bytes[Storage::scratch] + bytes[Storage::offsets]) / std::max(bytes[Storage::input], 1.0);
}

}  // namespace

Definition parse(std::string name, std::string text, ReadFile const& read, std::filesystem::path const& fileset) {
  auto const document = std::make_shared<Document>(Document::parse(std::move(name), std::move(text)));
  document->settle_samples(fileset.empty() ? std::vector<Sample>() : read_fileset(fileset, read));
  auto const shared = std::make_shared<Surroundings>(Surroundings{read});
  Definition definition{
      .compile = [=](Schema const& schema) { return Compiler(*document, schema, *shared, nullptr).run(false); },
      .text = document->file->contents,
      .uses_entry = document->names_in_use.contains("entry"),
      .samples = document->samples,
      .luminosity = document->luminosity.value_or(0)};
  // The types of stored columns depend on all inputs.
  definition.is_separable = !definition.uses_entry && document->tables.empty();
  for (auto const& objects : document->objects)
    std::ranges::transform(objects.from, std::back_inserter(definition.hints), &Text::value);
  Syntax const& summed = document->generator_weight.syntax;
  bool const sums_weights = summed.kind == Syntax::Kind::name &&
                            document->names_behind(summed) == std::set<std::string>{"genweight"} &&
                            lowercase(summed.word) == "genweight";
  bool const counts = summed.kind <= Syntax::Kind::integer && summed.number == 1;
  // Some versions of NanoAOD end these names with an underscore.
  if (document->uses_runs_tree && sums_weights) definition.runs_keys = {"geneventsumw", "geneventsumw_"};
  if (document->uses_runs_tree && counts) definition.runs_keys = {"geneventcount", "geneventcount_"};
  bool const is_respelt = document->uses_runs_tree && sums_weights && summed.word != "genWeight";
  definition.compile_sample = [=](Schema const& schema, Sample const& sample, bool sums_events) {
    if (is_respelt && events::is_exact(scalar_key(schema.contents, document->generator_weight.syntax.word)))
      throw document->generator_weight.text.mistake(
          "a Runs tree has the sum of genWeight, which is another column here; set runs_tree = false");
    return Compiler(*document, schema, *shared, &sample).run(sums_events);
  };
  return definition;
}

Compiler::Compiler(Document const& document, Schema const& schema, Surroundings& shared, Sample const* sample)
    : document_(document),
      schema_(schema),
      shared_(shared),
      sample_(sample),
      planner_(graph_, program_, [this] { return site_.text->place(site_.offset); }),
      whole_file_{"", document.file},
      site_{&whole_file_, 0, nullptr} {}

Compiled Compiler::run(bool sums_weights) {
  Scope const none;
  site_.scope = &none;
  try {
    index_names();
    index_variations();
    if (sums_weights) add_generator_weights();
    start_cut_flow();
    add_region(nullptr);
    for (auto const& region : document_.regions) add_region(&region);
    for (auto const& table : document_.tables) {
      enter_region(nullptr);
      add_table(table);
    }
    planner_.flush();
    add_requests();
    for (Varied const& variation : variations_) {
      if (!variation.has_effect)
        compiled_.notices.push_back(fmt::format("the variation {} changes no histogram", variation.name));
    }
    Compiled result = compiled_;
    result.recipe.kernels = std::make_shared<Program const>(program_);
    result.recipe.workspace_share = workspace_share_of(program_);
    result.files.emplace_back(document_.file->name);
    check_unused_definitions();
    return result;
  } catch (std::length_error const& limit) {
    throw mistake(limit.what());
  }
}

/// Compiles them only for their mistakes. What one sample does not use may be meant for the columns of another.
void Compiler::check_unused_definitions() {
  if (sample_ != nullptr && sample_->is_data) return;
  enter_region(nullptr);
  for (auto const& definition : definitions_) {
    std::string const& name = definition.first;
    if (!remembered_.contains(name) && (sample_ == nullptr || !document_.names_in_use.contains(name))) defined(name);
  }
  for (Varied const& variation : variations_) {
    if (variation.has_effect) continue;
    for (auto const& replacement : variation.replacements) {
      if (definitions_.contains(replacement.first)) evaluate(*replacement.second);
    }
  }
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
