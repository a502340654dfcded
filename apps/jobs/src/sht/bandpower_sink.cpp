// This file stores the bandpowers of each sky, and once what all skies share.

#include "sht/decouple_task.hpp"

#include <thresher/jobs/result_file.hpp>

namespace thresher::jobs {
namespace {

/// Writes HDF5, with a group for each input if there are several.
class BandpowerSink final : public Sink {
 public:
  explicit BandpowerSink(DecoupleTask const& task) : task_(task) {}

  void take(Columns const& columns) override {
    std::int64_t const sky = taken_++;
    std::string const group = group_of_input(sky, task_.skies.skies.size()) + "/";
    std::int64_t const spectra = workspace_.spectra(task_.has_two_skies());
    std::int64_t const bins = workspace_.bins.count();
    writer_.dataset(group + "ell", workspace_.bins.centres());
    for (bool const is_binned : {true, false}) {
      std::string const path = group + (is_binned ? "cl" : "pseudo_cl");
      Array const& values = columns.at(is_binned ? bandpowers_column(sky) : pseudo_column(sky));
      writer_.matrix(path, values.type, spectra, values.values<double>());
      describe(path, sky, is_binned ? "bandpowers" : "pseudo");
    }
    if (options_.decoupling.has_covariance) {
      writer_.reserve(group + "covariance", NumberType::of<double>(), spectra, {bins, spectra, bins});
      writer_.write(group + "covariance", 0, columns.at(covariance_column(sky)).values<double>());
    }
    writer_.attribute(group, "NX_class", "NXdata");
    writer_.attribute(group, "signal", "cl");
    writer_.texts_attribute(group, "axes", std::vector<std::string>{".", "ell"});
  }

  void finish(Totals const& /*totals*/) override {
    writer_.dataset("/bins", workspace_.bins.bin_of);
    if (!options_.decoupling.omits_windows) write_windows();
    if (options_.decoupling.keeps_workspace) task_.stored.write(writer_);
    file_.close();
  }
  void commit() override { file_.commit(); }

 private:
  void describe(std::string const& path, std::int64_t sky, char const* kind) {
    SkyNotes const& notes = task_.skies.skies[sky];
    int const spectra = workspace_.spectra(task_.has_two_skies());
    // ET, BE and BT have the units of the second sky's TE, EB and TB with the first.
    auto units = notes.units.of_products(notes.second_units);
    auto const swapped = notes.second_units.of_products(notes.units);
    units.insert(units.end(), swapped.begin() + 3, swapped.end());
    units.resize(spectra);
    if (auto const [attribute, text] = io::sky::units_attribute(units); !text.empty())
      writer_.attribute(path, attribute, text);
    writer_.attribute(path, "kind", kind);
    writer_.attribute(path, "spectra", spectrum_names(workspace_.fields, spectra));
    writer_.attribute(path, "NSIDE", std::int64_t{task_.skies.nside});
    writer_.attribute(path, "lmax", std::int64_t{workspace_.bins.lmax()});
    writer_.attribute(path, "sky_fraction", task_.sky_fractions.front());
    if (task_.skies.is_polarised()) writer_.attribute(path, "sky_fraction_polarisation", task_.sky_fractions.back());
    writer_.attribute(path, "source", options_.inputs[sky]);
    writer_.attribute(path, "interpretation", "spectrum");
  }

  void write_windows() {
    int const spectra = workspace_.spectra(task_.has_two_skies());
    std::int64_t const bins = workspace_.bins.count();
    writer_.reserve("/windows", NumberType::of<double>(), spectra, {bins, spectra, workspace_.degrees()});
    std::vector<double> windows(bins * spectra * workspace_.degrees());
    for (int spectrum = 0; spectrum < spectra; ++spectrum) {
      workspace_.windows(spectrum, task_.has_two_skies(), windows);
      writer_.write<double>("/windows", spectrum, windows);
    }
  }

  DecoupleTask const& task_;
  ShtOptions const& options_ = task_.skies.options;
  sht::Workspace const& workspace_ = task_.stored.workspace;
  ResultFile file_{options_.output, name_of(options_.execution.backend), task_.skies.files};
  io::hdf5::Writer& writer_ = file_.writer();
  std::int64_t taken_ = 0;
};

}  // namespace

std::unique_ptr<Sink> open_bandpower_sink(DecoupleTask const& task) { return std::make_unique<BandpowerSink>(task); }

}  // namespace thresher::jobs
