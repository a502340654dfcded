#pragma once

// The program and the Python package load their engines from a folder. Its file `engines` lists them, best first, each
// on a line as "BACKEND LEVEL ARCHITECTURE FILE". LEVEL is the value of -march, and ARCHITECTURE is as in an Offer.

#include <filesystem>

namespace thresher::engine {

/// Names the folder whose engines are on offer.
void load_from(std::filesystem::path folder);

}  // namespace thresher::engine
