// This file chooses the analysis that the options ask for, and compiles it for the inputs.

#include "events/job.hpp"

#include <thresher/io/input_file.hpp>
#include <thresher/io/option_name.hpp>

namespace thresher::jobs {

analysis::Definition define_analysis(EventsOptions const& options) {
  if (options.keep) return define_conversion(options);
  if (options.analysis == "adl") return analysis::adl(options.btag, io::option_name);
  if (options.is_dilepton()) {
    std::vector<analysis::Flavour> flavours(flavour_count);
    for (std::size_t f = 0; f < flavour_count; ++f) flavours[f] = {flavour_names[f], options.cuts[f]};
    return analysis::dilepton(flavours, jagged::Bins::equal(options.bins, options.range.first, options.range.second));
  }
  auto const read = [](std::filesystem::path const& path, std::size_t most) {
    return io::InputFile(path).text(static_cast<std::int64_t>(most));
  };
  return analysis::parse(options.analysis, read(options.analysis, analysis::max_file_bytes + 1), read);
}

EventsJob::EventsJob(EventsOptions const& options)
    : options_(options),
      definition_(define_analysis(options)),
      dataset_(options.inputs, options.opened, {definition_.hints, definition_.fixed_requests}) {
  require(!options.inputs.empty(), "events: there are no inputs");
  require(options.first_event >= 0, "events: first_event is ", options.first_event);
  require(options.max_events >= 0, "events: max_events is ", options.max_events);
  require(options.batch_bytes <= EventsOptions::max_batch_bytes, "events: batch_bytes is ", options.batch_bytes);
  require(options.readers >= 0 && options.readers <= EventsOptions::max_readers, "events: readers is ",
          options.readers);
  compiled_ = definition_.compile(dataset_.schema());
  // A later input may need a wider type than the first one showed.
  if (definition_.fixed_requests.empty() && dataset_.check(compiled_.requests))
    compiled_ = definition_.compile(dataset_.schema());
  std::int64_t const total = dataset_.starts().back();
  range_.begin = std::min(options.first_event, total);
  range_.end = range_.begin + std::min(options.max_events, total - range_.begin);
  if (options.first_event > 0 && options.first_event >= total)
    compiled_.notices.insert(compiled_.notices.begin(), message("the input ends before event ", options.first_event));
}

}  // namespace thresher::jobs
