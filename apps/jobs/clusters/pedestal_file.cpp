#include <thresher/io/array.hpp>
#include <thresher/jobs/clusters/pedestal_file.hpp>

#include <fmt/format.h>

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

void write_pedestal(io::hdf5::Writer& writer, std::string const& group, Pedestal const& pedestal,
                    io::frames::Rectangle const& roi) {
  writer.dataset(group + "/mean", pedestal.mean(), {pedestal.cols});
  writer.dataset(group + "/noise", pedestal.noise(), {pedestal.cols});
  for (auto const& [name, values] : state_arrays)
    writer.dataset(group + "/state/" + name, pedestal.*values, {pedestal.cols});
  writer.attribute(group, "frames", std::int64_t{pedestal.frames});
  writer.attribute(group, "interval", std::int64_t{pedestal.interval});
  writer.attribute(group, "place", std::int64_t{pedestal.place});
  writer.attribute(group, "first_column", roi.x0);
  writer.attribute(group, "first_row", roi.y0);
  writer.attribute(group, "NX_class", "NXdata");
  writer.attribute(group, "signal", "mean");
}

Pedestal read_pedestal(io::InputName const& input, ClusterOptions const& finder, io::frames::Rectangle const& roi) {
  auto const start = io::hdf5::Node::open(input);
  auto const group = start.try_child("pedestal").value_or(start);
  if (!group.try_child("state")) {
    throw io::Error(start.where(),
                    "has no saved pedestal; name an HDF5 output of thresher clusters, or one of its /inputs/N");
  }
  auto const whole_number = [&](char const* name, std::int64_t low, std::int64_t high) {
    std::int64_t const value = group.integer_attribute(name);
    if (value < low || value > high)
      throw io::Error(group.where(), fmt::format("its attribute '{}' is {}", name, value));
    return static_cast<int>(value);
  };
  Pedestal pedestal{finder.rows, finder.cols, whole_number("frames", 1, 1 << 24), whole_number("interval", 1, 1 << 24)};
  pedestal.place = whole_number("place", 0, pedestal.interval - 1);
  bool const same_corner =
      group.integer_attribute("first_column") == roi.x0 && group.integer_attribute("first_row") == roi.y0;
  for (auto const& [name, values] : state_arrays) {
    io::Array array = io::Array::of(group.child("state").child(name));
    if (!same_corner || array.shape != std::vector{roi.rows(), roi.cols()}) {
      throw io::Error(group.where(), "is for frames of another shape, or another --roi");
    }
    pedestal.*values = std::move(array.values);
  }
  return pedestal;
}

}  // namespace thresher::jobs
