#include "sht/model.hpp"
#include "sht/output.hpp"

#include <thresher/io/fits/file.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/jobs/result_file.hpp>
#include <thresher/version.hpp>

#include <fmt/format.h>

#include <array>

namespace thresher::jobs {
namespace {

/// One fact about a result, with its names in both formats.
struct Fact {
  char const* attribute;
  char const* key;
  std::variant<std::int64_t, double, std::string> value;
};

std::vector<Fact> facts_of(SkyTask const& task, std::int64_t sky, SkyNotes const& notes,
                           std::vector<sht::Fit> const& fits) {
  std::vector<Fact> facts{{"NSIDE", "NSIDE", std::int64_t{task.nside}},
                          {"lmax", "MAX-LPOL", std::int64_t{task.band.lmax}},
                          {"mmax", "MAX-MPOL", std::int64_t{task.band.mmax}}};
  if (writes_maps(task.operation)) {
    facts.push_back({"ORDERING", "ORDERING", task.skies[sky].nested_output ? "NESTED" : "RING"});
    if (task.components == 3) facts.push_back({"POLCCONV", "POLCCONV", notes.iau ? "IAU" : "COSMO"});
  }
  if (!notes.coordinates.empty()) facts.push_back({"COORDSYS", "COORDSYS", notes.coordinates});
  if (task.operation >= SkyOperation::synfast) facts.push_back({"seed", "SEED", static_cast<std::int64_t>(task.seed)});
  if (!fits.empty()) {
    facts.push_back({"iterations", "NITERALM", std::int64_t{fits.front().iterations}});
    facts.push_back({"residual", "RESIDUAL", std::max(fits.front().residual, fits.back().residual)});
  }
  if (!fits.empty() && task.least_squares)
    facts.push_back({"converged", "CONVERGD", std::int64_t{fits.front().converged && fits.back().converged}});
  if (task.operation == SkyOperation::anafast) {
    facts.push_back({"kind", "CL_KIND", notes.sky_fractions.empty() ? "full sky" : "pseudo"});
    facts.push_back({"spectra", "SPECTRA", task.components == 1 ? "TT" : "TT EE BB TE EB TB"});
  }
  if (reads_maps(task.operation)) {
    auto const& fractions = notes.sky_fractions;
    facts.push_back({"sky_fraction", "FSKY", fractions.empty() ? 1.0 : fractions[notes.has_temperature ? 0 : 1]});
    if (task.components == 3)
      facts.push_back({"sky_fraction_polarisation", "FSKY_POL", fractions.empty() ? 1.0 : fractions[1]});
  }
  return facts;
}

/// The unit of each map, row of a_lm or spectrum.
std::vector<std::string> row_units(SkyTask const& task, SkyNotes const& notes) {
  auto units =
      task.operation == SkyOperation::anafast ? notes.units.of_products(notes.second_units) : notes.units.rows();
  units.resize(task.operation == SkyOperation::anafast ? task.spectra() : task.components);
  return units;
}

class Hdf5Skies : public SkyOutput {
 public:
  Hdf5Skies(ShtOptions const& options, SkyInputs const& inputs)
      : options_(options),
        task_(inputs.task),
        file_(options.output, name_of(options.execution.backend), inputs.files) {}

  void add(std::int64_t sky, std::span<double const> values, SkyNotes const& notes,
           std::vector<sht::Fit> const& fits) override {
    io::hdf5::Writer& writer = file_.writer();
    bool const is_alm = task_.operation == SkyOperation::map2alm;
    bool const is_map = writes_maps(task_.operation);
    std::string const group = group_of_input(sky, task_.skies.size()) + "/";
    std::string const name = is_map ? "map" : is_alm ? "alm" : "cl";
    auto const stored = options_.float32_output ? NumberType::of<float>() : NumberType::of<double>();
    writer.matrix(group + name, stored, is_map || is_alm ? task_.components : task_.spectra(), values, is_alm);
    for (Fact const& fact : facts_of(task_, sky, notes, fits))
      writer.attribute(group + name, fact.attribute, fact.value);
    if (auto const [attribute, text] = io::sky::units_attribute(row_units(task_, notes)); !text.empty())
      writer.attribute(group + name, attribute, text);
    if (task_.operation == SkyOperation::simulate) {
      add_model();
    } else {
      writer.attribute(group + name, "source", options_.inputs[sky]);
    }
    if (task_.operation != SkyOperation::anafast) return;
    writer.attribute(group, "NX_class", "NXdata");
    writer.attribute(group, "signal", name);
    writer.attribute(group + name, "interpretation", "spectrum");
  }

  void commit() override {
    file_.close();
    file_.commit();
  }

