#include <thresher/options/keywords.hpp>

#include <CLI/CLI.hpp>

#include <algorithm>

namespace thresher::options {
namespace {

/// Rewrites CLI11's message, which names options as a command line does.
std::string with_keywords(std::string text, std::vector<CLI::Option*> options) {
  // Otherwise --mask would be found within --mask-column.
  std::ranges::sort(options, std::greater{}, [](CLI::Option const* option) { return option->get_name().size(); });
  for (CLI::Option const* const option : options) {
    if (auto const place = text.find(option->get_name()); place != std::string::npos)
      text.replace(place, option->get_name().size(), keyword_of(option));
  }
  return text;
}

/// A flag that is false is one that a command line leaves out, so it must not count as given and exclude other options.
/// Only one that has a negation, such as --no-fixed-noise, can say more than that.
bool says_nothing(CLI::Option const& option, std::vector<std::string> const& values) {
  return option.get_items_expected_max() == 0 && option.get_fnames().empty() &&
         values == std::vector<std::string>{"false"};
}

}  // namespace

std::string keyword_of(CLI::Option const* option) {
  std::string name = option->get_single_name();
  std::ranges::replace(name, '-', '_');
  return name;
}

void parse_keywords(std::function<void(CLI::App&)> const& declare, Keywords const& keywords) {
  CLI::App app;
  app.set_help_flag();
  declare(app);
  std::vector<CLI::Option*> const options = app.get_options();
  for (auto const& [name, values] : keywords) {
    auto const option = std::ranges::find(options, name, keyword_of);
    if (option == options.end()) throw WrongKeyword("there is no option '" + name + "'");
    if (!says_nothing(**option, values)) (*option)->add_result(values);
  }
  try {
    app.parse(std::vector<std::string>());
  } catch (CLI::RequiredError const& error) {
    throw WrongKeyword(with_keywords(error.what(), options));
  } catch (CLI::ParseError const& error) {
    throw std::invalid_argument(with_keywords(error.what(), options));
  }
}

}  // namespace thresher::options
