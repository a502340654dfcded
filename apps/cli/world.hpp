#pragma once

#include <thresher/engine/runtime.hpp>
#include <thresher/jobs/job.hpp>

#include <memory>
#include <optional>

namespace thresher::cli {

/// Stands for the processes that a launcher started with one command. This base class is a process on its own.
class World {
 public:
  /// Joins the others, if `mpirun` or `srun` has started any. Those with another `command` work apart.
  static std::unique_ptr<World> join(std::string const& command);

  /// Says whether this build can join others.
  static bool has_mpi();

  World() = default;
  World(World const&) = delete;
  World& operator=(World const&) = delete;
  virtual ~World() = default;

  virtual jobs::Ranks ranks() { return {}; }
  virtual engine::Place place() const { return {}; }
  /// Says whether another rank has failed. It does not wait.
  virtual bool has_failed() { return false; }
  /// Every rank ends with this call, with its error if it has one. Returns the job's error to the rank that is to print
  /// it.
  virtual std::optional<std::string> end(std::optional<std::string> const& error) { return error; }
};

/// `started` is the launcher's number of processes. Only a build with MPI defines this.
std::unique_ptr<World> join_mpi(std::string const& command, int started);

}  // namespace thresher::cli
