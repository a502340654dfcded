// `thresher info` describes the build, or a file.

#include "command.hpp"
#include "terminal.hpp"
#include "world.hpp"

#include <thresher/jobs/describe.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {

void add_info(Program& program) {
  auto const file = std::make_shared<std::string>();
  CLI::App& command = *program.app.add_subcommand("info", "Describe a file, or this build and its devices");
  CLI::Option const* const given = command.add_option("file", *file, "FILE or FILE:/path/inside");
  program.on(command, [file, given] {
    for (std::string const& line : *given ? jobs::describe_file(*file) : jobs::describe_platform()) {
      fmt::print("{}\n", printable(line));
    }
    if (!*given) fmt::print("MPI       {}\n", World::has_mpi() ? "yes" : "no");
  });
}

}  // namespace thresher::cli
