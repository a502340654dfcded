#include "correction_set.hpp"
#include "json_file.hpp"

#include <thresher/core/name_search.hpp>

#include <fmt/format.h>

#include <cmath>
#include <map>
#include <set>

namespace thresher::analysis {
namespace {

using nlohmann::json;

/// Returns the list under this key. One that is optional may be absent or null.
json::array_t const& list_at(json const& owner, char const* key, bool is_optional = false) {
  static json::array_t const none;
  if (is_optional && (!owner.contains(key) || owner.at(key).is_null())) return none;
  require(owner.at(key).is_array(), "'", key, "' must be a list");
  return owner.at(key).get_ref<json::array_t const&>();
}

std::string text_at(json const& owner, char const* key) { return owner.at(key).get<std::string>(); }

double real_of(json const& value) {
  if (value.is_number()) return value.get<double>();
  auto const word = value.get<std::string>();
  require(word == "inf" || word == "+inf" || word == "-inf" || word == "nan", "'", word, "' is not a number");
  return word == "nan" ? NAN : word == "-inf" ? -HUGE_VAL : HUGE_VAL;
}

json const& correction_named(json const& root, std::string const& name, bool may_be_compound) {
  std::vector<std::string> names;
  for (char const* const kind : {"corrections", "compound_corrections"}) {
    for (json const& each : list_at(root, kind, true)) {
      if (names.emplace_back(text_at(each, "name")) == name) return each;
    }
    if (!may_be_compound) break;
  }
  throw std::invalid_argument(fmt::format("there is no correction '{}'{}", name, nearest_of(name, names)));
}

void write_keys(std::vector<double> const& rising, int input, int slot, CorrectionWriter& writer) {
  writer.emit(Do::key, slot, input);
  writer.words.push_back(static_cast<double>(rising.size()));
  writer.words.insert(writer.words.end(), rising.begin(), rising.end());
}

/// Writes the nodes of a correction. Each leaves its value in a slot, and may use those above it.
class NodeWriter {
 public:
  /// Says where an input is: a number in a slot, or a string that is known already.
  struct Bound {
    std::string type;
    int slot;
    std::string text;
  };

  NodeWriter(std::map<std::string, Bound> inputs, CorrectionWriter& writer)
      : inputs_(std::move(inputs)), writer_(writer) {}

  void plain(json const& correction, int slot) {
    correction_ = &correction;
    node(&correction.at("data"), slot);
  }

  void compound(json const& correction, json const& root, int slot) {
    auto const operation = [&](char const* key) {
      std::map<std::string, Do> const known{{"+", Do::add}, {"*", Do::multiply}, {"/", Do::divide}, {"last", Do::copy}};
      std::string const word = text_at(correction, key);
      require(known.contains(word), "its ", key, " is '", word, "'");
      return known.at(word);
    };
    writer_.emit(Do::number, slot, 0);
    for (auto const& stack = list_at(correction, "stack"); json const& name : stack) {
      plain(correction_named(root, name.get<std::string>(), false), slot + 1);
      for (json const& input : list_at(correction, "inputs_update"))
        writer_.emit(operation("input_op"), slot_of(input), slot + 1);
      writer_.emit(&name == stack.data() ? Do::copy : operation("output_op"), slot, slot + 1);
    }
  }

  /// A string may be known below only some bins or categories. This throws for one that is known nowhere.
  void expect_known_texts() const {
    for (auto const& [name, keys] : keys_of_texts_) {
      std::string const& text = inputs_.at(name).text;
      require(keys.contains(text), name, " cannot be '", text, "', but only ",
              list_names(std::vector(keys.begin(), keys.end())));
    }
  }

 private:
  /// A null one stands for inputs that have no value.
  using Content = json const*;

  Bound& input(json const& name) {
    auto const found = inputs_.find(name.get<std::string>());
    require(found != inputs_.end(), "it uses '", name.get<std::string>(), "', which is not among its inputs");
    return found->second;
  }

  int slot_of(json const& name) {
    require(input(name).type != "string", "it takes the string '", name.get<std::string>(), "' for a number");
    return input(name).slot;
  }

