#include "exports/text.hpp"
#include "exports/text_reader.hpp"

#include <stdexcept>

namespace thresher::profile {
namespace {

/// Removes the last word of `text`, and returns it.
std::string_view take_last_word(std::string_view& text) {
  auto const start = text.find_last_of(blanks) + 1;
  std::string_view const word = text.substr(start);
  text = trimmed(text.substr(0, start));
  return word;
}

/// Removes the value that ends a row, and returns it. Single spaces may part its groups of digits.
std::string_view take_value(std::string_view& row) {
  std::string_view const whole = row;
  std::string_view value = take_last_word(row);
  while (!row.empty() && is_digit(row.back()) && row.size() + 1 + value.size() == whole.size()) {
    std::string_view rest = row;
    std::string_view const longer = whole.substr(whole.size() - value.size() - 1 - take_last_word(rest).size());
    // A group may start with 0, which a number may not.
    if (!is_digit(longer.front())) break;
    if (!Numeral::parse(std::string(1, '1').append(longer.substr(1))).is_number()) break;
    value = longer;
    row = rest;
  }
  return value;
}

/// Takes the symbol from "SYMBOL (grid)x(block)", or "SYMBOL, date" in older releases.
std::string_view symbol_in(std::string_view heading) {
  auto const cross = heading.rfind(")x(");
  return trimmed(heading.substr(0, cross == npos ? heading.rfind(", 20") : heading.rfind('(', cross)));
}

}  // namespace

void TextReader::take(std::string_view line) {
  line = trimmed(line);
  if (take_advice(line) || take_heading(line)) return;
  if (form_ == Form::page) take_page_line(line);
  if (form_ == Form::log || form_ == Form::between_logs) take_log_line(line);
}

bool TextReader::take_heading(std::string_view line) {
  auto const context = line.rfind(", Context ");
  auto const colon = line.find(':');
  std::string const key = colon < 16 ? lowercase(trimmed(line.substr(0, colon))) : "";
  if (key == "kernel" || key == "kernel name") {
    launches_.begin(trimmed(line.substr(colon + 1)), true);
    form_ = Form::log;
  } else if (context != npos && contains(line.substr(context), ", Stream ")) {
    launches_.begin(symbol_in(line.substr(0, context)));
    form_ = Form::page;
  } else if (contains(line, ", Invocations ") && contains(line, ")x(")) {
    throw std::invalid_argument("this is a summary; export the launches, without --print-summary");
  } else {
    return false;
  }
  return true;
}

bool TextReader::take_advice(std::string_view line) {
  bool const starts = line.starts_with("OPT ") || line.starts_with("INF ") || line.starts_with("WRN ");
  if (starts || line.empty() || line.starts_with("---") || line.starts_with("Section:") ||
      contains(line, ", Context ")) {
    launches_.advice(advice_);
    advice_.clear();
  }
  if (form_ != Form::page || (!starts && advice_.empty())) return false;
  advice_.append(line).append(" ");
  return true;
}

void TextReader::take_page_line(std::string_view line) {
  if (line.size() > 3 && line.front() == '<' && is_digit(line[1]) && line.back() == '>' && contains(line, ",")) {
    line.remove_suffix(1);
    return launches_.range(line.substr(line.find(',') + 1));
  }
  if (line.ends_with("(!) n/a")) return;
  std::string_view const value = take_value(line);
  // A row whose value is empty ends with its unit or its name.
  if (value.empty() || !is_digit(value.front())) return;
  std::string_view const unit = find_metric(line, {}) ? std::string_view() : take_last_word(line);
  launches_.metric(line, unit, value);
}

void TextReader::take_log_line(std::string_view line) {
  if (line.starts_with("=====")) form_ = Form::between_logs;
  auto const colon = line.find(':');
  std::string_view const name = trimmed(line.substr(0, colon));
  if (colon == npos || (!contains(name, "__") && !find_metric(name, {}))) return;
  if (form_ == Form::between_logs) throw std::invalid_argument("a line 'Kernel: name' must come before this metric");
  std::string_view value = trimmed(line.substr(colon + 1));
  std::string_view unit;
  if (!value.empty() && is_digit(value.front())) {
    unit = trimmed(value.substr(value.find_last_of("0123456789") + 1));
    value = trimmed(value.substr(0, value.size() - unit.size()));
  } else {
    value = value.substr(0, value.find_first_of(blanks));
  }
  launches_.metric(name, unit, value);
}

}  // namespace thresher::profile
