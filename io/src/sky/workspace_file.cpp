#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/sky/map_file.hpp>
#include <thresher/io/sky/workspace_file.hpp>
#include <thresher/io/small_array.hpp>
#include <thresher/sht/healpix.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

namespace thresher::io::sky {
namespace {

int stored_int(hdf5::Node const& group, std::string const& name, int low, int high) {
  std::int64_t const value = group.integer_attribute(name.c_str());
  require(value >= low && value <= high, "its ", name, " is ", value);
  return static_cast<int>(value);
}

sht::Workspace workspace_in(hdf5::Node const& group) {
  auto const values = [&](std::string const& name) { return SmallArray::of(group.child(name)).values; };
  sht::Workspace workspace{
      .fields = static_cast<sht::Fields>(stored_int(group, "components", 1, 3)),
      .bins = {{}, values("weights"), values("factors")},
      .mask_lmax = stored_int(group, "mask_lmax", 0, sht::Band::max_degree),
      .iterations = stored_int(group, "iterations", 0, std::numeric_limits<int>::max()),
      .purifies = {stored_int(group, "purify_e", 0, 1) == 1, stored_int(group, "purify_b", 0, 1) == 1}};
  for (double const bin : values("bins")) {
    require(bin >= -1 && bin < sht::Bins::max_count && bin == std::trunc(bin), "it has the bin ", bin);
    workspace.bins.bin_of.push_back(static_cast<int>(bin));
  }
  for (int sky = 0; sky < 2; ++sky) {
    std::string const beam = fmt::format("beam{}", sky + 1);
    workspace.observations[sky] = {{stored_int(group, fmt::format("mask{}", sky + 1), 0, 3),
                                    stored_int(group, fmt::format("polarisation_mask{}", sky + 1), 0, 3)},
                                   group.try_child(beam) ? values(beam) : std::vector<double>()};
  }
  for (std::size_t block = 0; block < workspace.mixed_spectra().size(); ++block)
    workspace.blocks.push_back({values(fmt::format("inverse{}", block)), values(fmt::format("windows{}", block))});
  return workspace;
}

}  // namespace

StoredWorkspace StoredWorkspace::read(InputName const& input) {
  hdf5::Node const start = hdf5::Node::open(input);
  auto const group = input.inside.size() > 1 ? start : start.try_child("workspace");
  if (!group || !group->is_group() || !group->has_attribute("mask_lmax"))
    throw Error(start.where(), "holds no workspace; decouple stores one with " + option_name("keep_workspace"));
  try {
    sht::Workspace workspace = workspace_in(*group);
    auto const file = MapFile::open({input.file, group->path() + "/masks"});
    int const nside = sht::nside_of(file->pixels);
    require(nside > 0 && nside <= sht::Grid::max_nside && file->names.size() <= 4, "its masks are not HEALPix maps");
    workspace.check(std::ssize(file->names));
    std::vector<int> chosen(file->names.size());
    std::iota(chosen.begin(), chosen.end(), 0);
    Array masks = Array::owning(std::vector<double>(chosen.size() * file->pixels));
    masks.shape = {std::ssize(chosen), file->pixels};
    file->read(chosen, masks, 1);
    require(std::ranges::all_of(masks.values<double>(), sht::is_mask_weight), "a mask is negative or not finite");
    return {std::move(workspace), std::move(masks), file->coordinates};
  } catch (std::invalid_argument const& fault) {
    throw Error(group->where(), fmt::format("is a damaged workspace: {}", fault.what()));
  }
}

void StoredWorkspace::write(hdf5::Writer& writer) const {
  auto const path = [](std::string const& name) { return "/workspace/" + name; };
  auto const note = [&](std::string const& name, std::int64_t value) {
    writer.attribute("/workspace", name.c_str(), value);
  };
  writer.matrix(path("masks"), masks.type, masks.shape.front(), masks.values<double>());
  writer.attribute(path("masks"), "ORDERING", "RING");
  if (!coordinates.empty()) writer.attribute(path("masks"), "COORDSYS", coordinates);
  writer.dataset(path("bins"), workspace.bins.bin_of);
  writer.dataset(path("weights"), workspace.bins.weights);
  writer.dataset(path("factors"), workspace.bins.factors);
  note("components", rows_of(workspace.fields));
  note("mask_lmax", workspace.mask_lmax);
  note("iterations", workspace.iterations);
  note("purify_e", workspace.purifies[0] ? 1 : 0);
  note("purify_b", workspace.purifies[1] ? 1 : 0);
  for (int sky = 0; sky < 2; ++sky) {
    auto const& [numbers, beam] = workspace.observations[sky];
    note(fmt::format("mask{}", sky + 1), numbers[0]);
    note(fmt::format("polarisation_mask{}", sky + 1), numbers[1]);
    if (!beam.empty()) writer.dataset(path(fmt::format("beam{}", sky + 1)), beam, {workspace.degrees()});
  }
  for (std::size_t block = 0; block < workspace.blocks.size(); ++block) {
    writer.dataset(path(fmt::format("inverse{}", block)), workspace.blocks[block].inverse);
    writer.dataset(path(fmt::format("windows{}", block)), workspace.blocks[block].windows);
  }
}

}  // namespace thresher::io::sky
