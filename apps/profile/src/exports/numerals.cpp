#include "exports/numerals.hpp"
#include "exports/text.hpp"

#include <charconv>
#include <cmath>
#include <utility>

namespace thresher::profile {
namespace {

using namespace std::string_view_literals;
using Names = std::initializer_list<std::string_view>;
using Prefixes = std::initializer_list<std::pair<std::string_view, double>>;

constexpr std::size_t longest_numeral = 80;

/// Spaces (plain, no-break, narrow and thin) and apostrophes, which only ever part groups of digits.
constexpr std::array group_marks{" "sv, "\u00A0"sv, "\u202F"sv, "\u2009"sv, "'"sv, "\u2019"sv};

std::size_t group_mark_at(std::string_view text, char other_mark) {
  if (text.starts_with(other_mark)) return 1;
  auto const mark = std::ranges::find_if(group_marks, [&](std::string_view m) { return text.starts_with(m); });
  return mark == group_marks.end() ? 0 : mark->size();
}

std::optional<double> read_with(std::string_view text, char decimal_mark, char other_mark) {
  std::string plain;
  auto const take_digits = [&] {
    std::size_t const count = std::ranges::find_if_not(text, is_digit) - text.begin();
    plain += text.substr(0, count);
    text.remove_prefix(count);
    return count;
  };
  std::size_t digits = take_digits();
  if (digits == 0) return std::nullopt;
  // Groups have three digits, or in India two before the last.
  for (std::string_view mark; std::size_t const size = group_mark_at(text, other_mark);) {
    if (digits > 3 || plain.front() == '0' || !text.starts_with(mark)) return std::nullopt;
    mark = text.substr(0, size);
    text.remove_prefix(size);
    digits = take_digits();
    if (digits != 3 && (digits != 2 || !text.starts_with(mark))) return std::nullopt;
  }
  if (text.starts_with(decimal_mark)) {
    plain += '.';
    text.remove_prefix(1);
  } else if (text.starts_with('.')) {
    return std::nullopt;
  }
  plain += text;
  double value = 0;
  auto const parsed = std::from_chars(plain.data(), plain.data() + plain.size(), value);
  bool const whole_text = parsed.ec == std::errc{} && parsed.ptr == plain.data() + plain.size();
  return whole_text && value < 1e30 ? std::optional(value) : std::nullopt;
}

/// Returns the factor of a unit that is one of `bases` behind one of the `prefixes`.
std::optional<double> prefixed(std::string_view unit, Names bases,
                               Prefixes prefixes = {{"", 1}, {"k", 1e3}, {"m", 1e6}, {"g", 1e9}, {"t", 1e12}}) {
  for (auto const& [prefix, factor] : prefixes) {
    if (unit.starts_with(prefix) && std::ranges::count(bases, unit.substr(prefix.size())) > 0) return factor;
  }
  return std::nullopt;
}

/// Times take the small prefixes and all else the large ones, so letter case does not matter.
std::optional<double> in_seconds(std::string_view unit) {
  return prefixed(unit, {"s", "sec", "second", "seconds"},
                  {{"", 1}, {"n", 1e-9}, {"u", 1e-6}, {"\u00B5", 1e-6}, {"\u03BC", 1e-6}, {"m", 1e-3}});
}

std::optional<double> per_second(std::string_view unit, Names bases) {
  auto const slash = unit.find('/');
  if (slash == std::string_view::npos) return std::nullopt;
  auto const amount = prefixed(unit.substr(0, slash), bases);
  auto const time = in_seconds(unit.substr(slash + 1));
  return amount && time ? std::optional(*amount / *time) : std::nullopt;
}

}  // namespace

Numeral Numeral::parse(std::string_view text) {
  if (text.size() > longest_numeral) return {};
  return {read_with(text, '.', ','), read_with(text, ',', '.')};
}

Numeral Numeral::times(double factor) const {
  auto const scaled = [&](std::optional<double> value) { return value ? std::optional(*value * factor) : value; };
  return {scaled(with_point), scaled(with_comma)};
}

Numeral Numeral::plausible_as(Kind kind) const {
  auto const fits = [&](double value) {
    if (kind == Kind::percent) return value < 1000;
    return (kind != Kind::count && kind != Kind::setting) || std::abs(value - std::round(value)) < 1e-6;
  };
  if (!with_point || !with_comma || fits(*with_point) == fits(*with_comma)) return *this;
  return fits(*with_point) ? Numeral{with_point, {}} : Numeral{{}, with_comma};
}

std::optional<double> scale_of(std::string_view written, Kind kind) {
  std::string const unit = lowercase(written);
  switch (kind) {
    case Kind::time:
      return in_seconds(unit);
    case Kind::percent:
      return unit.empty() || unit == "%" || unit == "pct" || unit == "percent" ? std::optional(1.0) : std::nullopt;
    case Kind::hertz:
      return contains(unit, "/") ? per_second(unit, {"cycle"}) : prefixed(unit, {"hz"});
    case Kind::byte_rate:
      return per_second(unit, {"byte", "b"});
    default:
      return prefixed(
          std::string_view(unit).substr(0, unit.size() - (unit.ends_with('s') ? 1 : 0)),
          {"", "inst", "instruction", "inst/cycle", "sector", "request", "conflict", "count", "cycle", "block",
           "thread", "warp", "wave", "sm", "reg", "register", "register/thread", "registers/thread"});
  }
}

}  // namespace thresher::profile
