// These bindings run the events job for Python, whose sources can list and read what the library has no reader for.

#include "bindings/call.hpp"
#include "bindings/keywords.hpp"
#include "bindings/reports.hpp"

#include <thresher/io/events/array_container.hpp>
#include <thresher/io/events/catalogue.hpp>
#include <thresher/io/root/trees.hpp>
#include <thresher/options/events.hpp>

#include <nanobind/ndarray.h>
#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <map>

namespace thresher::python {
namespace {

using io::events::Leaf;

/// Runs `request` on the thread of the call. With `may_skip`, an OSError there becomes a fault that the job can
/// survive.
void ask_for_input(bool may_skip, std::string const& name, std::function<void()> const& request) {
  std::optional<std::string> fault;
  ask_caller([&] {
    try {
      request();
    } catch (nb::python_error const& error) {
      if (!may_skip || !error.matches(PyExc_OSError)) throw;
      fault = nb::str(error.value()).c_str();
    }
  });
  if (fault) throw io::Error(name, fault->starts_with(name + ": ") ? fault->substr(name.size() + 2) : *fault);
}

/// Asks one of the package's sources for its leaves. Only the thread of the call may make and destroy it.
class SourceContainer : public io::events::ArrayContainer {
 public:
  using Buffers = std::vector<nb::ndarray<std::uint8_t const, nb::c_contig, nb::device::cpu>>;
  /// This keeps the arrays of the stretches in use. Readers drop those, but only Python's threads may drop its objects.
  using Loans = std::vector<std::pair<std::weak_ptr<void>, Buffers>>;

  SourceContainer(nb::handle source, std::string where, Loans& loans, bool may_skip)
      : ArrayContainer(std::move(where), nb::cast<std::int64_t>(source.attr("events"))),
        source_(nb::borrow(source)),
        loans_(loans),
        may_skip_(may_skip) {
    for (nb::handle const leaf : source.attr("leaves")) {
      auto const text = [&](char const* name) { return nb::cast<std::string>(leaf.attr(name)); };
      Leaf::Kind const kind = !nb::cast<bool>(leaf.attr("is_list"))   ? Leaf::Kind::scalar
                              : nb::cast<bool>(leaf.attr("is_empty")) ? Leaf::Kind::empty_list
                                                                      : Leaf::Kind::list;
      leaves_.push_back({text("name"), kind, text("owner"), text("counter")});
      types_.push_back(NumberType::named(text("dtype")).value());
    }
    unreadable_ = nb::cast<std::vector<std::string>>(source.attr("unusable"));
  }

  /// Only the making of a Catalogue calls this, on the thread of the call.
  std::vector<std::int64_t> counts(std::size_t leaf, std::int64_t first, std::int64_t most) const override {
    return nb::cast<std::vector<std::int64_t>>(source_.attr("counts")(leaf, first, most));
  }

 private:
  Stretch fetch(std::vector<std::size_t> const& leaves, std::int64_t begin, std::int64_t end) const override {
    Stretch stretch;
    ask_for_input(may_skip_, where(), [&] {
      std::erase_if(loans_, [](auto const& loan) { return loan.first.expired(); });
      auto [events, buffers] = nb::cast<std::pair<std::int64_t, Buffers>>(source_.attr("load")(leaves, begin, end));
      auto const borrower = std::make_shared<char>();
      stretch.events = events;
      for (auto const& bytes : buffers)
        stretch.buffers.emplace_back(Array::borrowing(std::span(bytes.data(), bytes.size()))).owner = borrower;
      loans_.emplace_back(borrower, std::move(buffers));
    });
    return stretch;
  }

  nb::object source_;
  Loans& loans_;
  bool may_skip_;
};

using Paths = std::vector<std::filesystem::path>;

jobs::EventsOptions events_options_of(nb::dict const& keywords, Paths const& inputs) {
  jobs::EventsOptions job{.inputs{inputs.begin(), inputs.end()}, .output{.path{}, .command_line = "thresher.events"}};
  auto const declare = [&](CLI::App& app) {
    options::add_output_options(app, job.output);
    options::add_events_options(app, job);
  };
  options::parse_keywords(declare, keywords_of(keywords));
  return job;
}

/// `open` takes an input's place, its name and whether its Runs tree is meant, and returns None or the source that
/// reads it. This returns the notices.
nb::list run_events(Where const& where, nb::dict const& keywords, Paths const& inputs, nb::callable const& open,
                    std::optional<std::vector<std::string>> keep) {
  SourceContainer::Loans loans;
  // These outlive the job, since only this thread may drop them.
  std::map<std::pair<std::size_t, bool>, std::shared_ptr<io::events::Catalogue const>> opened;
  jobs::EventsOptions job = events_options_of(keywords, inputs);
  job.keep = std::move(keep);
  job.open = [&](std::size_t input, std::string const& name, bool runs) {
    auto const [entry, is_new] = opened.try_emplace({input, runs});
    auto& catalogue = entry->second;
    if (!is_new) return catalogue;
    ask_for_input(job.skip_unreadable, name, [&] {
      nb::object const source = open(input, nb::bytes(name.data(), name.size()), runs);
      if (source.is_none()) return;
      catalogue = std::make_shared<io::events::Catalogue>(
          std::make_shared<SourceContainer>(source, name, loans, job.skip_unreadable));
      source.attr("close")();
    });
    return catalogue;
  };
  auto const report = call_for(where, [&] { return jobs::run_events(job, {.cancelled = is_cancelled}); });
  return notices_of(report.totals.notices);
}

/// This needs no kernels, so it runs on the caller's thread and starts no device.
void merge_events(Paths const& files, std::filesystem::path const& output, bool overwrite) {
  auto const heed_interrupts = [] {
    nb::gil_scoped_acquire const acquire;
    if (PyErr_CheckSignals() != 0) throw nb::python_error();
    return false;
  };
  nb::gil_scoped_release const release;
  jobs::merge_events(files, {output, overwrite, "thresher.events"}, {.cancelled = heed_interrupts});
}

}  // namespace

void bind_events(nb::module_& module) {
  nb::exception<io::root::Unsupported> const unsupported(module, "Unsupported", PyExc_OSError);
  module.def("is_root_input", [](std::filesystem::path const& name) {
    return io::root::is_root_file(io::root::parse_input(name).file);
  });
  module.def("run_events", run_events, nb::arg("where"), nb::arg("keywords"), nb::arg("inputs"), nb::arg("open"),
             nb::arg("keep").none());
  module.def("check_event_parts", [](nb::dict const& keywords, Paths const& inputs) {
    return jobs::check_for_parts(events_options_of(keywords, inputs));
  });
  module.attr("max_event_parts") = jobs::EventsOptions::max_parts;
  module.def("merge_events", merge_events);
}

}  // namespace thresher::python
