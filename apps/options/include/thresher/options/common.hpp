#pragma once

// A job's options are declared once, on a CLI11 App. The program fills that from its arguments, and the Python package
// from a call's keywords, so both have the same names, defaults and limits. This header has what all jobs share.

#include <thresher/jobs/job.hpp>

#include <CLI/CLI.hpp>

namespace thresher::options {

/// This is the largest number of a frame or an event that an option takes.
inline constexpr std::int64_t max_index = std::int64_t{1} << 53;

/// Returns the option that names the file.
CLI::Option& add_output_options(CLI::App& command, jobs::Output& output);
void add_execution_options(CLI::App& command, jobs::Execution& execution);
void add_seed_option(CLI::App& command, std::uint64_t& seed);

/// Adds an option that sets `target` to one of some values, the first by default.
template <class T>
void add_choice(CLI::App& command, char const* option, T& target, std::vector<std::pair<std::string, T>> const& choices,
                char const* help) {
  target = choices.front().second;
  std::vector<std::string> names(choices.size());
  std::ranges::transform(choices, names.begin(), &std::pair<std::string, T>::first);
  auto const choose = [&target, choices, names](std::string const& name) {
    target = choices[std::ranges::find(names, name) - names.begin()].second;
  };
  command.add_option_function<std::string>(option, choose, help)
      ->check(CLI::IsMember(names))
      ->default_str(names.front());
}

/// Takes decimal numbers from `low` to `high`, and so no NaN.
CLI::Validator between(double low, double high);
/// Takes whole decimal numbers from `low` to `high`, written as 1000000 or as 1e6.
CLI::Validator count_between(std::int64_t low, std::int64_t high);

/// Adds an option for a number from `low` to `high`.
void add_real(CLI::App& command, std::string const& name, double& value, double low, double high,
              std::string const& help);

/// Adds an option for a whole number from `low` to `high`. The help shows no default that stands for "none" or "all".
template <class T>
CLI::Option* add_count(CLI::App& command, char const* name, T& value, std::int64_t low, std::int64_t high,
                       char const* help) {
  CLI::Option* const option = command.add_option(name, value, help)->transform(count_between(low, high));
  if (value > 0 && static_cast<std::int64_t>(value) <= high) option->capture_default_str();
  return option;
}

}  // namespace thresher::options
