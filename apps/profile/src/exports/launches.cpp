#include "exports/launches.hpp"
#include "exports/text.hpp"

#include <thresher/io/option_name.hpp>

#include <fmt/format.h>

#include <charconv>
#include <stdexcept>

namespace thresher::profile {
namespace {

/// A range names a Kokkos kernel. Around any other kernel it is only a region, which may hold many.
std::string name_of(std::string_view symbol, std::string_view range) {
  auto const launcher = symbol.rfind("cuda_parallel_launch");
  if (launcher == npos) return std::string(symbol);
  if (!range.empty()) return std::string(range);
  return std::string(symbol.substr(0, symbol.rfind('/', launcher)));
}

/// Returns the whole number that stands right before `words`. Advice is written without a locale.
std::optional<double> count_before(std::string_view text, std::string_view words) {
  for (auto end = text.find(words); end != npos; end = text.find(words, end + 1)) {
    auto begin = end;
    while (begin > 0 && is_digit(text[begin - 1])) --begin;
    std::uint64_t count = 0;
    if (std::from_chars(text.data() + begin, text.data() + end, count).ec == std::errc{}) return count;
  }
  return std::nullopt;
}

bool is_missing(std::string_view value) {
  std::string const text = lowercase(value);
  return text.empty() || contains(text, "n/a") || text == "nan" || text == "-nan" || text == "inf" || text == "none" ||
         text == "null" || text == "-";
}

}  // namespace

void LaunchList::begin(std::string_view symbol, bool doubtful) {
  if (drafts_.size() == max_launches) {
    throw std::invalid_argument(fmt::format("more than {} launches; collect fewer with --launch-count", max_launches));
  }
  current_ = drafts_.size();
  drafts_.push_back({{std::string(symbol)}, doubtful});
}

void LaunchList::range(std::string_view name) {
  if (!drafts_.empty()) drafts_[current_].range = name;
}

void LaunchList::note_locale(Numeral const& numeral, std::string_view text) {
  votes_for_point_ += numeral.with_point && !numeral.with_comma ? 1 : 0;
  votes_for_comma_ += numeral.with_comma && !numeral.with_point ? 1 : 0;
  if (numeral.is_ambiguous() && first_ambiguous_.empty()) first_ambiguous_ = text;
}

void LaunchList::metric(std::string_view name, std::string_view unit, std::string_view value) {
  if (drafts_.empty()) return;
  Numeral numeral = Numeral::parse(value);
  auto const metric = find_metric(name, unit);
  drafts_[current_].doubtful = false;
  if (!metric) return note_locale(numeral, {});
  any_known_metric_ = true;
  if (is_missing(value)) return;

  if (!numeral.is_number()) throw std::invalid_argument(fmt::format("{} is '{:.40}', not a number", name, value));
  Kind const kind = info_of(*metric).kind;
  auto const scale = scale_of(unit, kind);
  if (!scale) {
    throw std::invalid_argument(unit.empty() ? fmt::format("{} has no unit", name)
                                             : fmt::format("{} has the unknown unit '{:.40}'", name, unit));
  }
  numeral = numeral.times(*scale);
  note_locale(numeral.plausible_as(kind), value);
  auto& numerals = drafts_[current_].numerals;
  if (std::ranges::find(numerals, *metric, &std::pair<Metric, Numeral>::first) == numerals.end()) {
    numerals.emplace_back(*metric, numeral);
  }
}

void LaunchList::advice(std::string_view text) {
  if (drafts_.empty()) return;
  Kernel& launch = drafts_[current_].launch;
  auto const add = [&](Metric metric, std::optional<double> count) {
    if (count) launch.values[metric] = launch.values[metric].value_or(0) + *count;
  };
  auto const excess = count_before(text, " excessive sectors");
  if (auto const total = count_before(text, " sectors)"); excess && total) {
    add(Metric::sectors, total);
    add(Metric::needed_sectors, *total - *excess);
  }
  add(Metric::shared_loads, count_before(text, " shared load requests"));
  add(Metric::shared_stores, count_before(text, " shared store requests"));
  add(Metric::bank_conflicts, count_before(text, " bank conflicts"));
  if (contains(text, "pattern for local ")) launch.mentions_local_memory = true;
}

std::vector<Kernel> LaunchList::finish(char decimal_mark) && {
  if (drafts_.empty())
    throw std::invalid_argument("no kernels in it; export them with `ncu -i REPORT --csv --page raw`");
  if (!any_known_metric_) {
    throw std::invalid_argument(
        "no kernel in it has a metric that a report uses; its lines must be as ncu wrote them, "
        "with nothing in front, and `thresher profile run` collects the right ones");
  }
  // A few values, such as lists of numbers, only look like the other locale.
  if (decimal_mark == 0 && votes_for_point_ > 10 * votes_for_comma_) decimal_mark = '.';
  if (decimal_mark == 0 && votes_for_comma_ > 10 * votes_for_point_) decimal_mark = ',';

  std::vector<Kernel> launches;
  for (; !drafts_.empty(); drafts_.pop_front()) {
    Draft& draft = drafts_.front();
    if (draft.doubtful) continue;
    Kernel& launch = launches.emplace_back(std::move(draft.launch));
    launch.name = name_of(launch.name, draft.range);
    for (auto [metric, numeral] : draft.numerals) {
      if (decimal_mark == 0) numeral = numeral.plausible_as(info_of(metric).kind);
      if (decimal_mark == 0 && numeral.is_ambiguous()) {
        throw std::invalid_argument(
            fmt::format("'{0}' is ambiguous, as nothing shows the decimal mark; give {1} point or {1} comma",
                        first_ambiguous_, io::option_name("decimal")));
      }
      bool const comma = numeral.with_comma && (decimal_mark == ',' || !numeral.with_point);
      launch.values[metric] = comma ? numeral.with_comma : numeral.with_point;
    }
  }
  return launches;
}

}  // namespace thresher::profile
