#include "world.hpp"

#include <cstdlib>
#include <string_view>

namespace thresher::cli {
namespace {

int processes_started() {
  char const* const choice = std::getenv("THRESHER_MPI");
  if (choice != nullptr && std::string_view(choice) == "0") return 1;
  // Not SLURM_NTASKS, which a batch script's own commands see too.
  for (char const* const name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
    if (char const* const value = std::getenv(name)) return static_cast<int>(std::strtol(value, nullptr, 10));
  }
  return 1;
}

}  // namespace

bool World::has_mpi() {
#ifdef THRESHER_MPI
  return true;
#else
  return false;
#endif
}

std::unique_ptr<World> World::join([[maybe_unused]] std::string const& command) {
  int const started = processes_started();
  if (started <= 1) return std::make_unique<World>();
#ifdef THRESHER_MPI
  return join_mpi(command, started);
#else
  throw std::runtime_error("this build has no MPI, but is one of " + std::to_string(started) +
                           " processes; build it with MPI, or set THRESHER_MPI=0 if each has its own work");
#endif
}

}  // namespace thresher::cli
