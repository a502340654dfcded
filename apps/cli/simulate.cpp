// `thresher simulate` writes inputs on which to try the other commands.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/simulate/events.hpp>
#include <thresher/simulate/frames.hpp>

#include <fmt/format.h>

#include <memory>

namespace thresher::cli {
namespace {

void add_simulate_events(Program& program, CLI::App& simulate) {
  using jobs::EventLayout;
  using jobs::EventModel;
  auto const options = std::make_shared<jobs::SimulateEventsOptions>();
  CLI::App& command = *simulate.add_subcommand("events", "Collider events with electrons and muons");
  program.add_output(command, options->output);
  add_count(command, "-n,--events", options->events, 0, jobs::SimulateEventsOptions::max_events,
            "The number of events");
  add_seed_option(command, options->generator.seed);
  add_choice(command, "--model", options->generator.model,
             {{"z", EventModel::z_peak}, {"benchmark", EventModel::benchmark}},
             "Z decays among soft leptons, or the benchmark load");
  add_choice(command, "--layout", options->layout, {{"awkward", EventLayout::awkward}, {"flat", EventLayout::flat}},
             "Awkward's buffers, or NanoAOD's columns");
  add_choice(command, "--dtype", options->float32, {{"float64", false}, {"float32", true}},
             "The type of pt, eta and phi");

  program.on(command, [options] {
    auto const leptons = jobs::simulate_events(*options, Progress().callbacks());
    fmt::print("wrote {}: {} events with {} electrons and {} muons\n", printable(options->output.path), options->events,
               leptons[0], leptons[1]);
  });
}

void add_simulate_frames(Program& program, CLI::App& simulate) {
  using Options = jobs::SimulateFramesOptions;
  auto const options = std::make_shared<Options>();
  CLI::App& command = *simulate.add_subcommand("frames", "Detector frames and darks, with the true photons");
  program.add_output(command, options->output);
  add_seed_option(command, options->seed);
  add_count(command, "-n,--frames", options->frames, 0, Options::max_frames, "The number of frames");
  add_count(command, "--darks", options->darks, 0, Options::max_frames, "Frames without photons, stored apart");
  add_count(command, "--rows", options->rows, 1, Options::max_side, "The rows of a frame");
  add_count(command, "--cols", options->cols, 1, Options::max_side, "The columns of a frame");
  add_real(command, "--occupancy", options->occupancy, 0, 1, "Photons a pixel and frame");
  add_real(command, "--signal", options->signal, 0, 65535, "ADU of a photon");
  add_real(command, "--noise", options->noise, 0, 65535, "Standard deviation of a pixel's noise, in ADU");
  add_real(command, "--drift", options->drift, -100, 100, "ADU by which the pedestal moves in each frame");
  add_real(command, "--cloud", options->cloud, 0.01, 0.6, "Standard deviation of a photon's charge, in pixels");
  add_real(command, "--gain-spread", options->gain_spread, 0, 0.9, "The pixels' gains lie within this much of 1");
  add_real(command, "--common-mode", options->common_mode, 0, 65535, "Noise in ADU that a row has in common");

  program.on(command, [options] {
    auto const photons = jobs::simulate_frames(*options, Progress().callbacks());
    fmt::print("wrote {}: {} darks and {} frames of {} x {}, with {} photons each\n", printable(options->output.path),
               options->darks, options->frames, options->rows, options->cols, photons);
  });
}

}  // namespace

void add_simulate(Program& program) {
  CLI::App& simulate = *program.app.add_subcommand("simulate", "Write input to try the other commands on");
  simulate.require_subcommand(1);
  add_simulate_events(program, simulate);
  add_simulate_frames(program, simulate);
  add_simulate_sky(program, simulate);
}

}  // namespace thresher::cli