 private:
  void add_model() {
    auto const model = model_spectra(task_.band.lmax);
    int const rows = task_.components == 1 ? 1 : 4;
    std::vector<double> all;
    for (int row = 0; row < rows; ++row) all.insert(all.end(), model.cl[row].begin(), model.cl[row].end());
    file_.writer().matrix("/truth/cl", NumberType::of<double>(), rows, all);
  }

  ShtOptions const& options_;
  SkyTask const& task_;
  ResultFile file_;
};

class FitsOutput : public SkyOutput {
 public:
  FitsOutput(ShtOptions const& options, SkyInputs const& inputs)
      : task_(inputs.task),
        type_(options.float32_output ? 'E' : 'D'),
        output_(options.output.path, io::OutputFormat::fits, options.output.overwrite, inputs.files),
        file_(io::fits::File::create(output_)) {
    file_.set_key("THRESHER", format_version);
    file_.set_key("CREATOR", fmt::format("thresher {}", version));
    file_.set_key("BACKEND", name_of(options.execution.backend));
    std::string command = options.output.command_line;
    std::ranges::replace_if(command, [](char c) { return c < ' ' || c > '~'; }, '?');  // FITS allows no others.
    file_.set_key("COMMAND", command);
  }

  void add(std::int64_t sky, std::span<double const> values, SkyNotes const& notes,
           std::vector<sht::Fit> const& fits) override {
    std::vector<Fact> facts = facts_of(task_, sky, notes, fits);
    std::vector<std::string> const units = row_units(task_, notes);
    if (task_.operation == SkyOperation::map2alm) {
      for (int row = 0; row < task_.components; ++row)
        add_alm(values.subspan(2 * task_.band.size() * row), units[row], facts);
      return;
    }
    std::vector<io::fits::Column> columns;
    if (writes_maps(task_.operation)) {
      for (char const* const name : {"TEMPERATURE", "Q_POLARISATION", "U_POLARISATION"})
        columns.push_back({name, "", task_.pixels() % 1024 == 0 ? 1024 : 1, type_});
      columns.resize(task_.components);
      facts.insert(facts.end(), {{"", "PIXTYPE", "HEALPIX"},
                                 {"", "INDXSCHM", "IMPLICIT"},
                                 {"", "OBJECT", "FULLSKY"},
                                 {"", "FIRSTPIX", std::int64_t{0}},
                                 {"", "LASTPIX", task_.pixels() - 1},
                                 {"", "BAD_DATA", io::sky::unseen}});
    } else {
      for (char const* const name : {"TEMPERATURE", "GRADIENT", "CURL", "G-T", "C-G", "C-T"})
        columns.push_back({name, "", 1, type_});
      columns.resize(task_.spectra());
    }
    for (std::size_t c = 0; c < columns.size(); ++c) columns[c].unit = units[c];
    std::int64_t const length = std::ssize(values) / std::ssize(columns);
    add_table(columns, length, facts);
    std::int64_t const block = file_.rows_at_once() * columns.front().repeat;
    for (std::int64_t first = 0; first < length; first += block) {
      for (int c = 0; c < std::ssize(columns); ++c)
        file_.write(c, first, values.subspan(c * length + first, std::min(block, length - first)));
    }
  }

  void commit() override {
    file_.close();
    output_.commit();
  }

 private:
  void add_table(std::vector<io::fits::Column> const& columns, std::int64_t length, std::vector<Fact> const& facts) {
    file_.add_table(columns, length / columns.front().repeat);
    for (Fact const& fact : facts) file_.set_key(fact.key, fact.value);
  }

  void add_alm(std::span<double const> values, std::string const& unit, std::vector<Fact> const& facts) {
    sht::Band const band = task_.band;
    add_table({{"INDEX", "l*l+l+m+1", 1, 'J'}, {"REAL", unit, 1, type_}, {"IMAG", unit, 1, type_}}, band.size(), facts);
    auto const block = static_cast<int>(file_.rows_at_once());
    for (int m = 0; m <= band.mmax; ++m) {
      for (int first = m; first <= band.lmax; first += block) {
        std::array<std::vector<double>, 3> columns;
        for (int l = first; l < std::min(first + block, band.lmax + 1); ++l) {
          columns[0].push_back(l * l + l + m + 1);
          columns[1].push_back(values[2 * band.index(l, m)]);
          columns[2].push_back(values[2 * band.index(l, m) + 1]);
        }
        for (int c = 0; c < 3; ++c) file_.write(c, band.index(first, m), columns[c]);
      }
    }
  }

  SkyTask const& task_;
  char type_;
  io::OutputFile output_;
  io::fits::File file_;
};

}  // namespace

std::unique_ptr<SkyOutput> SkyOutput::open(ShtOptions const& options, SkyInputs const& inputs) {
  if (io::sky::is_fits_name(options.output.path)) return std::make_unique<FitsOutput>(options, inputs);
  return std::make_unique<Hdf5Skies>(options, inputs);
}

}  // namespace thresher::jobs
