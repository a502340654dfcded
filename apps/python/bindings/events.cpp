// These bindings run the events job for Python, whose sources can list and read what the library has no reader for.

#include "bindings/call.hpp"
#include "bindings/keywords.hpp"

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

namespace thresher::python {
namespace {

using io::events::Leaf;

/// Asks one of the package's sources for its leaves. Only the thread of the call may make and destroy it.
class SourceContainer : public io::events::ArrayContainer {
 public:
  using Buffers = std::vector<nb::ndarray<std::uint8_t const, nb::c_contig, nb::device::cpu>>;
  /// This keeps the arrays of the stretches in use. Readers drop those, but only Python's threads may drop its objects.
  using Loans = std::vector<std::pair<std::weak_ptr<void>, Buffers>>;

  SourceContainer(nb::handle source, std::string where, Loans& loans)
      : ArrayContainer(std::move(where), nb::cast<std::int64_t>(source.attr("events"))),
        source_(source),
        loans_(loans) {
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

  /// Only the making of a Catalogue calls this, before the job starts.
  std::vector<std::int64_t> counts(std::size_t leaf, std::int64_t first, std::int64_t most) const override {
    return nb::cast<std::vector<std::int64_t>>(source_.attr("counts")(leaf, first, most));
  }

 private:
  Stretch fetch(std::vector<std::size_t> const& leaves, std::int64_t begin, std::int64_t end) const override {
    Stretch stretch;
    ask_caller([&] {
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

  nb::handle source_;
  Loans& loans_;
};

/// Each input is its name, and None or the source that reads it. Returns the notices.
std::vector<nb::bytes> run_events(Where const& where, nb::dict const& keywords,
                                  std::vector<std::pair<std::filesystem::path, nb::object>> const& inputs,
                                  std::optional<std::vector<std::string>> keep) {
  SourceContainer::Loans loans;
  jobs::EventsOptions job{.output{.path{}, .command_line = "thresher.events"}, .keep = std::move(keep)};
  auto const declare = [&](CLI::App& app) {
    options::add_output_options(app, job.output);
    options::add_events_options(app, job);
  };
  options::parse_keywords(declare, keywords_of(keywords));
  for (auto const& [name, source] : inputs) {
    job.inputs.push_back(name);
    if (source.is_none()) continue;
    job.opened[job.inputs.size() - 1] =
        std::make_shared<io::events::Catalogue>(std::make_shared<SourceContainer>(source, name, loans));
    source.attr("close")();
  }
  auto const report = call_for(where, [&] { return jobs::run_events(job, {.cancelled = is_cancelled}); });
  std::vector<nb::bytes> notices;
  notices.reserve(report.totals.notices.size());
  for (std::string const& notice : report.totals.notices) notices.emplace_back(notice.data(), notice.size());
  return notices;
}

}  // namespace

void bind_events(nb::module_& module) {
  nb::exception<io::root::Unsupported> const unsupported(module, "Unsupported", PyExc_OSError);
  module.def("is_root_input", [](std::filesystem::path const& name) {
    return io::root::is_root_file(io::root::parse_input(name).file);
  });
  module.def("run_events", run_events, nb::arg("where"), nb::arg("keywords"), nb::arg("inputs"),
             nb::arg("keep").none());
}

}  // namespace thresher::python
