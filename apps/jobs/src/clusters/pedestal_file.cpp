#include "clusters/pedestal_file.hpp"

#include <thresher/io/option_name.hpp>
#include <thresher/io/small_array.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace thresher::jobs {
namespace {

constexpr std::array<std::pair<char const*, std::vector<double> Pedestal::*>, 5> state_arrays{
    {{"origin", &Pedestal::origin},
     {"sum", &Pedestal::sum},
     {"squares", &Pedestal::squares},
     {"held_mean", &Pedestal::held_mean},
     {"held_variance", &Pedestal::held_variance}}};

}  // namespace

engine::Columns columns_of(Pedestal const& pedestal) {
  engine::Columns columns{{"pedestal/mean", Array::owning(pedestal.mean(), {pedestal.cols})},
                          {"pedestal/noise", Array::owning(pedestal.noise(), {pedestal.cols})}};
  for (auto const& [name, values] : state_arrays)
    columns[std::string("pedestal/state/") + name] = Array::borrowing(pedestal.*values, {pedestal.cols});
  return columns;
}

void describe_pedestal(io::hdf5::Writer& writer, std::string const& group, ClusterOptions const& finder,
                       std::int64_t place, io::frames::Rectangle const& roi) {
  writer.attribute(group, "frames", std::int64_t{finder.pedestal_frames});
  writer.attribute(group, "interval", std::int64_t{finder.pedestal_interval});
  writer.attribute(group, "place", place);
  writer.attribute(group, "first_column", roi.x0);
  writer.attribute(group, "first_row", roi.y0);
  writer.attribute(group, "NX_class", "NXdata");
  writer.attribute(group, "signal", "mean");
}

Pedestal pedestal_of(ClusterOptions const& finder, std::vector<double> const& mean, std::vector<double> const& noise) {
  Pedestal pedestal{finder.rows, finder.cols, finder.pedestal_frames, finder.pedestal_interval};
  pedestal.origin.resize(static_cast<std::size_t>(finder.rows) * finder.cols);
  for (std::size_t p = 0; p < pedestal.origin.size(); ++p) {
    pedestal.held_mean.push_back(mean[p]);
    pedestal.held_variance.push_back(noise[p] * noise[p]);
    pedestal.sum.push_back(pedestal.frames * mean[p]);
    pedestal.squares.push_back(pedestal.frames * (mean[p] * mean[p] + noise[p] * noise[p]));
  }
  return pedestal;
}

io::hdf5::Node find_pedestal(io::InputName const& input) {
  auto const start = io::hdf5::Node::open(input);
  auto group = start.try_child("pedestal").value_or(start);
  if (!group.try_child("state")) {
    throw io::Error(start.where(),
                    "has no saved pedestal; name an HDF5 output of thresher clusters, or one of its /inputs/N");
  }
  return group;
}

std::int64_t bounded_attribute(io::hdf5::Node const& node, char const* name, std::int64_t low, std::int64_t high) {
  std::int64_t const value = node.integer_attribute(name);
  if (value < low || value > high) throw io::Error(node.where(), fmt::format("its attribute '{}' is {}", name, value));
  return value;
}

io::frames::Rectangle region_of(io::hdf5::Node const& group) {
  auto const sums = group.child("state/sum");
  auto const shape = sums.shape();
  if (shape.size() != 2 || std::ranges::max(shape) > 1 << 16) throw io::Error(sums.where(), "is no frame");
  std::int64_t const x0 = bounded_attribute(group, "first_column", 0, 1 << 28);
  std::int64_t const y0 = bounded_attribute(group, "first_row", 0, 1 << 28);
  return {x0, x0 + shape[1], y0, y0 + shape[0]};
}

void require_row_order(io::hdf5::Node const& group, bool flips_rows) {
  auto const top = group.child(std::filesystem::path(group.path()).parent_path());
  // Release 0.1.0, which stored no attribute "state", never flipped rows. Later ones say so for every EIGER.
  bool const differs = top.has_attribute("rows_flipped") ? (top.integer_attribute("rows_flipped") != 0) != flips_rows
                                                         : flips_rows && !top.has_attribute("state");
  if (!differs) return;
  throw io::Error(group.where(), "has EIGER's rows in another order than the frames; start from darks with " +
                                     io::option_name("dark"));
}

Pedestal read_pedestal(io::hdf5::Node const& group, io::frames::Rectangle const& roi,
                       std::optional<io::frames::Rectangle> const& receiver_roi) {
  auto const whole_number = [&](char const* name, std::int64_t low, std::int64_t high) {
    return static_cast<int>(bounded_attribute(group, name, low, high));
  };
  Pedestal pedestal{static_cast<int>(roi.rows()), static_cast<int>(roi.cols()), whole_number("frames", 1, 1 << 24),
                    whole_number("interval", 1, 1 << 24)};
  pedestal.place = whole_number("place", 0, pedestal.interval - 1);
  auto const top = group.child(std::filesystem::path(group.path()).parent_path());
  if (receiver_roi && top.has_attribute("receiver_roi") &&
      !std::ranges::equal(top.integers_attribute("receiver_roi"), receiver_roi->edges())) {
    throw io::Error(group.where(), "is for frames that were taken with another receiver ROI");
  }
  for (auto const& [name, values] : state_arrays) {
    io::SmallArray array = io::SmallArray::of(group.child("state").child(name));
    if (region_of(group) != roi || array.shape != std::vector{roi.rows(), roi.cols()}) {
      throw io::Error(group.where(), "is for frames of another shape, or another " + io::option_name("roi"));
    }
    pedestal.*values = std::move(array.values);
  }
  return pedestal;
}

}  // namespace thresher::jobs
