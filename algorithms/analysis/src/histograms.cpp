// This part of the Compiler adds the cuts of each region, and fills the histograms there under each variation.

#include "compiler.hpp"

#include <thresher/jagged/tally.hpp>

#include <fmt/format.h>

#include <cmath>
#include <utility>

namespace thresher::analysis {

int Compiler::add_bins(Recipe::Histogram histogram) {
  auto const first = static_cast<int>(program_.buffers.size());
  for (int layer = 0; layer < histogram.layers(); ++layer)
    planner_.add_buffer(Program::Buffer::Kind::histogram, OperandKind::none, layers_++);
  cells_ += histogram.layers() * jagged::Tally::cells_of(histogram.options, histogram.has_flows());
  if (cells_ > jagged::Tally::max_layered_cells)
    throw mistake("with their regions, variations and flows, the histograms pass the limit of 2^25 bins in all");
  compiled_.recipe.histograms.push_back(std::move(histogram));
  return first;
}

NodeId Compiler::entry(int layer, NodeId weight) {
  if (graph_.facts(weight).may_miss) weight = graph_.otherwise(weight, graph_.constant(NAN));
  return graph_.add({Node::Kind::unary, Op::fill, {weight}, layer});
}

NodeId Compiler::fill(std::vector<NodeId> values, std::span<NodeId const> entries) {
  auto const axes = static_cast<int>(values.size());
  values.insert(values.end(), entries.begin(), entries.end());
  return graph_.add({Node::Kind::call, Op::locate, values, graph_[entries.front()].buffer, OperandKind::none, axes});
}

void Compiler::add_to_bin(int layer, std::size_t bin, NodeId weight) {
  planner_.for_events(fill({graph_.constant(static_cast<double>(bin))}, std::array{entry(layer, weight)}));
}

NodeId Compiler::event_weight() {
  auto const weight = has_weight_ ? defined("weight") : std::nullopt;
  if (!weight) return graph_.constant(1);
  Expression const* const replaced = read_or_replace("weight");
  Expression const* const usual = weight_expression();
  if (replaced != nullptr || usual != nullptr)
    site_ = {&(replaced != nullptr ? replaced : usual)->text, 0, site_.scope};
  return number(single(*weight));
}

void Compiler::add_generator_weights() {
  NodeId const weight = number(single(evaluate(document_.generator_weight)));
  add_to_bin(add_bins({Compiled::generator_weights, {{jagged::Bins::equal(1, 0, 1)}, true}}), 0, weight);
}

void Compiler::start_cut_flow() {
  // Where every weight is known to be 1, the counts of events tell as much. With defaults that would depend on the
  // files, and parts could not be merged.
  compiled_.is_weighted = sample_ == nullptr ? document_.weight.has_value()
                                             : event_weight() != graph_.constant(1) || !document_.defaults.empty();
  if (!compiled_.is_weighted) return;
  auto stages = std::ssize(document_.cuts) + 1;
  for (Document::Region const& region : document_.regions) stages += std::ssize(region.cuts);
  flow_ = add_bins({Compiled::cut_flow, {{jagged::Bins::equal(stages, 0, static_cast<double>(stages))}, true}});
  add_to_bin(flow_, 0, event_weight());
}

void Compiler::enter_where(NodeId test) {
  auto const select = [&] { return Value{.collections = {planner_.select(test)}}; };
  planner_.enter(remember(fmt::format("where {} {}", planner_.context(), test), select).collections.front());
}

Value Compiler::shared_value(Expression const& expression) {
  Value value = remember(fmt::format("expression {}", fmt::ptr(&expression)), [&] { return evaluate(expression); });
  site_ = {&expression.text, 0, site_.scope};
  return value;
}

void Compiler::enter_region(Document::Region const* region) {
  auto const key = std::pair(varied_, region);
  if (region_contexts_.contains(key)) return planner_.enter(region_contexts_.at(key));
  region == nullptr ? planner_.enter(0) : enter_region(nullptr);
  for (auto const& [name, expression] : region == nullptr ? document_.cuts : region->cuts) {
    enter_where(test(single(shared_value(expression))));
    if (varied_ != nullptr) continue;
    compiled_.cuts.push_back({{name.value, planner_.rows()}, region == nullptr ? "" : region->name.value});
    if (compiled_.is_weighted) add_to_bin(flow_, compiled_.cuts.size(), event_weight());
  }
  region_contexts_[key] = planner_.context();
}

std::optional<Compiler::Filling> Compiler::filling_of(Document::Histogram const& histogram, int layer) {
  Filling filling{.where = histogram.where ? test(masked(shared_value(*histogram.where))) : -1};
  // This lets a histogram of generator columns leave data out.
  if (sample_ != nullptr && filling.where == graph_.constant(0)) return std::nullopt;
  if (filling.where >= 0 && variables_in({&filling.where, 1}).empty()) enter_where(std::exchange(filling.where, -1));
  filling.context = planner_.context();
  for (std::size_t a = 0; a < histogram.fill.size(); ++a) {
    NodeId const value = number(masked(shared_value(histogram.fill[a])));
    auto const& categories = histogram.labels[a].categories;
    filling.values.push_back(categories.empty() ? value : category_of(value, categories));
  }
  NodeId const weight = histogram.weight ? number(masked(shared_value(*histogram.weight))) : event_weight();
  if (graph_.facts(weight).may_miss && (histogram.weight || varied_ != nullptr)) {
    auto& suspects = program_.may_lack_weight;
    std::string const name = histogram.name.value + (varied_ == nullptr ? "" : " (" + varied_->name + ")");
    if (std::ranges::count(suspects, name) == 0) suspects.push_back(name);
  }
  filling.weight = weight;
  filling.entries = {entry(layer, weight)};
  site_ = {&histogram.fill.front().text, 0, site_.scope};
  NodeId const statement = statement_of(filling);
  // Otherwise a weight or a test on other objects would fill each value several times.
  if (variables_in({&statement, 1}) != variables_in(filling.values))
    throw mistake("its 'where' or 'weight' goes through a list that this does not; reduce that, as any(...) does");
  expect_lined_up(statement);
  filling.size = graph_.facts(statement).size;
  return filling;
}

/// The values come first, so a weight that is missing stops the run only where there is an entry to weigh.
NodeId Compiler::statement_of(Filling const& filling) {
  NodeId const statement = fill(filling.values, filling.entries);
  return filling.where < 0 ? statement : graph_.guard(filling.where, statement);
}

void Compiler::add_histogram(Document::Histogram const& histogram, Document::Region const* region) {
  Recipe::Histogram bins{(region == nullptr ? "" : region->name.value + "/") + histogram.name.value,
                         {histogram.axes, histogram.weight || has_weight_}};
  for (Varied const& variation : variations_) bins.variations.push_back(variation.name);
  compiled_.axes[bins.name] = histogram.labels;
  site_ = {&histogram.name, 0, site_.scope};
  int const first_layer = add_bins(std::move(bins));
  // Variations that differ only in their weights find an entry's bin once, in one statement.
  std::vector<Filling> fillings;
  for (int layer = 0; layer <= std::ssize(variations_); ++layer) {
    varied_ = layer == 0 ? nullptr : &variations_[layer - 1];
    enter_region(region);
    auto const own = filling_of(histogram, first_layer + layer);
    if (!own) continue;
    auto const is_alike = [&](Filling const& other) {
      return other.context == own->context && other.where == own->where && other.values == own->values;
    };
    if (layer > 0 && (fillings.empty() || !is_alike(fillings.front()) || fillings.front().weight != own->weight))
      variations_[layer - 1].has_effect = true;
    int const more = graph_.facts(own->entries.front()).size;
    auto const shared = std::ranges::find_if(
        fillings, [&](Filling const& other) { return is_alike(other) && other.size + more <= Graph::max_size; });
    if (shared == fillings.end()) {
      fillings.push_back(*own);
      continue;
    }
    shared->entries.push_back(own->entries.front());
    shared->size += more;
  }
  varied_ = nullptr;
  for (Filling const& filling : fillings) {
    planner_.enter(filling.context);
    planner_.for_combinations(variables_in(filling.values), statement_of(filling));
  }
}

void Compiler::add_region(Document::Region const* region) {
  enter_region(region);
  for (Document::Histogram const& histogram : document_.histograms) {
    auto const& named = histogram.regions;
    if (named.empty() || (region != nullptr && std::ranges::count(named, region->name.value, &Text::value) > 0))
      add_histogram(histogram, region);
  }
}

}  // namespace thresher::analysis
