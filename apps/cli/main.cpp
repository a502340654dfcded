#include <thresher/cli/command.hpp>
#include <thresher/cli/terminal.hpp>
#include <thresher/version.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <csignal>
#include <span>
#include <string_view>

namespace {

using namespace thresher;

constexpr int failure = 1;
constexpr int wrong_usage = 2;

std::string shell_quoted(std::string_view word) {
  auto const is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("%+,-./:=@_").find(static_cast<char>(c)) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  std::string quoted = "'";
  for (char const c : word) quoted += c == '\'' ? std::string(R"('\'')") : std::string(1, c);
  return quoted + "'";
}

int fail(int status, std::string const& message) {
  std::fputs(("thresher: " + cli::printable(message) + "\n").c_str(), stderr);
  return status;
}

int report_usage(CLI::App const& app, CLI::ParseError const& error) {
  if (error.get_exit_code() == 0) return app.exit(error);
  CLI::App const* command = &app;
  std::string path = "thresher";
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += " " + command->get_name();
  }
  // CLI11 would only say that a subcommand is missing.
  bool const unknown = command->get_require_subcommand_min() > 0 && !command->remaining().empty();
  std::string const cause = unknown ? fmt::format("'{}' is not a command", command->remaining().front()) : error.what();
  return fail(wrong_usage, fmt::format("{}; see {} --help", cause, path));
}

int run(std::span<char*> arguments) {
  CLI::App app("Reduces experimental-physics data on GPUs.", "thresher");
  app.set_version_flag("--version", fmt::format("thresher {}", version));
  app.require_subcommand(1);
  cli::Program program{app, "thresher"};
  for (char const* const argument : arguments.subspan(1)) program.command_line += " " + shell_quoted(argument);
  cli::add_events(program);
  cli::add_clusters(program);
  cli::add_sht(program);
  cli::add_vector(program);
  cli::add_profile(program);
  cli::add_simulate(program);
  cli::add_info(program);

  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
  } catch (CLI::ParseError const& error) {
    return report_usage(app, error);
  }
  program.work();
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  std::signal(SIGXFSZ, SIG_IGN);  // A limit on file size then fails the write, as a full disk does.
  try {
    return run({argv, static_cast<std::size_t>(argc)});
  } catch (std::exception const& error) {
    return fail(failure, cli::message_of(error));
  }
}
