#include "frames/hdf5_headers.hpp"
#include "frames/port_files.hpp"
#include "frames/raw_master.hpp"

#include <fmt/format.h>

#include <atomic>
#include <regex>

namespace thresher::io::frames {
namespace {

using hdf5::check;
using hdf5::Handle;
using hdf5::Node;
using hdf5::unreadable;
using Sizes = std::vector<hsize_t>;

/// Describes one port's HDF5 files.
struct PortFiles {
  Rectangle area;  // within the ROI
  std::vector<std::filesystem::path> parts;
};

/// Returns three values for the frames, or else the two for a column.
Sizes sizes_for(bool is_data, hsize_t frames, std::int64_t rows, std::int64_t cols, hsize_t ports) {
  return is_data ? Sizes{frames, static_cast<hsize_t>(rows), static_cast<hsize_t>(cols)} : Sizes{frames, ports};
}

Node open_port(std::filesystem::path const& file) { return Node::open({file, ""}); }

/// Places a port by the first header that it wrote, or else by its number, which counts down each column of ports.
Rectangle place_port(Node const& detector, std::int64_t number, Node const& file, Rectangle const& roi) {
  auto const required = [&](char const* name, std::int64_t otherwise) {
    return std::clamp<std::int64_t>(detector_setting(detector, name).value_or(otherwise), 1, 1 << 16);
  };
  std::int64_t const down = required("geometry in y axis", 1);
  auto const coordinate = [&](char const* name, std::int64_t otherwise) {
    auto const values = SideColumn(file, {name}, 0).numbers(0, 1);
    return values.empty() || values.front() < 0 ? otherwise : std::min<std::int64_t>(values.front(), 1 << 16);
  };
  std::int64_t const cols = required("number of pixels in x axis", roi.x1);
  std::int64_t const rows = required("number of pixels in y axis", roi.y1);
  std::int64_t const x = coordinate("column", number / down) * cols - roi.x0;
  std::int64_t const y = coordinate("row", number % down) * rows - roi.y0;
  return {std::max<std::int64_t>(x, 0), std::min(x + cols, roi.cols()), std::max<std::int64_t>(y, 0),
          std::min(y + rows, roi.rows())};
}

/// Joins the ports' datasets of that name: the frames side by side, or else a column for each port. `starts` has the
/// first frame of each part, and then the total.
void add_virtual(hid_t file, std::string const& name, std::vector<PortFiles> const& ports, Sizes const& starts,
                 Rectangle const& roi, std::string const& where) {
  auto const model = open_port(ports.front().parts.front()).try_child(name);
  if (!model) return;
  bool const is_data = name == "data";
  Sizes const shape = sizes_for(is_data, starts.back(), roi.rows(), roi.cols(), ports.size());
  Handle const space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
  Handle const creation(H5Pcreate(H5P_DATASET_CREATE));
  H5Pset_layout(creation, H5D_VIRTUAL);
  for (std::size_t p = 0; p < ports.size(); ++p) {
    Rectangle const& area = ports[p].area;
    for (std::size_t part = 0; part < ports[p].parts.size(); ++part) {
      hsize_t const count = starts[part + 1] - starts[part];
      if (count == 0) continue;
      Sizes const start = sizes_for(is_data, starts[part], area.y0, area.x0, p);
      Sizes const size = sizes_for(is_data, count, area.rows(), area.cols(), 1);
      Handle const source(H5Screate_simple(static_cast<int>(size.size()), size.data(), nullptr));
      std::string const path =
          std::regex_replace(std::filesystem::absolute(ports[p].parts[part]).string(), std::regex("%"), "%%");
      check(H5Sselect_hyperslab(space, H5S_SELECT_SET, start.data(), nullptr, size.data(), nullptr), where, unreadable);
      check(H5Pset_virtual(creation, space, path.c_str(), name.c_str(), source), where, unreadable);
    }
  }
  Handle const type(H5Tcopy(hdf5::stored_type(*model)));
  Handle const made(
      check(H5Dcreate2(file, name.c_str(), type, space, H5P_DEFAULT, creation, H5P_DEFAULT), where, unreadable));
}

}  // namespace

std::optional<Node> join_port_files(Node const& master) {
  static std::regex const of_master(R"((.*)_master_(\d+)\.h5)");
  std::string const path = master.physical_file();
  auto const detector = master.try_child("entry/instrument/detector");
  auto const roi = detector && detector->is_group() ? receiver_roi_in(*detector) : std::nullopt;
  std::smatch match;
  if (!detector || !roi || !std::regex_match(path, match, of_master)) return std::nullopt;

  std::vector<PortFiles> ports;
  Sizes starts{0};
  Sizes lengths;
  std::int64_t covered = 0;
  for (auto const& [number, parts] : list_port_files(match.str(1), "_" + match.str(2) + ".h5")) {
    PortFiles port{place_port(*detector, number, open_port(parts.begin()->second), *roi), {}};
    if (port.area.rows() <= 0 || port.area.cols() <= 0) continue;
    for (auto const& [part, file] : parts) {
      if (part != std::ssize(port.parts)) throw Error(file, "follows a part that is missing");
      Node const data = open_port(file).child("data");
      auto const shape = data.shape();
      if (shape.size() != 3 || shape[1] != port.area.rows() || shape[2] != port.area.cols())
        throw Error(data.where(), "does not have the shape of its port's share of the receiver ROI");
      if (port.parts.size() == lengths.size()) lengths.push_back(0);
      lengths[part] = std::max<hsize_t>(lengths[part], shape[0]);
      port.parts.push_back(file);
    }
    covered += port.area.rows() * port.area.cols();
    ports.push_back(std::move(port));
  }
  if (ports.empty()) return std::nullopt;
  if (covered != roi->rows() * roi->cols()) throw Error(path, "a port's file for its receiver ROI is missing");
  for (hsize_t const length : lengths) starts.push_back(starts.back() + length);

  hdf5::Lock const lock;
  static std::atomic<int> made = 0;  // HDF5 tells files in memory apart by their names.
  Handle const access(H5Pcreate(H5P_FILE_ACCESS));
  H5Pset_fapl_core(access, 1 << 16, false);
  Handle const file(check(H5Fcreate(fmt::format("{}/{}", path, made++).c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access),
                          path, unreadable));
  for (char const* const name : {"data", "frame number", "packets caught", "packets caught bit mask"})
    add_virtual(file, name, ports, starts, *roi, path);
  check(H5Ocopy(master.id(), "entry", file, "entry", H5P_DEFAULT, H5P_DEFAULT), path, unreadable);
  return Node::root_of(file, path);
}

}  // namespace thresher::io::frames
