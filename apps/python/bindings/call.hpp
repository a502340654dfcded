#pragma once

// These functions hand Python's calls to the kernel thread.

#include "kernel_thread.hpp"

#include <thresher/engine/engine.hpp>

#include <nanobind/nanobind.h>

#include <optional>

namespace thresher::python {

namespace nb = nanobind;

/// Runs `work` on the kernel thread, and waits without Python's lock. Ctrl-C cancels it.
void call(Where const& where, std::function<void()> const& work);

/// Ends the calls of all other threads with SystemExit, now and later. As it exits, Python would kill them within C++.
void shut_out_other_threads();

template <class Work>
auto call_for(Where const& where, Work const& work) {
  if constexpr (std::is_void_v<decltype(work())>) {
    call(where, work);
  } else {
    std::optional<decltype(work())> result;
    call(where, [&] { result.emplace(work()); });
    return std::move(result).value();
  }
}

/// What Python may call in place of `function`.
template <class Result, class... Arguments>
auto handed_over(Result (*function)(Where const&, Arguments...)) {
  return [function](Where const& where, Arguments... arguments) {
    return call_for(where, [&] { return function(where, arguments...); });
  };
}

template <class Class, class Result, class... Arguments>
auto handed_over(Result (Class::*method)(Where const&, Arguments...)) {
  return [method](Class& self, Where const& where, Arguments... arguments) {
    return call_for(where, [&] { return (self.*method)(where, arguments...); });
  };
}

/// The same for a method of the backend's engine, or of the part of it that `part_of` returns.
template <class Part, class Class, class Result, class... Arguments>
auto handed_over(Part part_of, Result (Class::*method)(Where const&, Arguments...)) {
  return [part_of, method](Where const& where, Arguments... arguments) {
    return call_for(where, [&] { return (part_of(engine::get(where.backend)).*method)(where, arguments...); });
  };
}

void bind_clusters(nb::module_& module);
void bind_detector(nb::module_& module);
void bind_events(nb::module_& module);
void bind_results(nb::module_& module);
void bind_sht(nb::module_& module);
void bind_vector(nb::module_& module);

}  // namespace thresher::python
