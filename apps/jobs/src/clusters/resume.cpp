#include "clusters/pedestal_file.hpp"
#include "clusters/resume.hpp"
#include "clusters/sinks.hpp"

#include <thresher/io/hdf5/types.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace thresher::jobs {
namespace {

using io::hdf5::Node;

/// An output stores each map under the name of its option.
struct StoredMap {
  char const* option;
  std::string MapFiles::* file;
};

constexpr std::array<StoredMap, 4> stored_maps{{{"mask", &MapFiles::mask},
                                                {"gain", &MapFiles::gain},
                                                {"gain_stages", &MapFiles::gain_stages},
                                                {"pixel_map", &MapFiles::pixel_map}}};

/// Reads the options of the run that wrote an acquisition's group.
class EarlierRun {
 public:
  explicit EarlierRun(ClustersOptions& options)
      : options_(options),
        name_(io::InputName::parse(options.pedestal)),
        pedestal_(find_pedestal(name_)),
        top_(pedestal_.child(std::filesystem::path(pedestal_.path()).parent_path())) {
    // Release 0.1.0 stored some options only as a part of its command line.
    Node const root = top_.child("/");
    if (!top_.has_attribute("fixed_noise") && root.has_attribute("command_line"))
      command_line_ = root.text_attribute("command_line") + ' ';
  }

  void take_over() {
    ClusterOptions& finder = options_.finder;
    take_number("size", top_, "cluster_size", finder.size, 3, 9);
    take_number("pedestal_interval", pedestal_, "interval", finder.pedestal_interval, 1, 1 << 24);
    take_number("stuck_after", top_, "stuck_after", options_.stuck_after, 1, ClustersOptions::all);
    take_flag("fixed_noise", finder.fixed_noise);
    take_flag("keep_incomplete", options_.keep_incomplete);
    if (lacks("sigma") && top_.has_attribute("sigma")) finder.sigma = top_.number_attribute("sigma");
    if (lacks("state")) finder.state = stored_state();
    if (lacks("roi") && (top_.has_attribute("roi") || mentions("roi"))) options_.roi = region_of(pedestal_);
    if (lacks("common_mode") && top_.has_attribute("common_mode"))
      options_.common_mode = top_.text_attribute("common_mode");
    take_payload();
    take_spectrum(take_maps());
  }

 private:
  bool lacks(char const* option) const { return !options_.given.contains(option); }

  /// Says whether the stored command line has that option.
  bool mentions(std::string option) const {
    std::ranges::replace(option, '_', '-');
    return std::ranges::any_of(std::array{' ', '='}, [&](char end) {
      return command_line_.find(fmt::format("--{}{}", option, end)) != std::string::npos;
    });
  }

  template <class T>
  void take_number(char const* option, Node const& node, char const* attribute, T& value, std::int64_t low,
                   std::int64_t high) const {
    if (lacks(option) && node.has_attribute(attribute))
      value = static_cast<T>(bounded_attribute(node, attribute, low, high));
  }

  void take_flag(char const* option, bool& flag) const {
    if (lacks(option)) flag = mentions(option);
    take_number(option, top_, option, flag, 0, 1);
  }

  Precision stored_state() const {
    auto const origin = io::SmallArray::of(pedestal_.child("state/origin")).values;
    bool const is_float = top_.has_attribute("state")
                              ? top_.text_attribute("state") == "float32"
                              : std::ranges::any_of(origin, [](double value) { return std::abs(value) > 0; });
    return is_float ? Precision::float32 : Precision::float64;
  }

  /// A run without payloads may only have made the pedestal, and going on without them would lose the clusters.
  void take_payload() {
    auto const data = top_.try_child("clusters/data");
    if (!lacks("payload") || !data || writes_clust(options_)) return;
    std::string const type = io::hdf5::type_name(*data);
    if (type == "int16" || type == "float32") options_.payload = NumberType::named(type);
  }

  /// Returns whether the earlier run had a gain of either kind.
  bool take_maps() {
    bool had_gain = false;
    for (StoredMap const& map : stored_maps) {
      auto const stored = top_.try_child(std::string("maps/") + map.option);
      bool const is_gain = std::string_view(map.option).starts_with("gain");
      had_gain = had_gain || (is_gain && (stored || mentions(map.option)));
      if (!lacks(map.option) || (is_gain && !(lacks("gain") && lacks("gain_stages")))) continue;
      if (stored) options_.maps.*map.file = name_.file.string() + ":" + stored->path();
      // The pedestal itself shows which pixels were masked.
      if (!mentions(map.option) || map.file == &MapFiles::mask) continue;
      throw io::Error(top_.where(), fmt::format("was made with {0}, and does not hold that map; give {0} again, or "
                                                "{0} '' to go on without it",
                                                io::option_name(map.option)));
    }
    return had_gain;
  }

  void take_spectrum(bool had_gain) {
    auto const stored = top_.try_child("histograms/spectrum/edges");
    auto const edges = stored ? io::SmallArray::of(*stored).values : std::vector<double>();
    if (edges.size() < 2) return;
    SpectrumBins& spectrum = options_.finder.spectrum;
    if (lacks("bins")) spectrum.bins = std::ssize(edges) - 1;
    // A range in ADU is of no use for payloads in keV.
    if (!lacks("range") || had_gain != options_.maps.has_gain()) return;
    std::tie(spectrum.low, spectrum.high) = std::pair(edges.front(), edges.back());
    options_.given.emplace("range");
  }

  ClustersOptions& options_;
  io::InputName name_;
  Node pedestal_;
  Node top_;
  std::string command_line_;
};

}  // namespace

void write_options(io::hdf5::Writer& writer, std::string const& group, ClustersOptions const& options,
                   ClusterSetup const& setup) {
  ClusterOptions const& finder = setup.finder;
  std::string const top = group.empty() ? "/" : group;
  writer.attribute(top, "cluster_size", std::int64_t{finder.size});
  writer.attribute(top, "sigma", finder.sigma);
  writer.attribute(top, "state", finder.state == Precision::float32 ? "float32" : "float64");
  writer.attribute(top, "fixed_noise", std::int64_t{finder.fixed_noise});
  writer.attribute(top, "keep_incomplete", std::int64_t{options.keep_incomplete});
  writer.attribute(top, "stuck_after", options.stuck_after);
  if (!options.common_mode.empty()) writer.attribute(top, "common_mode", options.common_mode);
  if (options.roi) writer.integers_attribute(top, "roi", setup.roi.edges());
  if (setup.receiver_roi) writer.integers_attribute(top, "receiver_roi", setup.receiver_roi->edges());
  if (setup.flips_rows) writer.attribute(top, "rows_flipped", std::int64_t{*setup.flips_rows});

  auto const write_map = [&](char const* name, auto const& values, io::hdf5::Writer::Inner const& inner) {
    if (!values.empty()) writer.dataset(group + "/maps/" + name, values, inner);
  };
  write_map("mask", finder.mask, {finder.cols});
  write_map("gain", finder.gain, {finder.cols});
  write_map("gain_stages/pedestal", finder.gain_stages.pedestal, {finder.rows, finder.cols});
  write_map("gain_stages/gain", finder.gain_stages.gain, {finder.rows, finder.cols});
  write_map("pixel_map", setup.whole_pixel_map, {setup.whole.cols()});
}

void take_over_options(ClustersOptions& options) { EarlierRun(options).take_over(); }

}  // namespace thresher::jobs
