#include "sht/decouple_task.hpp"

#include <thresher/io/error.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/sht/healpix.hpp>

#include <fmt/format.h>

namespace thresher::jobs {
namespace {

io::sky::StoredWorkspace read_workspace_for(SkyTask& skies) {
  std::string const& name = skies.options.decoupling.workspace;
  skies.files.push_back(io::InputName::parse(name).file);
  auto stored = io::sky::StoredWorkspace::read(io::InputName::parse(name));
  auto const fail = [&](std::string const& cause) { throw io::Error(name, cause); };
  if (int const nside = sht::nside_of(stored.masks.shape.back()); nside != skies.nside)
    fail(fmt::format("is a workspace for nside {}, but the maps have {}", nside, skies.nside));
  if (stored.workspace.fields == sht::Fields::qu)
    fail("is a workspace for the fields 'qu'; make it for 'tqu', which also serves files of Q and U alone");
  if (stored.workspace.fields != skies.fields) {
    fail(fmt::format("is a workspace for {} components, but the maps have {}{}", rows_of(stored.workspace.fields),
                     skies.components(),
                     stored.workspace.fields == sht::Fields::scalar ? "; give " + io::option_name("no_pol") : ""));
  }
  if (skies.maps() == 1 && stored.workspace.observations[0] != stored.workspace.observations[1])
    fail("is a workspace for two maps with their own masks or beams; give " + io::option_name("map2"));
  for (SkyNotes const& sky : skies.skies) {
    char const frame = frame_named(stored.coordinates);
    if (frame != 0 && frame_named(sky.coordinates) != 0 && frame != frame_named(sky.coordinates))
      fail(fmt::format("has masks with COORDSYS {}, but a map has {}; rotate that", stored.coordinates,
                       sky.coordinates));
  }
  skies.band = {stored.workspace.bins.lmax()};
  return stored;
}

}  // namespace

DecoupleTask::DecoupleTask(ShtOptions const& options) : skies(SkyTask::survey(options)) {
  DecoupleOptions const& own = options.decoupling;
  if (!own.workspace.empty()) {
    stored = read_workspace_for(skies);
    return;
  }
  auto const number_of = [&](std::string const& name) {
    if (name.empty()) return -1;
    if (std::ranges::find(mask_files, name) == mask_files.end()) mask_files.push_back(name);
    return static_cast<int>(std::ranges::find(mask_files, name) - mask_files.begin());
  };
  std::array const masks{number_of(options.mask), number_of(own.polarisation_mask), number_of(own.second_mask),
                         number_of(own.second_polarisation_mask)};
  auto const bins = own.bin_edges.empty() ? sht::Bins::linear(skies.band.lmax, own.bin_width, own.lmin)
                                          : sht::Bins::from_edges(skies.band.lmax, own.bin_edges);
  stored.workspace = {.fields = skies.fields,
                      .bins = own.of_dl ? bins.of_dl() : bins,
                      .observations = sht::observations_of(masks, skies.filter, skies.second_filter),
                      .mask_lmax = own.mask_lmax,
                      .iterations = options.iterations,
                      .purifies = {own.purifies_e, own.purifies_b}};
  stored.workspace.check(std::ssize(mask_files));
  stored.coordinates = MapReader::of_mask(options).file->coordinates;
}

std::vector<Array> DecoupleTask::read_masks() const {
  std::vector<Array> masks;
  masks.reserve(mask_files.size());
  for (std::string const& name : mask_files)
    masks.push_back(Array::owning(open_mask(skies.options, name).as_mask(false)));
  if (!masks.empty()) return masks;
  std::int64_t const pixels = stored.masks.shape.back();
  for (auto rest = stored.masks.values<double>(); !rest.empty(); rest = rest.subspan(pixels))
    masks.push_back(Array::borrowing(rest.first(pixels)));
  return masks;
}

}  // namespace thresher::jobs
