// This file binds the vector kernels.

#include "bindings/call.hpp"

#include <thresher/engine/vectors.hpp>

#include <nanobind/stl/array.h>

namespace thresher::python {

void bind_vector(nb::module_& module) {
  using engine::Reduction;
  using engine::Vectors;
  auto const vectors = [](engine::Engine& engine) -> Vectors& { return engine.vectors(); };
  nb::enum_<Reduction>(module, "Reduction")
      .value("sum", Reduction::sum)
      .value("dot", Reduction::dot)
      .value("norm", Reduction::norm)
      .value("min", Reduction::min)
      .value("max", Reduction::max)
      .value("moments", Reduction::moments);
  module.def("add", handed_over(vectors, &Vectors::add));
  module.def("axpy", handed_over(vectors, &Vectors::axpy));
  module.def("root_plus_sine", handed_over(vectors, &Vectors::root_plus_sine));
  module.def("reduce", handed_over(vectors, &Vectors::reduce));
  module.def("fill_uniform", handed_over(vectors, &Vectors::fill_uniform));
  module.def("fill_normal", handed_over(vectors, &Vectors::fill_normal));
}

}  // namespace thresher::python
