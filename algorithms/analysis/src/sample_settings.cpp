// This file reads the sections on samples, their normalisation and variations, and checks that those fit together.

#include "item.hpp"

#include <fmt/format.h>

#include <cmath>

namespace thresher::analysis {
namespace {

double positive(Item const& item) {
  if (!item.node().is_number() || !(item.number() > 0) || std::isinf(item.number()))
    throw item.mistake("a number above 0");
  return item.number();
}

std::string label_of(Text const& text) {
  if (!text.value.empty() && as_label(text.value) == text.value) return text.value;
  throw text.mistake("this name has only letters, digits and _ + - ., and starts with no dot");
}

Sample sample_of(Item const& table) {
  Sample sample{.name = label_of(table.key()), .place = table.key().place()};
  for (Item const& item :
       table.entries({"files", "tree", "data", "cross_section", "sum_of_weights", "process", "variation"})) {
    std::string const& key = item.key().value;
    if (key == "files") {
      for (Text const& file : item.texts()) sample.files.push_back({file.value});
    }
    if (key == "tree") sample.tree = item.text().value;
    if (key == "data") sample.is_data = item.flag();
    if (key == "cross_section") sample.cross_section = positive(item);
    if (key == "sum_of_weights") sample.sum_of_weights = positive(item);
    if (key == "process") sample.process = label_of(item.text());
    if (key == "variation") sample.variation = label_of(item.text());
  }
  sample.folder = std::filesystem::path(table.key().file->name).parent_path();
  return sample;
}

void put_number_for_i(Syntax& syntax, std::int64_t number) {
  if (syntax.kind == Syntax::Kind::name && syntax.word == "i")
    syntax = {.kind = Syntax::Kind::integer, .offset = syntax.offset, .number = static_cast<double>(number)};
  for (Syntax& operand : syntax.operands) put_number_for_i(operand, number);
}

/// Without quotes, TOML takes `Jet.pt = ...` for a table within a table.
void add_replacements(Item const& item, Text name, std::vector<Named>& all) {
  if (!item.node().is_table()) return all.push_back({std::move(name), item.expression()});
  for (Item const& inner : item.entries()) {
    Text longer = name;
    longer.value += "." + inner.key().value;
    add_replacements(inner, longer, all);
  }
}

std::vector<std::int64_t> numbers_of_each(Item const& item) {
  std::vector<std::int64_t> numbers;
  std::ranges::transform(item.elements(), std::back_inserter(numbers), &Item::integer);
  if (item.node().is_array()) return numbers;
  if (numbers.front() < 1 || numbers.front() > Document::max_variations)
    throw item.mistake("a count from 1 to 1024, or a list of numbers");
  numbers.resize(numbers.front());
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

void add_variation(Document::Variation variation, Document& document) {
  Text const& name = variation.name;
  auto const is_same = [&](auto const& other) { return other.name.value == name.value; };
  if (label_of(name) == "nominal" || std::ranges::any_of(document.variations, is_same))
    throw name.mistake(fmt::format("the name '{}' is taken", name.value));
  if (document.variations.size() == Document::max_variations)
    throw name.mistake("with this, the analysis passes the limit of 1024 variations");
  document.variations.push_back(std::move(variation));
}

/// Lets the fileset list the samples. The analysis may add settings to them.
std::vector<Sample> with_settings(std::vector<Sample> listed, std::vector<Sample> const& settings) {
  std::vector<std::string> names(listed.size());
  std::ranges::transform(listed, names.begin(), &Sample::name);
  for (Sample const& own : settings) {
    auto const sample = std::ranges::find(listed, own.name, &Sample::name);
    if (sample == listed.end() && own.files.empty())
      throw InputError(own.place, fmt::format("the fileset has no '{}'{}", own.name, nearest_of(own.name, names)));
    if (sample == listed.end()) continue;
    if (own.is_data || own.cross_section) {
      sample->is_data = own.is_data;
      sample->cross_section = own.cross_section;
    }
    sample->sum_of_weights = own.sum_of_weights;
    sample->tree = own.tree;
    if (!own.process.empty()) sample->process = own.process;
    if (!own.variation.empty()) sample->variation = own.variation;
  }
  return listed;
}

void check_sample(Sample const& sample, Document const& document) {
  auto const expect = [&](bool holds, std::string const& otherwise) {
    if (!holds) throw InputError(sample.place, fmt::format("the sample '{}' {}", sample.name, otherwise));
  };
  expect(!sample.files.empty(), "needs 'files'");
  expect(sample.is_data || sample.cross_section, "needs a 'cross_section', or data = true, under [samples]");
  expect(!sample.is_data || (!sample.cross_section && !sample.sum_of_weights && sample.variation.empty()),
         "is data, which is neither scaled nor a variation");
  expect(sample.is_data || document.luminosity, "is simulated, so [normalisation] needs the setting 'luminosity'");
  for (Sample const& other : document.samples) {
    expect(other.process != sample.process || other.is_data == sample.is_data,
           fmt::format("shares its process with '{}', but only one of them is data", other.name));
    for (Document::Variation const& variation : document.variations) {
      if (other.process != sample.process || variation.name.value != sample.variation) continue;
      expect(!variation.applies_to(other),
             fmt::format("is the variation '{}', but so is an entry of [variations]", sample.variation));
    }
  }
}

/// A variation would do nothing for data, or for a sample that is a variation itself.
void check_varied(Text const& name, std::vector<Sample> const& samples) {
  for (Sample const& sample : samples) {
    if (sample.is_data && (name.value == sample.name || name.value == sample.process))
      throw name.mistake("this is data, which is not varied");
    if (!sample.variation.empty() && name.value == sample.name && name.value != sample.process)
      throw name.mistake("this sample is a variation itself, and is not varied further");
  }
}

}  // namespace

void read_samples(Item const& section, Document& document) {
  std::ranges::transform(section.entries(), std::back_inserter(document.samples), sample_of);
}

void read_normalisation(Item const& section, Document& document) {
  document.generator_weight.text.line = section.key().line;
  for (Item const& item : section.entries({"luminosity", "generator_weight", "runs_tree"})) {
    std::string const& key = item.key().value;
    if (key == "luminosity") document.luminosity = positive(item);
    if (key == "generator_weight") document.generator_weight = item.expression();
    if (key == "runs_tree") document.uses_runs_tree = item.flag();
  }
  section.need(document.luminosity.has_value(), "luminosity");
}

void read_variations(Item const& section, Document& document) {
  for (Item const& table : section.entries()) {
    Document::Variation variation{table.key()};
    std::vector<std::int64_t> each;
    for (Item const& item : table.entries()) {
      std::string const& key = item.key().value;
      if (key == "samples") variation.samples = item.texts();
      if (key == "each") each = numbers_of_each(item);
      if (key != "samples" && key != "each") add_replacements(item, item.key(), variation.replacements);
    }
    if (variation.replacements.empty()) throw table.key().mistake("this varies nothing");
    if (each.empty()) add_variation(variation, document);
    for (std::int64_t const number : each) {
      Document::Variation one = variation;
      std::string& name = one.name.value;
      if (name.find("{i}") == std::string::npos) name += "_{i}";
      name.replace(name.find("{i}"), 3, std::to_string(number));
      for (Named& replacement : one.replacements) put_number_for_i(replacement.expression.syntax, number);
      add_variation(std::move(one), document);
    }
  }
}

bool Document::Variation::applies_to(Sample const& sample) const {
  auto const is_meant = [&](Text const& word) { return word.value == sample.name || word.value == sample.process; };
  return !sample.is_data && sample.variation.empty() && (samples.empty() || std::ranges::any_of(samples, is_meant));
}

void Document::settle_samples(std::vector<Sample> fileset) {
  std::vector<std::string> known;
  for (auto const* const list : {&samples, &fileset}) {
    for (Sample const& sample : *list) known.insert(known.end(), {sample.name, sample.process});
  }
  std::erase(known, "");
  for (Variation const& variation : variations) {
    for (Text const& name : variation.samples) {
      if (std::ranges::count(known, name.value) > 0) continue;
      throw name.mistake(
          fmt::format("there is no sample or process '{}'{}", name.value, nearest_of(name.value, known)));
    }
  }
  if (!fileset.empty()) samples = with_settings(std::move(fileset), samples);
  if (samples.empty() && luminosity)
    throw InputError(file->name, "has a [normalisation], but no samples; list them under [samples], or give a fileset");
  for (Sample& sample : samples) {
    if (sample.process.empty()) sample.process = sample.name;
    if (sample.variation == "nominal") sample.variation.clear();
    for (Sample::File& file : sample.files) file.tree = sample.tree.empty() ? file.tree : sample.tree;
  }
  for (Sample const& sample : samples) check_sample(sample, *this);
  for (Variation const& variation : variations) {
    for (Text const& name : variation.samples) check_varied(name, samples);
  }
  check_weights();
}

}  // namespace thresher::analysis
