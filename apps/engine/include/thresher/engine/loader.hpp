#pragma once

// The program and the Python package load their engine from a folder, which may hold one for each backend and each
// level of CPU. Its file `engines` lists them, best first, each on a line as "FILE LEVEL", where LEVEL is the value of
// -march.

#include <filesystem>

namespace thresher::engine {

/// Names the folder in which `get` is to look. It takes the first engine that this CPU can run and that has the GPU it
/// needs. If none has, it takes the last that loads, whose Runtime will then say what is missing.
void load_from(std::filesystem::path folder);

}  // namespace thresher::engine
