// These functions say what a file holds and how each job would read it, and what this build can do.

#include "events/job.hpp"
#include "sht/map_reader.hpp"

#include <thresher/engine/runtime.hpp>
#include <thresher/io/fits/file.hpp>
#include <thresher/io/frames/cluster_source.hpp>
#include <thresher/io/frames/frame_source.hpp>
#include <thresher/io/hdf5/storage.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/root/trees.hpp>
#include <thresher/io/sky/format.hpp>
#include <thresher/jobs/describe.hpp>
#include <thresher/version.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace thresher::jobs {
namespace {

using io::hdf5::Node;
using Lines = std::vector<std::string>;

void list_datasets(Node const& start, Lines& lines) {
  constexpr int most = 40;
  int found = 0;
  auto const add = [&](Node const& dataset) {
    if (++found > most) return;
    lines.push_back(fmt::format("  {:<34} {} [{}]", dataset.path(), io::hdf5::type_name(dataset),
                                fmt::join(dataset.shape(), ", ")));
  };
  if (start.is_dataset()) add(start);
  bool const complete = !start.is_group() || start.visit_groups([&](Node const& group) {
    for (std::string const& name : group.children()) {
      if (auto const member = group.try_child(name); member && member->is_dataset()) add(*member);
    }
    return true;
  });
  if (found > most) lines.push_back(fmt::format("  and {} more", found - most));
  if (!complete) lines.emplace_back("  and more, beyond the limits of the search");
}

/// HDF5 would read zeros in place of a part that is missing, but our own reader refuses that.
void require_parts(Node const& output) {
  output.visit_groups([](Node const& group) {
    if (auto const data = group.try_child("clusters/data")) io::hdf5::Storage::open(*data, io::hdf5::numbers_of(*data));
    return true;
  });
}

std::string describe_column(std::string const& role, io::Column const& column) {
  return fmt::format("    {:<8} {}: {}{}, {}", role, column.path(), column.type().swapped ? "byte-swapped " : "",
                     column.type().name(), column.describe());
}

void describe_events(io::InputName const& input, Lines& lines) {
  auto const requests = define_analysis({}).fixed_requests;
  auto const catalogue = io::events::Catalogue::find(input, {.only = requests});
  auto const table = catalogue.open(requests);
  lines.push_back(fmt::format("thresher events reads {} events from {} ({})", table.events, catalogue.where(),
                              catalogue.container().describe()));
  for (std::size_t f = 0; f < requests.size(); ++f) {
    auto const& collection = table.collections[f];
    if (!collection) {
      lines.push_back(fmt::format("  no {}s", requests[f].collection));
      continue;
    }
    lines.push_back(fmt::format("  {}s, as {}, in {}", requests[f].collection, collection->name,
                                collection->wanted_types.front().name()));
    if (collection->rows) lines.push_back("    " + collection->rows->description);
    for (auto const& boundaries : collection->boundaries) {
      bool const counts = boundaries.kind == io::events::Boundaries::Kind::counts;
      lines.push_back(describe_column(counts ? "counts" : "offsets", *boundaries.column));
    }
    for (std::size_t i = 0; i < collection->fields.size(); ++i) {
      lines.push_back(describe_column(requests[f].fields[i].key, *collection->fields[i].values));
    }
  }
}

void describe_frames(io::InputName const& input, Lines& lines) {
  auto const file = io::frames::FrameSource::open(input);
  lines.push_back(fmt::format("thresher clusters reads {} frames of {} x {} {} from {} ({})", file->frames, file->rows,
                              file->cols, file->type.name(), file->where, file->description));
  if (file->detector == io::frames::Detector::jungfrau)
    lines.push_back("  they are JUNGFRAU's: pixels that switch their gain need " + io::option_name("gain_stages"));
  if (file->is_scrambled) lines.push_back("  they are scrambled, and need " + io::option_name("pixel_map"));
}

void describe_clusters(io::InputName const& input, Lines& lines) {
  auto const file = io::frames::ClusterSource::open(input, {});
  lines.push_back(fmt::format("thresher photons reads {0} clusters of {1}x{1} {2} in {3} frames from {4}",
                              file->clusters, file->layout.size, file->layout.type.name(), file->frames, file->where));
}

void describe_map(io::InputName const& input, Lines& lines) {
  MapReader const map({}, input.file.string() + (input.inside.empty() ? "" : ":" + input.inside));
  char const* const fields = map.components() == 1 ? "T" : map.rule.has_temperature ? "T, Q and U" : "Q and U";
  auto const& car = map.file->geometry;
  std::string const grid = car ? fmt::format("on a CAR grid of {} x {}", car->latitude.length, car->longitude.length)
                               : fmt::format("at nside {}, {}", map.nside, map.rule.nested ? "NESTED" : "RING");
  lines.push_back(fmt::format("thresher sht reads {} {}, from {}", fields, grid, map.file->where));
}

Lines describe_fits(io::InputName const& input) {
  auto file = io::fits::File::open(input);
  Lines lines;
  for (bool more = file.is_table(); more && lines.size() < 40; more = input.inside.empty() && file.next_table()) {
    std::vector<std::string> names;
    for (auto const& column : file.columns()) names.push_back(column.name);
    lines.push_back(fmt::format("{} is a table of {} rows: {}", file.where(), file.rows(), fmt::join(names, ", ")));
  }
  if (lines.empty())
    lines.push_back(fmt::format("{} is an image of [{}]", file.where(), fmt::join(file.image_shape(), ", ")));
  try {
    describe_map(input, lines);
  } catch (io::Error const& refusal) {
    lines.push_back(fmt::format("thresher sht cannot read it as a map: {}", refusal.what()));
  }
  return lines;
}

/// Lists the collections and scalars of a tree as an analysis names them, and then what cannot be read.
void describe_tree(io::events::Catalogue const& catalogue, Lines& lines) {
  io::events::Container const& tree = catalogue.container();
  lines.push_back(fmt::format("{} is {} of {} events", tree.where(), tree.describe(), tree.open({}).events));
  std::map<std::string, Lines> fields;
  Lines refused;
  for (std::size_t i = 0; i < tree.leaves().size(); ++i) {
    io::events::Leaf const& leaf = tree.leaves()[i];
    auto const& entry = catalogue.entries()[i];
    if (!leaf.refused_type.empty()) {
      refused.push_back(fmt::format("{} ({})", leaf.name, leaf.refused_type));
    } else if (!entry.field.empty()) {
      fields[entry.collection].push_back(entry.field == events::plain_field ? "plain numbers" : entry.field);
    }
  }
  for (auto const& [collection, names] : fields)
    lines.push_back(fmt::format("  {:<24} {}", collection.empty() ? "one an event" : collection, list_names(names)));
  if (!refused.empty()) lines.push_back(fmt::format("  {:<24} {}", "cannot be read", list_names(refused)));
}

Lines describe_root(io::InputName const& input) {
  constexpr std::size_t most = 20;
  Lines const trees = io::root::list_trees(input);
  Lines lines;
  for (std::string const& tree : std::span(trees).first(std::min(most, trees.size())))
    describe_tree(io::events::Catalogue::find({input.file, tree}, {}), lines);
  if (trees.size() > most) lines.push_back(fmt::format("and {} more trees", trees.size() - most));
  try {
    describe_events(input, lines);
  } catch (io::Error const& refusal) {
    lines.push_back(fmt::format("thresher events cannot run the dilepton analysis on it: {}", refusal.what()));
  }
  return lines;
}

}  // namespace

