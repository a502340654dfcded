#pragma once

// These functions choose the backend, and the engine for it. Only those about CUDA start NVIDIA's driver, which takes
// time, and after which a forked process cannot use a GPU.

#include <thresher/engine/engine.hpp>

#include <vector>

namespace thresher::engine {

/// Is an engine that has been loaded, with the name of its file.
struct Choice {
  Engine& engine;
  std::string name;
};

/// Loads the best engine for `backend`, and for CUDA on the GPU of that number, without starting it. If there is none,
/// the error names the cause.
Choice choose(Backend backend, int gpu = 0);

/// Is empty if CUDA can run on the first GPU.
std::string const& why_no_cuda();

/// Returns CUDA where that can run.
Backend default_backend();

/// Says why `default_backend` has returned OpenMP, to a user who has NVIDIA's driver or libraries and so may expect
/// CUDA. Otherwise it is empty.
std::string fallback_notice();

/// Describes the engines and the GPUs, in lines for `thresher info`.
std::vector<std::string> describe_engines();

}  // namespace thresher::engine
