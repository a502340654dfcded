// The program starts here. It parses its arguments, runs a subcommand, and turns an error into one line and an exit
// status.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/engine/loader.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/output_format.hpp>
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

std::string as_long_option(std::string_view name) {
  std::string option = "--" + std::string(name);
  std::ranges::replace(option, '_', '-');
  return option;
}

int fail(int status, std::string const& message) {
  std::fputs(("thresher: " + cli::printable(message) + "\n").c_str(), stderr);
  return status;
}

std::string describe_usage(CLI::App const& app, CLI::ParseError const& error) {
  CLI::App const* command = &app;
  std::string path = "thresher";
  while (!command->get_subcommands().empty()) {
    command = command->get_subcommands().front();
    path += " " + command->get_name();
  }
  // CLI11 would only say that a subcommand is missing.
  bool const unknown = command->get_require_subcommand_min() > 0 && !command->remaining().empty();
  std::string const cause = unknown ? fmt::format("'{}' is not a command", command->remaining().front()) : error.what();
  return fmt::format("{}; see {} --help", cause, path);
}

/// `info` describes each rank's own node, and the program that `profile` starts may join the others itself.
std::unique_ptr<cli::World> world_for(std::string_view subcommand, std::string const& command_line) {
  if (subcommand == "info" || subcommand == "profile") return std::make_unique<cli::World>();
  std::error_code ignored;
  return cli::World::join(command_line + std::filesystem::current_path(ignored).string());
}

int run(std::span<char*> arguments) {
  engine::load_from(std::filesystem::read_symlink("/proc/self/exe").parent_path() / lib_from_bin / "thresher");
  io::option_name = as_long_option;
  std::string command_line = "thresher";
  for (char const* const argument : arguments.subspan(1)) command_line += " " + shell_quoted(argument);
  auto const world = world_for(arguments.size() > 1 ? arguments[1] : "", command_line);

  CLI::App app("Reduces experimental-physics data on GPUs.", "thresher");
  app.set_version_flag("--version", fmt::format("thresher {}", version));
  app.require_subcommand(1);
  cli::Program program{app, command_line, *world};
  cli::add_events(program);
  cli::add_clusters(program);
  cli::add_detector_commands(program);
  cli::add_sht(program);
  cli::add_vector(program);
  cli::add_profile(program);
  cli::add_simulate(program);
  cli::add_info(program);

  std::optional<std::string> error;
  int status = failure;
  try {
    app.parse(static_cast<int>(arguments.size()), arguments.data());
    program.work();
  } catch (CLI::Success const& request) {
    app.exit(request);
  } catch (CLI::ParseError const& fault) {
    error = describe_usage(app, fault);
    status = wrong_usage;
  } catch (io::MisleadingName const& fault) {
    error = fault.what();
    status = wrong_usage;
  } catch (std::exception const& fault) {
    error = cli::message_of(fault);
  }
  auto const reported = world->end(error);
  return reported ? fail(status, *reported) : 0;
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
