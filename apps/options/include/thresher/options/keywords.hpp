#pragma once

// This header gives a job's options their values from keywords, for callers that have no command line.

#include <functional>
#include <map>
#include <stdexcept>
#include <string>
#include <vector>

namespace CLI {
class App;
class Option;
}  // namespace CLI

namespace thresher::options {

/// Returns an option's name with underscores for hyphens.
std::string keyword_of(CLI::Option const* option);

/// Holds each option's values as text, under its keyword. A flag has "true" or "false".
using Keywords = std::map<std::string, std::vector<std::string>>;

/// This is thrown for a keyword that is no option, and for a required one that is missing.
struct WrongKeyword : std::invalid_argument {
  using std::invalid_argument::invalid_argument;
};

/// Calls `declare` to learn the options, and sets them. A value that an option refuses throws std::invalid_argument.
void parse_keywords(std::function<void(CLI::App&)> const& declare, Keywords const& keywords);

}  // namespace thresher::options
