#include "bindings/arrays.hpp"
#include "bindings/call.hpp"

#include <thresher/io/events/foreign.hpp>
#include <thresher/jobs/analysis/job.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace thresher::python {
namespace {

using io::events::ForeignEvents;
using io::events::Grouping;
using io::events::Leaf;
using jobs::AnalysisOptions;

/// Keeps the arrays of the stretches in use. Readers drop those, but only Python's threads may drop its objects.
class Loans {
 public:
  ForeignEvents::Stretch load(nb::handle source, std::vector<std::size_t> const& leaves, std::int64_t begin,
                              std::int64_t end) {
    std::erase_if(loans_, [](Loan const& loan) { return loan.borrower.expired(); });
    auto [events, arrays] = nb::cast<std::pair<std::int64_t, Arrays>>(source.attr("load")(leaves, begin, end));
    ForeignEvents::Stretch stretch{events, {}, std::make_shared<char>()};
    for (auto const& array : arrays) stretch.columns.push_back(std::as_bytes(std::span(array.data(), array.size())));
    loans_.push_back({stretch.owner, std::move(arrays)});
    return stretch;
  }

 private:
  using Arrays = std::vector<Values<std::uint8_t>>;

  struct Loan {
    std::weak_ptr<void const> borrower;
    Arrays arrays;
  };

  std::vector<Loan> loans_;
};

Grouping grouping_of(nb::handle source) {
  std::vector<Leaf> leaves;
  for (nb::handle const leaf : source.attr("leaves")) {
    auto const text = [&](char const* name) { return nb::cast<std::string>(leaf.attr(name)); };
    Leaf::Kind const kind = !nb::cast<bool>(leaf.attr("is_list"))   ? Leaf::Kind::scalar
                            : nb::cast<bool>(leaf.attr("is_empty")) ? Leaf::Kind::empty_list
                                                                    : Leaf::Kind::list;
    leaves.push_back({text("name"), kind, text("owner"), text("counter")});
  }
  Grouping grouping{std::move(leaves), [&](std::size_t leaf, std::int64_t first, std::int64_t most) {
                      return nb::cast<std::vector<std::int64_t>>(source.attr("counts")(leaf, first, most));
                    }};
  source.attr("close")();
  return grouping;
}

/// The collection and the field of each of the source's leaves.
std::vector<std::pair<std::string, std::string>> name_leaves(nb::handle source) {
  Grouping const grouping = grouping_of(source);
  std::vector<std::pair<std::string, std::string>> names;
  for (Grouping::Place const& place : grouping.places()) names.emplace_back(place.collection, place.field);
  return names;
}

std::shared_ptr<ForeignEvents const> foreign_events(nb::handle source, std::string where, Loans& loans) {
  auto events = std::make_shared<ForeignEvents>(std::move(where), nb::cast<std::int64_t>(source.attr("events")),
                                                grouping_of(source));
  for (nb::handle const leaf : source.attr("leaves"))
    events->types.push_back(NumberType::named(nb::cast<std::string>(leaf.attr("dtype"))).value());
  events->load = [source, &loans](auto const& leaves, std::int64_t begin, std::int64_t end) {
    ForeignEvents::Stretch stretch;
    ask_caller([&] { stretch = loans.load(source, leaves, begin, end); });
    return stretch;
  };
  return events;
}

/// Each input is its name, and None or what reads it. Returns the notices.
std::vector<nb::bytes> run(Where const& where, AnalysisOptions options,
                           std::vector<std::pair<std::filesystem::path, nb::object>> const& inputs) {
  Loans loans;
  options.events.execution.backend = where.backend;
  for (auto const& [name, source] : inputs) {
    if (!source.is_none()) options.events.foreign[options.events.inputs.size()] = foreign_events(source, name, loans);
    options.events.inputs.push_back(name);
  }
  auto const notices = call_for(where, [&] {
    jobs::Callbacks const callbacks{.cancelled = is_cancelled};
    return options.analysis == "dilepton" ? jobs::run_events(options.events, callbacks).notices
                                          : jobs::run_analysis(options, callbacks).notices;
  });
  std::vector<nb::bytes> result;
  result.reserve(notices.size());
  for (std::string const& notice : notices) result.emplace_back(notice.data(), notice.size());
  return result;
}

void construct(AnalysisOptions* self, std::filesystem::path const& analysis, std::filesystem::path const& output,
               bool overwrite, bool verify, std::int64_t first_event, std::int64_t max_events, std::string btag) {
  new (self) AnalysisOptions{{.inputs = {},
                              .output = {output, overwrite, "thresher.events"},
                              .execution = {.verify = verify},
                              .first_event = first_event,
                              .max_events = max_events},
                             analysis,
                             std::move(btag)};
}

}  // namespace

void bind_events(nb::module_& module) {
  nb::class_<AnalysisOptions>(module, "EventsJob")
      .def("__init__", construct)
      .def("set_cuts",
           [](AnalysisOptions& self, std::size_t flavour, double min_pt, double max_abs_eta, bool opposite_charge) {
             self.events.cuts.at(flavour) = {min_pt, max_abs_eta, opposite_charge};
           })
      .def("set_axis", [](AnalysisOptions& self, std::int64_t bins, double low, double high) {
        self.events.axis = {bins, low, high};
      });
  module.def("run_events", run);
  module.def("name_leaves", name_leaves);
}

}  // namespace thresher::python
