#pragma once

// A Runtime starts and stops the engines, and shares the machine's cores between them and the readers of files.

#include <thresher/engine/choice.hpp>

namespace thresher::engine {

/// Counts the cores that this process may use, or its part of them once a Runtime knows that others use them too.
int available_cores();

/// The quarters of those cores that OpenMP gets. Its threads spin between kernels, so the readers of files need others.
enum class Threads : std::uint8_t { few = 1, most = 3, all = 4 };

/// Places a process among the others on its node.
struct Place {
  /// Chooses its GPU. With -1, Kokkos does.
  int number = -1;
  /// Counts the processes that may run on its cores, with itself.
  int sharers = 1;
};

/// A GPU takes over 0.1 s to start. With `meanwhile`, it does so while the caller opens its inputs, and Kokkos is only
/// there once `get` has been called.
enum class Start : std::uint8_t { now, meanwhile };

/// Adds up how long this process has waited for engines to start.
double seconds_spent_starting();

/// Says whether Kokkos or the C++ library threw `error` for lack of memory.
bool is_out_of_memory(std::exception const& error);

/// Keeps the engines running while it lives. Jobs run on the thread that made it. One Runtime may be made within
/// another, whose threads it then has.
class Runtime {
 public:
  /// Starts the engine for `backend`. Throws, instead of letting Kokkos abort, where that cannot run on this machine.
  /// A number in the environment overrides `threads`.
  explicit Runtime(Backend backend, Threads threads = Threads::all, Place place = {}, Start start = Start::now);
  Runtime(Runtime const&) = delete;
  Runtime& operator=(Runtime const&) = delete;
  ~Runtime();
};

/// Names the GPU, or counts the threads and adds the `fallback_notice`. Needs a Runtime.
std::string describe_hardware(Backend backend);

}  // namespace thresher::engine
