#include "events/sources.hpp"

#include <thresher/io/input_file.hpp>
#include <thresher/io/root/trees.hpp>

#include <fmt/format.h>
#include <glob.h>
#include <libdeflate.h>

#include <set>

namespace thresher::jobs {
namespace {

std::string gunzipped(std::string_view packed, std::size_t most, std::string const& where) {
  std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> const state(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string text(std::min(8 * packed.size(), most), ' ');
  std::size_t size = 0;
  while (!packed.empty()) {
    std::size_t taken = 0;
    std::size_t given = 0;
    auto const outcome = libdeflate_gzip_decompress_ex(state.get(), packed.data(), packed.size(), text.data() + size,
                                                       text.size() - size, &taken, &given);
    if (outcome == LIBDEFLATE_INSUFFICIENT_SPACE) {
      if (text.size() == most) return text;
      text.resize(std::min(4 * text.size(), most));
      continue;
    }
    if (outcome != LIBDEFLATE_SUCCESS) throw io::Error(where, "is packed with gzip, but damaged or cut short");
    packed.remove_prefix(taken);
    size += given;
  }
  text.resize(size);
  return text;
}

bool is_url(std::string const& name) { return name.find("://") != std::string::npos; }

/// Returns the files that a sample's entry stands for, in the order of their bytes.
std::vector<std::string> files_matching(std::string const& pattern, analysis::Sample const& sample) {
  if (is_url(pattern)) return {pattern};
  std::string const plain = sample.folder / pattern;
  std::error_code ignored;
  if (pattern.find_first_of("*?[") == std::string::npos || std::filesystem::exists(plain, ignored)) return {plain};
  std::string folder;
  for (char const c : sample.folder.native())
    folder.append(std::string_view("*?[\\").find(c) == std::string::npos ? "" : "\\").push_back(c);
  glob_t found{};
  int const outcome = ::glob((std::filesystem::path(folder) / pattern).c_str(), GLOB_NOSORT, nullptr, &found);
  std::vector<std::string> files(found.gl_pathv, found.gl_pathv + (outcome == 0 ? found.gl_pathc : 0));
  ::globfree(&found);
  if (files.empty()) throw io::Error(sample.place, fmt::format("no file of '{}' matches {}", sample.name, plain));
  std::ranges::sort(files);
  return files;
}

SampleRecord with_inputs(analysis::Sample const& sample) {
  SampleRecord record{sample};
  std::filesystem::path const here = std::filesystem::current_path();
  std::set<std::filesystem::path> seen;
  for (auto const& [pattern, tree] : sample.files) {
    for (std::string name : files_matching(pattern, sample)) {
      if (!tree.empty()) name.append(tree.starts_with('/') ? ":" : ":/").append(tree);
      if (!seen.insert((here / name).lexically_normal()).second)
        throw io::Error(sample.place, fmt::format("'{}' has {} twice", sample.name, name));
      record.sources.push_back({name});
    }
  }
  return record;
}

}  // namespace

std::string read_named_file(std::filesystem::path const& path, std::size_t most) {
  std::string bytes = io::InputFile(path).text(static_cast<std::int64_t>(most));
  return bytes.starts_with("\x1F\x8B") && bytes.size() < most ? gunzipped(bytes, most, path) : bytes;
}

bool is_fileset(std::string const& input) {
  return lowercase(input).ends_with(".json") || lowercase(input).ends_with(".json.gz");
}

std::vector<SampleRecord> list_samples(analysis::Definition const& definition, EventsOptions const& options) {
  std::vector<std::string> const& inputs = options.inputs;
  std::vector<SampleRecord> samples;
  if (definition.samples.empty()) {
    require(!inputs.empty(), "events: there are no inputs, and the analysis has no [samples]");
    auto const fileset = std::ranges::find_if(inputs, is_fileset);
    if (fileset != inputs.end())
      throw io::Error(*fileset, "a fileset must be the only input, and needs an analysis file");
    samples.emplace_back();
    for (std::string const& name : inputs) samples.front().sources.push_back({name});
    return samples;
  }
  if (!inputs.empty() && !is_fileset(inputs.front()))
    throw io::Error(options.analysis,
                    "has [samples] that name their files, so the only input that it takes is a fileset");
  std::ranges::transform(definition.samples, std::back_inserter(samples), with_inputs);
  return samples;
}

std::shared_ptr<io::events::Catalogue const> open_runs(std::string const& input) {
  std::filesystem::path const file = io::root::parse_input(input).file;
  if (!io::root::is_root_file(file) || std::ranges::count(io::root::list_trees({file, ""}), "/Runs") == 0)
    return nullptr;
  return std::make_shared<io::events::Catalogue>(io::root::open_tree({file, "/Runs"}));
}

double sum_in_runs(io::events::Catalogue const& runs, std::vector<std::string> const& keys) {
  auto const key = std::ranges::find_if(
      keys, [&](std::string const& each) { return find_scalar(runs.contents(), each, runs.where()) != nullptr; });
  if (key == keys.end()) return NAN;
  events::Request const request{"", {{*key}}};
  double sum = 0;
  for (std::int64_t done = 0, all = runs.open({&request, 1}).events; done < all;) {
    io::events::EventTable const table = runs.open({&request, 1}, done, all);
    std::vector<double> values(table.events);
    table.collections.front().value().fields.front().values->read(0, std::span(values));
    sum = std::accumulate(values.begin(), values.end(), sum);
    done += table.events;
  }
  if (!std::isfinite(sum)) throw io::Error(runs.where(), "is damaged: its sum of generator weights is not finite");
  return sum;
}

}  // namespace thresher::jobs