Lines describe_file(std::string const& input) {
  auto const name = io::root::parse_input(input);
  if (io::root::is_root_file(name.file)) return describe_root(name);
  Lines lines;
  if (bool const is_raw = io::frames::FrameSource::is_raw(name.file);
      is_raw || io::frames::ClusterSource::is_clust(name.file)) {
    is_raw ? describe_frames(name, lines) : describe_clusters(name, lines);
    return lines;
  }
  if (std::filesystem::is_regular_file(name.file) && io::sky::format_of(name.file) == io::sky::Format::fits)
    return describe_fits(name);
  Node const start = Node::open(name);
  lines.push_back(start.where() + " holds");
  list_datasets(start, lines);
  if (Node const root = start.child("/"); root.has_attribute("thresher_format")) {
    if (root.has_attribute("parts")) require_parts(root);
    lines.push_back(fmt::format("written by thresher {} in format {}, on backend {}",
                                root.text_attribute("thresher_version"), root.integer_attribute("thresher_format"),
                                root.text_attribute("backend")));
    lines.push_back("  " + root.text_attribute("command_line"));
    if (root.try_child("analysis") && (!root.try_child("skim") || root.has_attribute("part"))) return lines;
    if (start.is_group() && start.try_child("clusters/data")) describe_clusters(name, lines);
    if (root.has_attribute("frames_searched") || root.try_child("histograms") || root.try_child("inputs") ||
        root.try_child("alm") || root.try_child("cl"))
      return lines;
  }
  Lines refusals;
  for (auto const& [command, describe] : {std::pair{"events", &describe_events},
                                          std::pair{"clusters", &describe_frames}, std::pair{"sht", &describe_map}}) {
    try {
      describe(name, lines);
    } catch (io::Error const& refusal) {
      refusals.push_back(fmt::format("thresher {} cannot read it: {}", command, refusal.what()));
    }
  }
  if (refusals.size() == 3) lines.insert(lines.end(), refusals.begin(), refusals.end());
  return lines;
}

Lines describe_platform() {
  Lines lines = engine::describe_engines();
  lines.insert(lines.begin(), fmt::format("thresher {}", version));
  lines.push_back(fmt::format("CPU       {} cores", engine::available_cores()));
  lines.push_back(fmt::format("HDF5      {}", io::hdf5::library_version()));
  return lines;
}

}  // namespace thresher::jobs
