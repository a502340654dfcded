#pragma once

// This declares the options of the sky job, for the command and for Python.

#include <thresher/jobs/sht/job.hpp>

#include <array>

namespace CLI {
class App;
}

namespace thresher::options {

/// Holds an operation's name, and what the help says of it.
struct NamedSkyOperation {
  char const* name;
  jobs::SkyOperation operation;
  char const* help;
};

inline constexpr std::array sky_operations{
    NamedSkyOperation{"map2alm", jobs::SkyOperation::map2alm, "From maps to a_lm"},
    NamedSkyOperation{"alm2map", jobs::SkyOperation::alm2map, "From a_lm to maps"},
    NamedSkyOperation{"anafast", jobs::SkyOperation::anafast, "Power spectra of maps"},
    NamedSkyOperation{"decouple", jobs::SkyOperation::decouple, "Bandpowers of masked maps, with the mask undone"},
    NamedSkyOperation{"smooth", jobs::SkyOperation::smooth, "Smooth or filter maps"},
    NamedSkyOperation{"rotate", jobs::SkyOperation::rotate, "Rotate maps, or change their coordinates"},
    NamedSkyOperation{"synfast", jobs::SkyOperation::synfast, "Draw a Gaussian sky from spectra"}};

/// Declares the inputs, the output and the options that `options.operation` takes.
void add_sht_options(CLI::App& command, jobs::ShtOptions& options);

}  // namespace thresher::options
