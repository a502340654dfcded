// Samples that are divided by a sum of generator weights, but not weighted with them, would be wrong by their mean. So
// this file checks that each weight grows with the generator weight's columns as the generator weight itself does.

#include "document.hpp"

#include <thresher/core/letter_case.hpp>

#include <fmt/format.h>

#include <cmath>

namespace thresher::analysis {
namespace {

/// Says how an expression changes when one column is multiplied by a number c: by |c|^power, and by the sign of c if it
/// is odd. What the syntax does not tell is left empty.
struct Growth {
  std::optional<double> power;
  std::optional<bool> is_odd;

  bool operator==(Growth const&) const = default;
  bool contradicts(Growth const& other) const {
    return (power && other.power && power != other.power) || (is_odd && other.is_odd && is_odd != other.is_odd);
  }

  Growth times(Growth const& other) const {
    return {power && other.power ? std::optional(*power + *other.power) : std::nullopt,
            is_odd && other.is_odd ? std::optional(is_odd != other.is_odd) : std::nullopt};
  }
  Growth raised(double exponent) const {
    bool const has_sign = is_odd && (!*is_odd || exponent == std::trunc(exponent));
    return {power ? std::optional(*power * exponent) : std::nullopt,
            has_sign ? std::optional(*is_odd && std::fmod(exponent, 2) != 0) : std::nullopt};
  }
  /// This is what a sum of both does, or a choice between them.
  Growth shared_with(Growth const& other) const {
    return {power == other.power ? power : std::nullopt, is_odd == other.is_odd ? is_odd : std::nullopt};
  }
};

constexpr Growth unchanged{0, false};

/// Finds the Growth of expressions with one column, in simulation.
class GrowthFinder {
 public:
  GrowthFinder(Document const& document, std::string column) : document_(document), column_(std::move(column)) {}

  /// From now on, that name has this growth.
  void define(std::string const& name, Growth growth) { known_[name] = growth; }

  Growth of(Syntax const& syntax, int depth = 0) {
    using Kind = Syntax::Kind;
    if (depth > 4 * Syntax::max_depth) return {};
    if (syntax.kind == Kind::name) return of_name(syntax.word, depth);
    auto const& operands = syntax.operands;
    if (syntax.kind == Kind::attribute && operands.front().kind == Kind::name)
      return of_column(operands.front().word + "_" + syntax.word);
    std::vector<Growth> parts;
    for (std::size_t i = 0; i < operands.size(); i += syntax.kind == Kind::comparisons ? 2 : 1)
      parts.push_back(of(operands[i], depth + 1));
    if (std::ranges::count(parts, unchanged) == std::ssize(parts)) return unchanged;
    std::string const& word = syntax.word;
    if (syntax.kind == Kind::comparisons) return {0, std::nullopt};
    if (syntax.kind == Kind::index || word == "fill_none") return parts.front();
    if (word == "*") return parts[0].times(parts[1]);
    if (word == "/") return parts[0].times(parts[1].raised(-1));
    if (word == "+" || word == "-") return parts.front().shared_with(parts.back());
    if (word == "**" && operands[1].kind <= Kind::integer) return parts[0].raised(operands[1].number);
    if (word == "sqrt") return parts[0].raised(0.5);
    if (word == "abs") return {parts[0].power, parts[0].is_odd ? std::optional(false) : std::nullopt};
    return word == "where" && parts.size() == 3 ? of_choice(operands, parts) : Growth{};
  }

 private:
  Growth of_column(std::string const& name) const { return lowercase(name) == column_ ? Growth{1, true} : unchanged; }

  Growth of_name(std::string const& name, int depth) {
    if (auto const found = known_.find(name); found != known_.end()) return found->second;
    auto const value = std::ranges::find(document_.values, name, [](Named const& each) { return each.name.value; });
    known_[name] = of_column(name);  // Within its own definition, a name is the column.
    if (value != document_.values.end()) define(name, of(value->expression.syntax, depth + 1));
    return known_[name];
  }

  static Growth of_choice(std::vector<Syntax> const& operands, std::vector<Growth> const& parts) {
    Syntax const& test = operands[0];
    auto const is_zero = [&](int i) { return operands[i].kind <= Syntax::Kind::integer && operands[i].number == 0; };
    bool const is_negated = test.kind == Syntax::Kind::operation && test.word == "not";
    if ((is_negated ? test.operands.front() : test).word == "is_data") return parts[is_negated ? 1 : 2];
    Growth const both = is_zero(1) ? parts[2] : is_zero(2) ? parts[1] : parts[1].shared_with(parts[2]);
    return parts[0] == unchanged ? both : Growth{both.power, std::nullopt};
  }

  Document const& document_;
  std::string column_;
  std::map<std::string, Growth> known_;
};

}  // namespace

void Document::check_weights() const {
  if (std::ranges::all_of(samples, &Sample::is_data)) return;
  auto const check = [&](Expression const& given, bool knows_usual) {
    std::set<std::string> const used = names_behind(given.syntax);
    std::set<std::string> const columns = names_behind(generator_weight.syntax);
    // As in weight * other / genWeight, another column may take the place of one of those.
    bool const may_replace = knows_usual && used.contains("weight") && std::ranges::any_of(used, [&](auto const& name) {
                               return name != "weight" && !columns.contains(name);
                             });
    for (std::string const& column : columns) {
      GrowthFinder finder(*this, column);
      Growth const summed = finder.of(generator_weight.syntax);
      if (knows_usual) finder.define("weight", summed);
      bool const is_used = used.contains(column) || (knows_usual && used.contains("weight"));
      Growth const found = finder.of(given.syntax);
      if (is_used && (!found.contradicts(summed) || (may_replace && found == unchanged))) continue;
      throw given.text.mistake(
          fmt::format("simulation is divided by the sum of {}, so this must have that factor too{}; {}",
                      generator_weight.text.value, is_used ? ", once and with its size and sign" : "",
                      knows_usual ? "write weight * ..." : "or else set generator_weight under [normalisation]"));
    }
  };
  if (weight) check(*weight, false);
  for (Histogram const& histogram : histograms) {
    if (histogram.weight) check(*histogram.weight, true);
  }
  for (Variation const& variation : variations) {
    for (Named const& replacement : variation.replacements) {
      if (replacement.name.value == "weight") check(replacement.expression, true);
    }
  }
}

}  // namespace thresher::analysis