  void node(Content content, int slot) {
    if (content == nullptr) return void(writer_.emit(Do::fail, slot));
    json const& own = *content;
    if (!own.is_object()) return void(writer_.emit(Do::number, slot, real_of(own)));
    std::string const type = text_at(own, "nodetype");
    if (type == "binning") return binning(own, {&own.at("input"), 1}, {&own.at("edges"), 1}, slot);
    if (type == "multibinning") return binning(own, list_at(own, "inputs"), list_at(own, "edges"), slot);
    if (type == "category") return category(own, slot);
    if (type == "formula") return formula(own, own, slot);
    if (type == "formularef") {
      auto const& generic = list_at(*correction_, "generic_formulas");
      auto const index = real_of(own.at("index"));
      require(index >= 0 && index < static_cast<double>(generic.size()), "it has no generic formula ", index);
      return formula(generic[static_cast<std::size_t>(index)], own, slot);
    }
    require(type == "transform", "its nodes of type '", type, "' cannot be evaluated",
            type == "hashprng" ? "; normal(...) gives random numbers" : "");
    int const usual = slot_of(own.at("input"));
    Bound& changed = input(own.at("input"));
    node(&own.at("rule"), slot);
    if (changed.type == "int") writer_.emit(Do::round, slot);
    changed.slot = slot;
    node(&own.at("content"), slot + 1);
    changed.slot = usual;
    writer_.emit(Do::copy, slot, slot + 1);
  }

  void formula(json const& own, json const& with_parameters, int slot) {
    require(text_at(own, "parser") == "TFormula", "only the parser TFormula is known");
    std::vector<int> variables;
    for (json const& name : list_at(own, "variables")) variables.push_back(slot_of(name));
    std::vector<double> parameters;
    std::ranges::transform(list_at(with_parameters, "parameters", true), std::back_inserter(parameters), real_of);
    write_formula(text_at(own, "expression"), variables, parameters, slot, writer_);
  }

  /// Evaluates the content whose number is in the slot. The jumps that are `leaving` go to the last one.
  void choose(std::vector<Content> const& contents, int slot, std::vector<std::size_t> const& leaving = {}) {
    auto const inner = std::span(contents).first(contents.size() - (leaving.empty() ? 0 : 1));
    bool const are_numbers = std::ranges::all_of(inner, [](Content one) { return one != nullptr && one->is_number(); });
    std::size_t const first =
        writer_.emit(are_numbers ? Do::take : Do::branch, slot, static_cast<double>(inner.size())) + 1;
    for (Content const one : inner) writer_.words.push_back(are_numbers ? one->get<double>() : 0);
    std::vector<std::size_t> ending;
    if (are_numbers && !leaving.empty()) ending.push_back(writer_.emit(Do::jump, slot));
    for (std::size_t i = 0; !are_numbers && i < inner.size(); ++i) {
      writer_.land(first + i);
      node(inner[i], slot);
      ending.push_back(writer_.emit(Do::jump, slot));
    }
    for (std::size_t const jump : leaving) writer_.land(jump);
    if (!leaving.empty()) node(contents.back(), slot);
    for (std::size_t const jump : ending) writer_.land(jump);
  }

  void binning(json const& own, std::span<json const> names, std::span<json const> axes, int slot) {
    using detail::correction::Flow;
    require(names.size() == axes.size() && !axes.empty(), "a multibinning needs edges for each of its inputs");
    json const& outside = own.at("flow");
    Flow const flow = outside == "clamp" ? Flow::clamp : outside == "wrap" ? Flow::wrap : Flow::leave;
    std::vector<std::size_t> leaving;
    double all_bins = 1;
    writer_.emit(Do::number, slot, 0);
    for (std::size_t a = 0; a < axes.size(); ++a) {
      bool const are_equal = axes[a].is_object();
      require(are_equal || axes[a].is_array(), "edges must be a list, or have n, low and high");
      std::vector<double> edges;
      if (are_equal) edges = {real_of(axes[a].at("low")), real_of(axes[a].at("high"))};
      if (!are_equal) std::ranges::transform(axes[a], std::back_inserter(edges), real_of);
      double const bins = are_equal ? real_of(axes[a].at("n")) : static_cast<double>(edges.size()) - 1;
      require(bins >= 1 && bins == std::floor(bins) &&
                  std::ranges::adjacent_find(edges, std::not_fn(std::less{})) == edges.end(),
              "a binning needs at least one bin, and edges that increase");
      all_bins *= bins;
      std::size_t const data = writer_.emit(Do::bin, slot, slot_of(names[a])) + 1;
      writer_.words.insert(writer_.words.end(), {bins, static_cast<double>(flow), 0, are_equal ? 1.0 : 0.0});
      writer_.words.insert(writer_.words.end(), edges.begin(), edges.end());
      if (flow == Flow::leave) leaving.push_back(data + 2);
    }
    std::vector<Content> contents;
    for (json const& content : list_at(own, "content")) contents.push_back(&content);
    require(static_cast<double>(contents.size()) == all_bins, "a binning has ", all_bins, " bins, but ",
            contents.size(), " values");
    if (flow == Flow::leave) contents.push_back(outside == "error" ? nullptr : &outside);
    choose(contents, slot, leaving);
  }

