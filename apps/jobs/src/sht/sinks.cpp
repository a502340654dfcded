#include "sht/sinks.hpp"

#include <thresher/io/sky/fits_writer.hpp>
#include <thresher/jobs/result_file.hpp>
#include <thresher/version.hpp>

#include <fmt/format.h>

namespace thresher::jobs {
namespace {

/// A fact about a result has one name as an attribute in HDF5, and another as a key in FITS.
struct SkyFact {
  char const* attribute;
  char const* key;
  io::fits::KeyValue value;
};

std::vector<SkyFact> facts_of(SkyTask const& task, SkyNotes const& notes, SkyResult const& result) {
  auto const& [fits, fractions] = result;
  std::vector<SkyFact> facts{{"lmax", "MAX-LPOL", std::int64_t{task.band.lmax}},
                             {"mmax", "MAX-MPOL", std::int64_t{task.band.mmax}}};
  if (!task.geometry) facts.insert(facts.begin(), {"NSIDE", "NSIDE", std::int64_t{task.nside}});
  if (writes_maps(task.operation())) {
    if (!task.geometry) facts.push_back({"ORDERING", "ORDERING", notes.nested_output ? "NESTED" : "RING"});
    for (auto const& [key, value] :
         task.geometry ? io::sky::keys_of(task.geometry->in_frame(frame_named(notes.coordinates))) : io::fits::Keys())
      facts.push_back({key, key, value});
    if (task.is_polarised()) facts.push_back({"POLCCONV", "POLCCONV", notes.is_iau() ? "IAU" : "COSMO"});
  }
  if (!notes.coordinates.empty()) facts.push_back({"COORDSYS", "COORDSYS", notes.coordinates});
  if (task.operation() >= SkyOperation::synfast)
    facts.push_back({"seed", "SEED", static_cast<std::int64_t>(task.options.seed)});
  if (!fits.empty()) {
    facts.push_back({"iterations", "NITERALM", std::int64_t{fits.front().iterations}});
    facts.push_back({"residual", "RESIDUAL", std::max(fits.front().residual, fits.back().residual)});
  }
  if (!fits.empty() && task.options.tolerance)
    facts.push_back({"converged", "CONVERGD", std::int64_t{fits.front().converged && fits.back().converged}});
  if (task.operation() == SkyOperation::anafast) {
    facts.push_back({"kind", "CL_KIND", fractions.empty() ? "full sky" : "pseudo"});
    facts.push_back({"spectra", "SPECTRA", task.is_polarised() ? "TT EE BB TE EB TB" : "TT"});
  }
  if (reads_maps(task.operation())) {
    facts.push_back({"sky_fraction", "FSKY", fractions.empty() ? 1.0 : fractions[notes.has_temperature() ? 0 : 1]});
    if (task.is_polarised())
      facts.push_back({"sky_fraction_polarisation", "FSKY_POL", fractions.empty() ? 1.0 : fractions[1]});
  }
  return facts;
}

/// Returns the unit of each map, row of a_lm or spectrum.
std::vector<std::string> row_units(SkyTask const& task, SkyNotes const& notes) {
  auto units =
      task.operation() == SkyOperation::anafast ? notes.units.of_products(notes.second_units) : notes.units.rows();
  units.resize(task.operation() == SkyOperation::anafast ? task.spectra() : task.components());
  return units;
}

/// Unpacks each sky's columns for the sinks of both formats.
class SkySink : public Sink {
 public:
  SkySink(SkyTask const& task, std::vector<SkyResult>& stored) : task_(task), stored_(stored) {}

  void take(Columns const& columns) final {
    std::int64_t const sky = std::ssize(stored_);
    auto const fractions = columns.at(fractions_column).values<double>();
    SkyResult result{{}, {fractions.begin(), fractions.end()}};
    for (auto fits = columns.at(fits_column).values<double>(); !fits.empty(); fits = fits.subspan(3))
      result.fits.push_back({fits[0], static_cast<int>(fits[1]), fits[2] != 0});
    store(sky, columns.at(sky_column(sky)).values<double>(), row_units(task_, task_.skies[sky]),
          facts_of(task_, task_.skies[sky], result));
    stored_.push_back(std::move(result));
  }

 protected:
  virtual void store(std::int64_t sky, std::span<double const> values, std::vector<std::string> const& units,
                     std::vector<SkyFact> const& facts) = 0;

