// The compiled module starts here. It says where the engines are, and translates arrays and exceptions.

#include "bindings/call.hpp"

#include <thresher/engine/loader.hpp>
#include <thresher/engine/runtime.hpp>
#include <thresher/io/error.hpp>
#include <thresher/options/keywords.hpp>
#include <thresher/version.hpp>

#include <dlfcn.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <cstring>

namespace thresher::python {
namespace {

using Lent = nb::ndarray<nb::ro, nb::c_contig>;

Array lend(Lent const& lent) {
  using Code = nb::dlpack::dtype_code;
  auto const code = static_cast<Code>(lent.dtype().code);
  using Kind = NumberType::Kind;
  Kind const whole = code == Code::Int ? Kind::signed_integer : Kind::unsigned_integer;
  Kind const kind = code == Code::Float ? Kind::real : code == Code::Complex ? Kind::complex : whole;
  return {const_cast<void*>(lent.data()),
          {kind, lent.itemsize()},
          {lent.shape_ptr(), lent.shape_ptr() + lent.ndim()},
          std::make_shared<Lent>(lent)};
}

/// `kind` is NumPy's letter.
Array allocate(Where const& where, char kind, std::size_t item_bytes, Array::Shape const& shape) {
  NumberType const type{static_cast<NumberType::Kind>(std::string_view("iufc").find(kind)), item_bytes};
  Array array = engine::get(where.backend).allocate(where, type, shape);
  array.owner = keep(array.owner);
  return array;
}

/// Messages quote file names and contents, which need not be UTF-8.
void raise(PyObject* type, char const* text) {
  PyErr_SetObject(type, nb::steal(PyUnicode_DecodeUTF8(text, std::strlen(text), "backslashreplace")).ptr());
}

void translate(std::exception_ptr const& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (io::Error const& error) {
    raise(PyExc_OSError, error.what());
  } catch (options::WrongKeyword const& error) {
    raise(PyExc_TypeError, error.what());
  } catch (std::invalid_argument const& error) {
    raise(PyExc_ValueError, error.what());
  } catch (std::overflow_error const& error) {
    raise(PyExc_OverflowError, error.what());
  } catch (TooLarge const& error) {
    raise(PyExc_MemoryError, error.what());
  } catch (std::runtime_error const& error) {
    raise(engine::is_out_of_memory(error) ? PyExc_MemoryError : PyExc_RuntimeError, error.what());
  }
}

void bind(nb::module_& module) {
  Dl_info own{};
  ::dladdr(reinterpret_cast<void*>(&translate), &own);
  auto const package = std::filesystem::absolute(own.dli_fname).parent_path();
  engine::load_from(package / (std::filesystem::path("bin") / lib_from_bin / "thresher").lexically_normal());

  nb::set_leak_warnings(false);  // Plans may be alive as Python exits.
  nb::register_exception_translator(translate);
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(shut_out_other_threads));
  Py_AtExit(stop_kernel_thread);

  module.attr("version") = version;
  module.def("why_no_cuda", engine::why_no_cuda);
  module.def("default_backend", [] { return name_of(engine::default_backend()); });
  module.def("fallback_notice", engine::fallback_notice);
  nb::class_<Where>(module, "Where").def("__init__", [](Where* self, bool cuda, int gpu, std::uintptr_t stream) {
    new (self) Where{cuda ? engine::Backend::cuda : engine::Backend::openmp, gpu, stream, is_cancelled};
  });
  nb::class_<Array> const array(module, "Array");
  module.def("lend", lend, nb::arg().noconvert());
  module.def("allocate", handed_over(allocate));
  module.def("upload", handed_over(std::identity(), &engine::Engine::upload));
  module.def("download", handed_over(std::identity(), &engine::Engine::download));
  bind_clusters(module);
  bind_detector(module);
  bind_events(module);
  bind_results(module);
  bind_sht(module);
  bind_vector(module);
}

}  // namespace
}  // namespace thresher::python

NB_MODULE(_core, module) { thresher::python::bind(module); }
