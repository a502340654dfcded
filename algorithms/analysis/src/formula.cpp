// This file reads the part of ROOT's TFormula that correctionlib knows. As there, a sign binds tighter than ^.

#include "correction_writer.hpp"

#include <fmt/format.h>

#include <charconv>
#include <map>

namespace thresher::analysis {
namespace {

/// Writes each part of a formula as it reads it.
class FormulaReader {
 public:
  FormulaReader(std::string_view formula, std::span<int const> variables, std::span<double const> parameters,
                CorrectionWriter& writer)
      : whole_(formula), rest_(formula), variables_(variables), parameters_(parameters), writer_(writer) {}

  void read(int slot) {
    expression(0, slot);
    if (!rest_.empty()) throw mistake("an operator");
  }

 private:
  struct Operator {
    std::string_view word;
    int precedence;
    Do op;
  };

  std::invalid_argument mistake(std::string_view needed) const {
    return std::invalid_argument(fmt::format("the formula '{:.100}' needs {} at character {}", whole_, needed,
                                             whole_.size() - rest_.size() + 1));
  }

  void skip_spaces() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t"), rest_.size())); }

  bool take(std::string_view word) {
    skip_spaces();
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  void expect(std::string_view word) {
    if (!take(word)) throw mistake(fmt::format("'{}'", word));
  }

  template <class Number>
  Number number() {
    skip_spaces();
    Number value{};
    auto const parsed = std::from_chars(rest_.data(), rest_.data() + rest_.size(), value);
    if (parsed.ec != std::errc{}) throw mistake("a number");
    rest_.remove_prefix(parsed.ptr - rest_.data());
    return value;
  }

  /// Reads the rest of "[N]".
  std::size_t index() {
    auto const place = number<std::size_t>();
    expect("]");
    return place;
  }

  void expression(int least, int slot) {
    static constexpr Operator operators[]{{"||", 0, Do::either},  {"&&", 1, Do::both},    {"==", 2, Do::equal},
                                          {"!=", 2, Do::unequal}, {"<=", 3, Do::at_most}, {">=", 3, Do::at_least},
                                          {"<", 3, Do::less},     {">", 3, Do::greater},  {"+", 4, Do::add},
                                          {"-", 4, Do::subtract}, {"*", 5, Do::multiply}, {"/", 5, Do::divide},
                                          {"^", 6, Do::pow}};
    if (++depth_ > 200) throw mistake("fewer than 200 levels");
    bool const is_negative = take("-");
    atom(slot);
    if (is_negative) writer_.emit(Do::negate, slot);
    for (;;) {
      skip_spaces();
      auto const* const next =
          std::ranges::find_if(operators, [&](Operator const& each) { return rest_.starts_with(each.word); });
      if (next == std::end(operators) || next->precedence < least) break;
      expect(next->word);
      expression(next->op == Do::pow ? next->precedence : next->precedence + 1, slot + 1);
      writer_.emit(next->op, slot, slot + 1);
    }
    --depth_;
  }

  void atom(int slot) {
    if (take("(")) {
      expression(0, slot);
      return expect(")");
    }
    if (take("[")) {
      std::size_t const parameter = index();
      if (parameter >= parameters_.size()) throw mistake("a parameter that is not given");
      return void(writer_.emit(Do::number, slot, parameters_[parameter]));
    }
    if (rest_.find_first_of("0123456789.") == 0) return void(writer_.emit(Do::number, slot, number<double>()));
    std::string_view const name = rest_.substr(0, rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789"));
    std::size_t variable = name.size() == 1 ? std::string_view("xyzt").find(name) : std::string_view::npos;
    if (variable == std::string_view::npos) return call(name, slot);
    expect(name);
    if (variable == 0 && take("[")) variable = index();
    if (variable >= variables_.size()) throw mistake("a variable that is not given");
    writer_.emit(Do::copy, slot, variables_[variable]);
  }

  void call(std::string_view name, int slot) {
    static std::map<std::string_view, Do> const known{
        {"pow", Do::pow},     {"atan2", Do::atan2}, {"max", Do::max},   {"min", Do::min},   {"abs", Do::abs},
        {"sqrt", Do::sqrt},   {"exp", Do::exp},     {"log", Do::log},   {"erf", Do::erf},   {"log10", Do::log10},
        {"sin", Do::sin},     {"cos", Do::cos},     {"tan", Do::tan},   {"asin", Do::asin}, {"acos", Do::acos},
        {"atan", Do::atan},   {"sinh", Do::sinh},   {"cosh", Do::cosh}, {"tanh", Do::tanh}, {"asinh", Do::asinh},
        {"acosh", Do::acosh}, {"atanh", Do::atanh}};
    auto const function = known.find(name);
    if (function == known.end()) throw mistake("a value or a known function");
    expect(name);
    expect("(");
    expression(0, slot);
    if (function->second < Do::negate) {
      expect(",");
      expression(0, slot + 1);
    }
    expect(")");
    writer_.emit(function->second, slot, slot + 1);
  }

  std::string_view whole_;
  std::string_view rest_;
  std::span<int const> variables_;
  std::span<double const> parameters_;
  CorrectionWriter& writer_;
  int depth_ = 0;
};

}  // namespace

void write_formula(std::string const& formula, std::span<int const> variables, std::span<double const> parameters,
                   int slot, CorrectionWriter& writer) {
  FormulaReader(formula, variables, parameters, writer).read(slot);
}

}  // namespace thresher::analysis
