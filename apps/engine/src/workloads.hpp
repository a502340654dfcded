#pragma once

// This header declares the parts of the engine, each of which has source files of its own.

#include <thresher/engine/vectors.hpp>

namespace thresher::engine {

Events& event_kernels();
Frames& frame_kernels();
Skies& sky_kernels();
Vectors& vector_kernels();

std::unique_ptr<VectorRun> make_vector_run(Backend backend, std::int64_t elements, Timings* timings);
Array allocate_array(Where const& where, NumberType type, Array::Shape const& shape);
void transfer(Where const& where, Array const& host, Array const& device, bool is_upload);
std::shared_ptr<void> pin_array(Where const& where, Array const& host);

}  // namespace thresher::engine
