// This file reads the samples of a fileset, in the forms that coffea takes and writes.

#include "document.hpp"
#include "json_file.hpp"

#include <fmt/format.h>

namespace thresher::analysis {
namespace {

using Dataset = nlohmann::ordered_json;

/// Returns the value under the first of these keys that has one, or null.
Dataset first_of(Dataset const& owner, std::initializer_list<char const*> keys) {
  for (char const* const key : keys) {
    if (owner.contains(key) && !owner.at(key).is_null()) return owner.at(key);
  }
  return nullptr;
}

void add_metadata(Dataset const& metadata, Sample& sample) {
  auto const is_set = [&](std::initializer_list<char const*> keys, bool wanted) {
    Dataset const flag = first_of(metadata, keys);
    return flag == wanted || flag == (wanted ? 1 : 0) || flag == (wanted ? "True" : "False");
  };
  if (Dataset const process = first_of(metadata, {"process"}); process.is_string())
    sample.process = as_label(process.get<std::string>());
  if (Dataset const variation = first_of(metadata, {"variation"}); variation.is_string())
    sample.variation = as_label(variation.get<std::string>());
  Dataset const cross_section = first_of(metadata, {"xsec", "cross_section", "crossSection"});
  sample.is_data = is_set({"is_data", "isData"}, true) || is_set({"is_mc", "isMC"}, false) ||
                   (sample.process == "data" && cross_section.is_null());
  if (sample.is_data || cross_section.is_null()) return;
  require(cross_section.is_number() && cross_section > 0, "its cross-section must be a number above 0");
  sample.cross_section = cross_section.get<double>();
}

/// coffea analyses only the events in a file's steps, and its `max_chunks` shortens their list.
bool is_whole(Dataset const& file) {
  Dataset const steps = first_of(file, {"steps"});
  if (steps.is_null()) return true;
  Dataset reached = 0;
  for (Dataset const& step : steps) {
    if (step.at(0) != reached) return false;
    reached = step.at(1);
  }
  return reached == first_of(file, {"num_entries"});
}

void add_files(Dataset const& dataset, Sample& sample) {
  Dataset const& files = dataset.is_array() ? dataset : dataset.at("files");
  require(files.is_structured(), "its files must be a list, or lead to the names of their trees");
  Dataset const usual = first_of(dataset, {"treename"});
  for (auto const& [key, value] : files.items()) {
    require(is_whole(value), "the 'steps' of ", key,
            " do not run from 0 to its 'num_entries', but files are analysed whole; remove them to allow that");
    Dataset const tree = files.is_array() ? usual : value.is_object() ? first_of(value, {"object_path"}) : value;
    sample.files.push_back(
        {files.is_array() ? value.get<std::string>() : key, tree.is_null() ? "" : tree.get<std::string>()});
  }
}

}  // namespace

std::vector<Sample> read_fileset(std::filesystem::path const& path, ReadFile const& read) {
  std::vector<Sample> samples;
  auto const refusal = [&](std::string const& cause) {
    return InputError(path, fmt::format("cannot serve as a fileset of coffea's: {}{}",
                                        samples.empty() ? "" : "in '" + samples.back().name + "', ", cause));
  };
  try {
    Dataset const all = Dataset::parse(read_json_text(path, read));
    require(all.is_object() && !all.empty(), "it must lead from the names of datasets to their files");
    for (auto const& [key, dataset] : all.items()) {
      std::string const name = as_label(key);
      bool const is_new = !name.empty() && std::ranges::count(samples, name, &Sample::name) == 0;
      Sample& sample = samples.emplace_back(Sample{.name = name, .folder = path.parent_path(), .place = path});
      require(is_new, "the name is empty or taken");
      add_files(dataset, sample);
      add_metadata(first_of(dataset, {"metadata"}), sample);
    }
  } catch (Dataset::exception const& fault) {
    throw refusal(cause_of(fault));
  } catch (std::invalid_argument const& fault) {
    throw refusal(fault.what());
  }
  return samples;
}

}  // namespace thresher::analysis
