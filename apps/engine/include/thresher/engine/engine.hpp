#pragma once

// The engine is the only part of the program and the package that is compiled with Kokkos. This interface hides it, so
// that one build of everything else can run with whichever engine suits the machine.

#include <thresher/core/array.hpp>
#include <thresher/engine/backend.hpp>

#include <string>

namespace thresher::engine {

/// Is the base of interfaces, whose objects are never copied.
class Interface {
 public:
  Interface() = default;
  Interface(Interface const&) = delete;
  Interface& operator=(Interface const&) = delete;
  virtual ~Interface() = default;
};

/// Says how an engine was built.
struct Build {
  std::string kokkos_version;
  std::string compiler;
  int cuda_version = 0;       // such as 13000, or 0 without CUDA
  int cuda_architecture = 0;  // such as 90
};

// Each workload's kernels have an interface of their own, in a header of that name.
class Events;
class Frames;
class Skies;
class Vectors;

/// Gives access to all kernels. All calls below `start` need a Runtime, and belong to the thread that made it. That
/// thread must also destroy what they return, before the Runtime ends.
class Engine : public Interface {
 public:
  virtual Build build() const = 0;

  /// Starts Kokkos, unless the program has done that. `cores` are this process's, and OpenMP gets `threads` of them.
  /// With `threads` 0 or `gpu` -1, Kokkos chooses.
  virtual void start(int cores, int threads, int gpu) = 0;
  virtual void stop() = 0;

  /// Returns the GPU's name, or the number of threads.
  virtual std::string describe_hardware(Backend backend) const = 0;
  /// Throws if `bytes` are more than the GPU has free, or the host has at all.
  virtual void require_memory(Backend backend, std::int64_t bytes) const = 0;

  /// Returns an array in the backend's memory, whose values are unset.
  virtual Array allocate(Where const& where, NumberType type, Array::Shape const& shape) = 0;
  /// Both copies wait.
  virtual void upload(Where const& where, Array const& host, Array const& device) = 0;
  virtual void download(Where const& where, Array const& device, Array const& host) = 0;
  /// Pins the memory of `host`, so that copies need no buffer between it and the device. The result holds the array's
  /// owner, and unpins it as it is destroyed. It is null if the system refuses.
  virtual std::shared_ptr<void> pin(Where const& where, Array const& host) = 0;

  virtual Vectors& vectors() = 0;
  virtual Events& events() = 0;
  virtual Frames& frames() = 0;
  virtual Skies& skies() = 0;
};

/// Returns the backend's engine, and starts it if it is not running yet. Needs a Runtime, for any backend.
Engine& get(Backend backend);

}  // namespace thresher::engine
