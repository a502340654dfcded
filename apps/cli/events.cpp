// This file declares the subcommand `events`.

#include "command.hpp"
#include "events_summary.hpp"

#include <thresher/core/check.hpp>
#include <thresher/engine/runtime.hpp>
#include <thresher/options/events.hpp>

#include <memory>

namespace thresher::cli {

void add_events(Program& program) {
  auto const options = std::make_shared<jobs::EventsOptions>();
  CLI::App& command = *program.app.add_subcommand("events", "Analyse collider events");
  command.add_option("inputs", options->inputs, "HDF5 files, each FILE or FILE:/path/inside")->required();
  program.add_output(command, options->output);
  add_events_options(command, *options);

  auto const check = [options, &command] {
    std::string const& analysis = options->analysis;
    jagged::Bins::equal(options->bins, options->range.first, options->range.second);
    require(analysis == "dilepton" || analysis == "adl" || analysis.find_first_of("./") != std::string::npos ||
                std::filesystem::exists(analysis),
            "--analysis is '", analysis, "', but must be dilepton, adl or a file");
    for (CLI::Option const* const option : command.get_options()) {
      require(analysis == "dilepton" || option->get_group() != dilepton_group || option->count() == 0,
              "the options for cuts and bins are only for --analysis dilepton");
    }
    require(analysis == "adl" || command.count("--btag") == 0, "--btag is only for --analysis adl");
  };
  auto const run = [options, &program] {
    // Readers are several times slower than the dilepton kernels.
    auto const threads = options->is_dilepton() ? engine::Threads::few : engine::Threads::most;
    program.run_job(options->execution, threads, [&](jobs::Callbacks const& callbacks) -> Summary {
      return [options, report = jobs::run_events(*options, callbacks)] { print_events_summary(*options, report); };
    });
  };
  program.on_all_ranks(command, run, check);
}

}  // namespace thresher::cli
