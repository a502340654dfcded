// This file waits for the kernel thread, and meanwhile heeds Ctrl-C and Python's exit.

#include "bindings/call.hpp"

#include <unistd.h>

#include <thread>

namespace thresher::python {
namespace {

// Python's lock guards these.
int calls_under_way = 0;
pid_t process_of_calls = 0;
std::optional<std::thread::id> last_thread;

thread_local bool is_calling = false;

void check_interrupts() {
  if (PyErr_CheckSignals() != 0) throw nb::python_error();
  if (!last_thread || last_thread == std::this_thread::get_id()) return;
  PyErr_SetNone(PyExc_SystemExit);
  throw nb::python_error();
}

bool wait_for(Task& task) {
  nb::gil_scoped_release const release;
  return task.wait(std::chrono::milliseconds(50));
}

}  // namespace

void call(Where const& where, std::function<void()> const& work) {
  // The inner call would wait for the outer, and that perhaps for this thread.
  if (is_calling) throw std::runtime_error("thresher cannot be called while this thread is waiting for it");
  check_interrupts();
  Task task(where, work);
  is_calling = true;
  if (calls_under_way++ == 0) process_of_calls = ::getpid();
  std::exception_ptr interrupt;
  while (!wait_for(task)) {
    try {
      task.serve();
      if (!interrupt) check_interrupts();
    } catch (...) {
      interrupt = std::current_exception();
      task.cancel();
    }
  }
  --calls_under_way;
  is_calling = false;
  if (interrupt) std::rethrow_exception(interrupt);
  task.rethrow();
}

void shut_out_other_threads() {
  last_thread = std::this_thread::get_id();
  while (calls_under_way > 0 && process_of_calls == ::getpid()) {
    nb::gil_scoped_release const release;
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace thresher::python
