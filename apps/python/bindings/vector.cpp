#include <thresher/python/bindings/call.hpp>
#include <thresher/python/kernels/vector.hpp>

#include <nanobind/stl/array.h>

namespace thresher::python {

void bind_vector(nb::module_& module) {
  nb::enum_<Reduction>(module, "Reduction")
      .value("sum", Reduction::sum)
      .value("dot", Reduction::dot)
      .value("norm", Reduction::norm)
      .value("min", Reduction::min)
      .value("max", Reduction::max)
      .value("moments", Reduction::moments);
  module.def("add", handed_over(add));
  module.def("axpy", handed_over(axpy));
  module.def("root_plus_sine", handed_over(root_plus_sine));
  module.def("reduce", handed_over(reduce));
  module.def("fill_uniform", handed_over(fill_uniform));
  module.def("fill_normal", handed_over(fill_normal));
}

}  // namespace thresher::python