  SkyTask const& task_;
  ShtOptions const& options_ = task_.options;

 private:
  std::vector<SkyResult>& stored_;
};

/// Writes HDF5, with a group for each input if there are several.
class Hdf5SkySink final : public SkySink {
 public:
  using SkySink::SkySink;

  void finish(Totals const& /*totals*/) override { file_.close(); }
  void commit() override { file_.commit(); }

 private:
  void store(std::int64_t sky, std::span<double const> values, std::vector<std::string> const& units,
             std::vector<SkyFact> const& facts) override {
    io::hdf5::Writer& writer = file_.writer();
    bool const is_alm = options_.operation == SkyOperation::map2alm;
    std::string const group = group_of_input(sky, task_.skies.size()) + "/";
    std::string const name = writes_maps(options_.operation) ? "map" : is_alm ? "alm" : "cl";
    auto const type = options_.float32_output ? NumberType::of<float>() : NumberType::of<double>();
    if (auto const& car = task_.geometry; car && writes_maps(options_.operation)) {
      writer.reserve(group + name, type, std::ssize(units), {car->latitude.length, car->longitude.length});
      writer.write(group + name, 0, values);
    } else {
      writer.matrix(group + name, type, std::ssize(units), values, is_alm);
    }
    for (SkyFact const& fact : facts) writer.attribute(group + name, fact.attribute, fact.value);
    if (auto const [attribute, text] = io::sky::units_attribute(units); !text.empty())
      writer.attribute(group + name, attribute, text);
    if (options_.operation == SkyOperation::simulate) return store_model();
    writer.attribute(group + name, "source", options_.inputs[sky]);
    if (options_.operation != SkyOperation::anafast) return;
    writer.attribute(group, "NX_class", "NXdata");
    writer.attribute(group, "signal", name);
    writer.attribute(group + name, "interpretation", "spectrum");
  }

  void store_model() {
    int const rows = task_.is_polarised() ? 4 : 1;
    auto const power = std::span(task_.skies.front().power).first(rows * task_.degrees());
    file_.writer().matrix("/truth/cl", NumberType::of<double>(), rows, power);
  }

  ResultFile file_{options_.output, name_of(options_.execution.backend), task_.files};
};

/// Writes one sky as HEALPix's FITS tables, or as an image in CAR.
class FitsSkySink final : public SkySink {
 public:
  FitsSkySink(SkyTask const& task, std::vector<SkyResult>& stored) : SkySink(task, stored) {
    std::string command = options_.output.command_line;
    std::ranges::replace_if(command, [](char c) { return c < ' ' || c > '~'; }, '?');  // FITS allows no others.
    fits_.set_keys({{"THRESHER", format_version},
                    {"CREATOR", fmt::format("thresher {}", version)},
                    {"BACKEND", name_of(options_.execution.backend)},
                    {"COMMAND", command}});
  }

  void finish(Totals const& /*totals*/) override { fits_.close(); }
  void commit() override { file_.commit(); }

 private:
  void store(std::int64_t /*sky*/, std::span<double const> values, std::vector<std::string> const& units,
             std::vector<SkyFact> const& facts) override {
    io::sky::FitsRows rows{values, units, options_.float32_output ? 'E' : 'D'};
    for (SkyFact const& fact : facts) rows.keys.emplace_back(fact.key, fact.value);
    if (options_.operation == SkyOperation::map2alm) return write_alm(fits_, rows, task_.band.lmax, task_.band.mmax);
    if (!writes_maps(options_.operation)) return write_spectra(fits_, rows);
    task_.geometry ? write_image(fits_, rows, *task_.geometry) : write_maps(fits_, rows);
  }

  io::OutputFile file_{options_.output.path, io::OutputFormat::fits, options_.output.overwrite, task_.files};
  io::fits::File fits_ = io::fits::File::create(file_);
};

}  // namespace

std::unique_ptr<Sink> open_sky_sink(SkyTask const& task, std::vector<SkyResult>& stored) {
  if (io::format_named_by(task.options.output.path) == io::OutputFormat::fits)
    return std::make_unique<FitsSkySink>(task, stored);
  return std::make_unique<Hdf5SkySink>(task, stored);
}

}  // namespace thresher::jobs
