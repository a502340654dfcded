// This file chooses the analysis that the options ask for, opens the inputs of each sample, and compiles it for those.

#include "events/job.hpp"
#include "events/sources.hpp"

#include <thresher/io/input_file.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/root/trees.hpp>

#include <fmt/format.h>
#include <libdeflate.h>

namespace thresher::jobs {
namespace {

Range overlap(Range a, Range b) {
  std::int64_t const begin = std::clamp(a.begin, b.begin, b.end);
  return {begin, std::clamp(a.end, begin, b.end)};
}

}  // namespace

analysis::Definition define_analysis(EventsOptions const& options) {
  if (options.keep) return define_conversion(options);
  if (options.analysis == "adl") return analysis::adl(options.btag, io::option_name);
  if (options.is_dilepton()) {
    std::vector<analysis::Flavour> flavours(flavour_count);
    for (std::size_t f = 0; f < flavour_count; ++f) flavours[f] = {flavour_names[f], options.cuts[f]};
    return analysis::dilepton(flavours, jagged::Bins::equal(options.bins, options.range.first, options.range.second));
  }
  bool const has_fileset = options.inputs.size() == 1 && is_fileset(options.inputs.front());
  return analysis::parse(options.analysis, io::InputFile(options.analysis).text(analysis::max_file_bytes + 1),
                         read_named_file, has_fileset ? options.inputs.front() : "");
}

std::int64_t check_for_parts(EventsOptions const& options) {
  std::vector<std::filesystem::path> files;
  for (SampleRecord const& own : list_samples(define_analysis(options), options)) {
    for (SourceRecord const& source : own.sources) files.push_back(io::root::parse_input(source.name).file);
  }
  auto const count = std::ssize(files);
  files.insert(files.end(), options.inputs.begin(), options.inputs.end());
  files.emplace_back(options.analysis);
  io::OutputFile const checked(options.output.path, io::OutputFormat::hdf5, options.output.overwrite, files);
  return count;
}

void EventsOptions::check() const {
  require(first_event >= 0, "events: first_event is ", first_event);
  require(max_events >= 0, "events: max_events is ", max_events);
  require(batch_bytes <= max_batch_bytes, "events: batch_bytes is ", batch_bytes);
  require(readers >= 0 && readers <= max_readers, "events: readers is ", readers);
  if (!part) return;
  require(part->first >= 0 && part->first < part->second && part->second <= max_parts, io::option_name("part"), " is ",
          part->first, "/", part->second, ", but counts from 0/N to N-1/N, for N up to ", max_parts);
}

EventsJob::EventsJob(EventsOptions const& options) : options_(options), definition_(define_analysis(options)) {
  options.check();
  std::int64_t const most = std::numeric_limits<std::int64_t>::max();
  auto const [part, parts] = options.part.value_or(std::pair(0, 0));
  record_ = {
      .text = definition_.text,
      .is_dilepton = options.is_dilepton(),
      .uses_entry = definition_.uses_entry,
      .luminosity = definition_.luminosity,
      .stretch = {options.first_event, options.first_event + std::min(options.max_events, most - options.first_event)},
      .skips_unreadable = options.skip_unreadable,
      .part = part,
      .parts = parts,
      .samples = list_samples(definition_, options)};
  for (SampleRecord const& own : record_.samples) inputs_ += std::ssize(own.sources);
  std::size_t first = 0;
  std::size_t open_files = 0;
  for (SampleRecord& own : record_.samples) {
    Opened& opened = opened_.emplace_back(open_inputs(own, first));
    if (opened.dataset) {
      compile(own, opened, first);
      choose_events(own, opened, first);
      open_files += std::min(opened.places.size(), io::events::Dataset::max_open_files);
      if (open_files > 4 * io::events::Dataset::max_open_files) opened.dataset->close_files();
    }
    first += own.sources.size();
  }
  check_spellings();
}

/// Each input is cut into as many shares as there are parts, and each part takes as many of those as there are inputs.
/// So a part knows its files without opening any. A file that may be left out goes whole to one part.
Range EventsJob::share_of_input(std::size_t input) const {
  std::int64_t const parts = std::max<std::int64_t>(record_.parts, 1);
  std::int64_t const before = record_.part * inputs_ - static_cast<std::int64_t>(input) * parts;
  Range const share = overlap({before, before + inputs_}, {0, parts});
  if (!options_.skip_unreadable) return share;
  return {0, share.begin == 0 && share.size() > 0 ? parts : 0};
}

EventsJob::Opened EventsJob::open_inputs(SampleRecord& own, std::size_t first) {
  auto const is_own = [&](SourceRecord const& source) {
    return share_of_input(first + (&source - own.sources.data())).size() > 0;
  };
  if (std::ranges::none_of(own.sources, is_own)) return {};
  bool const needs_all = !definition_.is_separable || record_.stretch.size() < std::numeric_limits<std::int64_t>::max();
  bool const needs_runs = own.sample.cross_section && !own.sample.sum_of_weights && !definition_.runs_keys.empty();
  io::events::Search const search{definition_.hints, definition_.fixed_requests};
  Opened opened;
  std::vector<std::string> names;
  std::map<std::size_t, std::shared_ptr<io::events::Catalogue const>> by_caller;
  for (std::size_t i = 0; i < own.sources.size(); ++i) {
    SourceRecord& source = own.sources[i];
    if (!needs_all && !is_own(source)) continue;
    try {
      auto const events = options_.open ? options_.open(first + i, source.name, false) : nullptr;
      if (!events && options_.skip_unreadable) io::events::Catalogue::find(io::root::parse_input(source.name), search);
      if (needs_runs && is_own(source)) {
        auto const runs = events ? options_.open(first + i, source.name, true) : open_runs(source.name);
        if (runs) source.generated = sum_in_runs(*runs, definition_.runs_keys);
      }
      if (events) by_caller[names.size()] = events;
      names.push_back(source.name);
      opened.places.push_back(i);
    } catch (io::Error const& fault) {
      if (!options_.skip_unreadable || dynamic_cast<io::root::Unsupported const*>(&fault) != nullptr) throw;
      if (names.empty() && i + 1 == own.sources.size() && record_.parts == 0)
        throw io::Error("no input is left to analyse", fault.what());
      source = {.name = source.name, .events = 0, .is_skipped = true};
      notices_.push_back(fmt::format("an input is left out: {}", fault.what()));
    }
  }
  if (!names.empty()) opened.dataset = std::make_unique<io::events::Dataset>(names, by_caller, search);
  return opened;
}

void EventsJob::compile(SampleRecord& own, Opened const& opened, std::size_t first) {
  analysis::Sample const& sample = own.sample;
  std::vector<std::string> without_runs;
  for (std::size_t const place : opened.places) {
    if (share_of_input(first + place).size() > 0 && std::isnan(own.sources[place].generated))
      without_runs.push_back(own.sources[place].name);
  }
  bool const sums_weights = sample.cross_section && !sample.sum_of_weights && !without_runs.empty();
  auto const compile_now = [&] {
    events::Schema const& schema = opened.dataset->schema();
    if (sample.name.empty()) return definition_.compile(schema);
    try {
      return definition_.compile_sample(schema, sample, sums_weights);
    } catch (io::Error const& fault) {
      throw io::Error("in the sample " + sample.name, fault.what());
    }
  };
  analysis::Compiled compiled = compile_now();
  // A later input may need a wider type than the first one showed.
  if (definition_.fixed_requests.empty() && opened.dataset->check(compiled.requests)) compiled = compile_now();
  notices_.insert(notices_.end(), compiled.notices.begin(), compiled.notices.end());
  if (sums_weights && !definition_.runs_keys.empty()) {
    notices_.push_back(
        fmt::format("no Runs tree has the generator weights of {}, so those of the events are summed, "
                    "which is wrong for a skim",
                    list_names(without_runs)));
  }
  for (std::filesystem::path const& file : compiled.files) {
    if (!checksums_.contains(file)) {
      std::string const bytes = io::InputFile(file).text(std::numeric_limits<std::int64_t>::max());
      checksums_[file] = libdeflate_crc32(0, bytes.data(), bytes.size());
    }
    own.checksums.push_back(checksums_[file]);
  }
  own.compiled = std::move(compiled);
}

void EventsJob::choose_events(SampleRecord& own, Opened& opened, std::size_t first) {
  std::vector<std::int64_t> const& starts = opened.dataset->starts();
  std::int64_t const parts = std::max<std::int64_t>(record_.parts, 1);
  opened.range = overlap({record_.stretch.begin, record_.stretch.begin}, {0, starts.back()});
  for (std::size_t d = 0; d < opened.places.size(); ++d) {
    SourceRecord& source = own.sources[opened.places[d]];
    source.events = starts[d + 1] - starts[d];
    auto const after = [&](std::int64_t shares) {
      return starts[d] + source.events / parts * shares + source.events % parts * shares / parts;
    };
    Range const share = share_of_input(first + opened.places[d]);
    Range const chosen = overlap(record_.stretch, {after(share.begin), after(share.end)});
    if (chosen.size() == 0) continue;
    source.analysed = {chosen.begin - starts[d], chosen.end - starts[d]};
    opened.range = {opened.range.size() == 0 ? chosen.begin : opened.range.begin, chosen.end};
  }
  if (options_.first_event > 0 && options_.first_event >= starts.back())
    notices_.insert(notices_.begin(), message("the input ends before event ", options_.first_event));
}

std::unique_ptr<Sink> EventsJob::open_sink() {
  std::vector<std::filesystem::path> files(options_.inputs.begin(), options_.inputs.end());
  for (std::size_t s = 0; s < opened_.size(); ++s) {
    SampleRecord const& own = record_.samples[s];
    for (SourceRecord const& source : own.sources) {
      if (source.is_skipped || source.events == SourceRecord::unseen)
        files.push_back(io::root::parse_input(source.name).file);
    }
    if (!own.compiled) continue;
    files.insert(files.end(), own.compiled->files.begin(), own.compiled->files.end());
    files.insert(files.end(), opened_[s].dataset->files().begin(), opened_[s].dataset->files().end());
  }
  return open_events_file(options_.output, name_of(options_.execution.backend), files, record_, report_);
}

}  // namespace thresher::jobs
