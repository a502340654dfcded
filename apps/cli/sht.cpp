// This file adds `thresher sht` and `thresher simulate sky`, and prints their summary.

#include "command.hpp"
#include "terminal.hpp"

#include <thresher/options/sht.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <memory>
#include <numbers>

namespace thresher::cli {
namespace {

using jobs::ShtOptions;
using jobs::SkyOperation;

void print_spectrum(std::vector<double> spectrum, sht::Bins const& bins) {
  bool const is_binned = bins.count() > 0;
  auto const centres = bins.centres();
  for (std::size_t i = 0; i < spectrum.size(); ++i) {
    double const l = is_binned ? centres[i] : static_cast<double>(i);
    spectrum[i] *= l * (l + 1) / (2 * std::numbers::pi) / (is_binned ? bins.factors[std::lround(l)] : 1);
  }
  print_curve(spectrum, "l (l + 1) C_l / 2 pi", is_binned ? "bin" : "l");
}

void print_summary(ShtOptions const& options, jobs::ShtResult const& result) {
  auto const& car = result.geometry;
  fmt::print("{}, lmax {}, mmax {}, {} {}\n",
             car ? fmt::format("CAR of {} x {}", car->latitude.length, car->longitude.length)
                 : fmt::format("nside {}", result.nside),
             result.band.lmax, result.band.mmax, result.components == 1 ? "T" : "T and polarisation",
             describe_run(options.execution, result.seconds));
  print_notices(result.notices);
  for (std::size_t i = 0; i < result.skies.size(); ++i) {
    auto const& [fits, fractions] = result.skies[i];
    for (std::size_t map = 0; map < fits.size(); ++map) {
      fmt::print("{}: after {} iterations the a_lm miss {:.3g} of the map's norm\n",
                 printable(map == 0 ? options.inputs[i] : options.second_map), fits[map].iterations,
                 fits[map].residual);
    }
    if (!fractions.empty() && options.operation == SkyOperation::rotate)
      fmt::print("{}: masked and missing pixels were rotated as zeros\n", printable(options.inputs[i]));
    if (fractions.empty() || options.operation != SkyOperation::anafast) continue;
    fmt::print("{}: pseudo-spectra, not corrected for the mask; sky fraction {:.4f}{}\n", printable(options.inputs[i]),
               fractions.front(),
               fractions.size() == 1 ? "" : fmt::format(", and {:.4f} in polarisation", fractions.back()));
  }
  if (auto const centres = result.bins.centres(); !centres.empty()) {
    fmt::print("{} bandpowers from l = {:g} to {:g}, corrected for the mask; sky fraction {:.4f}\n", centres.size(),
               centres.front(), centres.back(), fmt::join(result.skies.front().sky_fractions, " and "));
  }
  print_spectrum(result.spectrum, result.bins);
  if (auto const found = result.verification) {
    fmt::print("verified on openmp: results differ by at most {:.3g} of their norm (bound {:g})\n", found->whole,
               found->whole_bound);
    if (found->sampled_bound > 0)
      fmt::print("verified by direct sums: samples differ by at most {:.3g} of the largest value (bound {:.3g})\n",
                 found->sampled, found->sampled_bound);
  }
  print_ending(result.timings, options.output);
}

void add_operation(Program& program, CLI::App& command, SkyOperation operation) {
  auto const options = std::make_shared<ShtOptions>(
      ShtOptions{.operation = operation, .nside = operation == SkyOperation::simulate ? 256 : 0});
  options->output.command_line = program.command_line;
  add_sht_options(command, *options);
  auto const run = [options, &program] {
    program.run_job(options->execution, engine::Threads::all, [&](jobs::Callbacks const& callbacks) {
      return [&, result = jobs::run_sht(*options, callbacks)] { print_summary(*options, result); };
    });
  };
  program.on_all_ranks(command, run, [options] { jobs::check_usage(*options); });
}

}  // namespace

void add_sht(Program& program) {
  CLI::App& sht = *program.app.add_subcommand("sht", "Spherical harmonic transforms of HEALPix and CAR maps");
  sht.require_subcommand(1);
  for (auto const& [name, operation, help] : sky_operations)
    add_operation(program, *sht.add_subcommand(name, help), operation);
}

void add_simulate_sky(Program& program, CLI::App& simulate) {
  add_operation(program,
                *simulate.add_subcommand("sky", "A polarised sky like the microwave background, with its true spectra"),
                SkyOperation::simulate);
}

}  // namespace thresher::cli