  void category(json const& own, int slot) {
    Content const other = own.contains("default") && !own.at("default").is_null() ? &own.at("default") : nullptr;
    if (Bound const& bound = input(own.at("input")); bound.type == "string") {
      std::string const name = text_at(own, "input");
      for (json const& item : list_at(own, "content")) {
        keys_of_texts_[name].insert(text_at(item, "key"));
        if (text_at(item, "key") == bound.text) return node(&item.at("value"), slot);
      }
      if (other != nullptr) keys_of_texts_[name].insert(bound.text);
      return node(other, slot);
    }
    std::map<double, Content> by_key;
    for (json const& item : list_at(own, "content")) by_key.emplace(item.at("key").get<double>(), &item.at("value"));
    std::vector<double> keys;
    std::vector<Content> contents;
    for (auto const& [key, content] : by_key) {
      keys.push_back(key);
      contents.push_back(content);
    }
    contents.push_back(other);
    write_keys(keys, slot_of(own.at("input")), slot, writer_);
    choose(contents, slot);
  }

  std::map<std::string, Bound> inputs_;
  std::map<std::string, std::set<std::string>> keys_of_texts_;
  CorrectionWriter& writer_;
  json const* correction_ = nullptr;
};

/// Says in which file and correction a fault lies.
template <class Work>
auto within_correction(std::string const& path, std::string const& name, Work const& work) {
  try {
    return work();
  } catch (json::exception const& fault) {
    throw InputError(path, fmt::format("'{}' is not as correctionlib's schema 2 has it: {}", name, cause_of(fault)));
  } catch (std::invalid_argument const& fault) {
    throw InputError(path, fmt::format("for '{}', {}", name, fault.what()));
  }
}

}  // namespace

CorrectionSet::CorrectionSet(std::filesystem::path const& path, ReadFile const& read) : path_(path) {
  try {
    root_ = std::make_shared<json const>(json::parse(read_json_text(path, read)));
  } catch (json::exception const& fault) {
    throw InputError(path, "is not JSON: " + cause_of(fault));
  }
  if (!root_->contains("schema_version") || root_->at("schema_version") != 2)
    throw InputError(path, "is no set of corrections with correctionlib's schema_version 2");
}

std::vector<CorrectionSet::Input> CorrectionSet::inputs_of(std::string const& name) const {
  return within_correction(path_, name, [&] {
    std::vector<Input> inputs;
    for (json const& input : list_at(correction_named(*root_, name, true), "inputs"))
      inputs.push_back({text_at(input, "name"), text_at(input, "type")});
    return inputs;
  });
}

CorrectionWriter CorrectionSet::compile(std::string const& name, std::vector<std::string> const& texts) const {
  std::map<std::string, NodeWriter::Bound> inputs;
  int slot = 0;
  for (std::size_t next = 0; auto const& [input, type] : inputs_of(name))
    inputs[input] =
        type == "string" ? NodeWriter::Bound{type, -1, texts.at(next++)} : NodeWriter::Bound{type, slot++, ""};
  return within_correction(path_, name, [&] {
    CorrectionWriter writer;
    NodeWriter nodes(inputs, writer);
    json const& correction = correction_named(*root_, name, true);
    correction.contains("stack") ? nodes.compound(correction, *root_, slot) : nodes.plain(correction, slot);
    nodes.expect_known_texts();
    writer.emit(Do::give, slot);
    return writer;
  });
}

CorrectionWriter compile_categories(std::vector<std::int64_t> const& categories) {
  std::vector<double> keys(categories.begin(), categories.end());
  std::ranges::sort(keys);
  CorrectionWriter writer;
  write_keys(keys, 0, 1, writer);
  writer.emit(Do::take, 1, static_cast<double>(keys.size() + 1));
  for (double const key : keys) {
    auto const place = std::ranges::find(categories, static_cast<std::int64_t>(key)) - categories.begin();
    writer.words.push_back(static_cast<double>(place));
  }
  writer.words.push_back(static_cast<double>(keys.size()));
  writer.emit(Do::give, 1);
  return writer;
}

}  // namespace thresher::analysis
