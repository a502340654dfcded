// This file joins the outputs of several runs of one analysis. It adds their exact sums, and passes those and their
// columns to the same Sink as a single run would.

#include "events/record.hpp"

#include <thresher/core/name_search.hpp>
#include <thresher/io/hdf5/column.hpp>
#include <thresher/io/option_name.hpp>
#include <thresher/io/root/trees.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <set>

namespace thresher::jobs {
namespace {

/// Names one of the files, and says where its columns belong.
struct Merged {
  std::filesystem::path file;
  /// Parts come in the order of their numbers, and stretches in that of their events.
  std::pair<std::int64_t, Range> place;
  /// It has the columns of these samples.
  std::vector<bool> has_sample{};
  /// The inputs of the files before it have so many events that it has not counted.
  std::int64_t events_before = 0;
};

/// Adds up the records of the files, and refuses those that do not make one run.
class RecordJoiner {
 public:
  void add(std::filesystem::path const& file, Record record) {
    file_ = file;
    Merged& merged = files_.emplace_back(Merged{file, {record.part, record.stretch}});
    for (SampleRecord const& own : record.samples) merged.has_sample.push_back(own.compiled.has_value());
    if (files_.size() == 1) return void(whole_ = std::move(record));
    expect(record.text == whole_.text && record.is_dilepton == whole_.is_dilepton, "comes from another analysis");
    expect(record.parts == whole_.parts && record.skips_unreadable == whole_.skips_unreadable &&
               (record.parts == 0 || record.stretch == whole_.stretch),
           "comes from a run that was divided differently, or had other options");
    expect(std::ranges::equal(record.samples, whole_.samples, have_same_layout),
           "has other samples, corrections, histograms or types of columns");
    bool has_same_inputs = true;
    for (std::size_t s = 0; s < record.samples.size(); ++s) {
      has_same_inputs = has_same_inputs && std::ranges::equal(record.samples[s].sources, whole_.samples[s].sources, {},
                                                              &SourceRecord::name, &SourceRecord::name);
    }
    if (!has_same_inputs || has_joined_inputs_) return append_inputs(record, merged);
    for (std::size_t s = 0; s < record.samples.size(); ++s) join(record.samples[s], whole_.samples[s]);
  }

  /// Checks that nothing is there twice, and that nothing is missing in between.
  Record finish() {
    if (has_joined_inputs_) return whole_;
    std::ranges::stable_sort(files_, {}, &Merged::place);
    std::vector<std::string> missing;
    for (std::int64_t part = 0; part < whole_.parts; ++part) {
      if (!std::ranges::binary_search(files_, part, {}, [](Merged const& own) { return own.place.first; }))
        missing.push_back(fmt::format("{}/{}", part, whole_.parts));
    }
    for (std::size_t i = 1; i < files_.size(); ++i) {
      auto const& [part, stretch] = files_[i].place;
      auto const& [part_before, before] = files_[i - 1].place;
      if (whole_.parts > 0 ? part == part_before : stretch.begin < before.end)
        throw io::Error(files_[i].file, fmt::format("has events that {} has too", files_[i - 1].file.string()));
      if (whole_.parts == 0 && stretch.begin > before.end)
        missing.push_back(fmt::format("events {} to {}", before.end, stretch.begin - 1));
    }
    if (!missing.empty()) throw io::Error(files_.front().file, "cannot be merged without " + list_names(missing));
    whole_.stretch = {files_.front().place.second.begin, files_.back().place.second.end};
    whole_.part = whole_.parts = 0;
    return whole_;
  }

  std::vector<Merged> const& files() const { return files_; }

 private:
  void expect(bool holds, std::string const& otherwise) const {
    if (!holds)
      throw io::Error(file_,
                      fmt::format("cannot be merged with {}, as it {}", files_.front().file.string(), otherwise));
  }

  void join(SampleRecord& more, SampleRecord& all) const {
    if (!all.compiled) {
      all.compiled = std::move(more.compiled);
      all.checksums = more.checksums;
    }
    for (std::size_t i = 0; i < all.sources.size(); ++i) {
      SourceRecord const& other = more.sources[i];
      SourceRecord& own = all.sources[i];
      if (other.events == SourceRecord::unseen) continue;
      bool const both_read = own.analysed.size() > 0 && other.analysed.size() > 0;
      expect((own.events == SourceRecord::unseen || own.events == other.events) &&
                 (!both_read || own.is_skipped == other.is_skipped),
             fmt::format("could read another number of events in {}", own.name));
      own.events = other.events;
      own.is_skipped = own.is_skipped || other.is_skipped;
      if (!std::isnan(other.generated)) own.generated = other.generated;
      if (other.analysed.size() == 0) continue;
      own.analysed = both_read ? Range{std::min(own.analysed.begin, other.analysed.begin),
                                       std::max(own.analysed.end, other.analysed.end)}
                               : other.analysed;
    }
  }

  /// Runs on different inputs make the run on all of those, in this order.
  void append_inputs(Record const& record, Merged& merged) {
    auto const is_whole = [](Record const& own) {
      return own.parts == 0 && own.stretch.begin == 0 && own.stretch.end >= own.samples.front().offsets().back();
    };
    SampleRecord& all = whole_.samples.front();
    expect(
        all.sample.name.empty() && is_whole(whole_) && is_whole(record) && (has_joined_inputs_ || files_.size() == 2),
        "has other inputs; give all jobs the same inputs, and each its " + io::option_name("part"));
    expect(!record.uses_entry || record.is_dilepton,
           "has other inputs, and so counts 'entry' from 0 again; divide the work with " + io::option_name("part"));
    merged.events_before = all.offsets().back();
    if (!has_joined_inputs_) {
      for (SourceRecord const& source : all.sources) names_.insert(plain_name(source));
    }
    for (SourceRecord const& source : record.samples.front().sources) {
      if (names_.contains(plain_name(source)))
        throw io::Error(file_, fmt::format("has {}, as an earlier file does", source.name));
      all.sources.push_back(source);
    }
    for (SourceRecord const& source : record.samples.front().sources) names_.insert(plain_name(source));
    whole_.stretch.end = std::numeric_limits<std::int64_t>::max();
    has_joined_inputs_ = true;
  }

  std::string plain_name(SourceRecord const& source) const { return (here_ / source.name).lexically_normal(); }

  std::filesystem::path here_ = std::filesystem::current_path();
  /// These are the plain names of the inputs that have been joined.
  std::set<std::string> names_;
  Record whole_;
  std::vector<Merged> files_;
  std::filesystem::path file_;
  bool has_joined_inputs_ = false;
};

/// Passes a stored column on as the engine has given it. `shift` is added to whole numbers.
void copy_column(io::hdf5::Node const& root, std::string const& path, events::Recipe::Output const& output,
                 std::int64_t shift, Sink& sink, Callbacks const& callbacks) {
  constexpr std::int64_t step = 1 << 19;
  io::hdf5::DatasetColumn const column(root.child(path));
  std::int64_t const more = output.has_sizes ? 1 : 0;
  with_type(output.type, [&]<class T>(T /*type*/) {
    std::vector<T> values;
    for (std::int64_t first = 0; first + more < column.size(); first += step) {
      values.resize(std::min(step + more, column.size() - first));
      column.read(first, std::span(values));
      if constexpr (std::is_same_v<T, std::int64_t>) {
        for (std::int64_t i = 0; i + more < std::ssize(values); ++i)
          values[i] = output.has_sizes ? values[i + 1] - values[i] : values[i] + shift;
        values.resize(values.size() - more);
      }
      sink.take({{path, Array::borrowing(output.type, std::as_bytes(std::span(values)))}});
      if (callbacks.cancelled && callbacks.cancelled()) throw Cancelled();
    }
  });
}

}  // namespace

EventsReport merge_events(std::vector<std::filesystem::path> const& files, Output const& output,
                          Callbacks const& callbacks) {
  require(!files.empty(), "merge: there are no files");
  Stopwatch const clock;
  EventsReport report;
  RecordJoiner joiner;
  std::set<std::string> backends;
  std::int64_t done = 0;
  for (std::filesystem::path const& file : files) {
    joiner.add(file, load_record(file, report.totals));
    backends.insert(io::hdf5::Node::open({file, ""}).text_attribute("backend"));
    callbacks.report(++done, 2 * std::ssize(files));
  }
  Record record = joiner.finish();
  std::vector<std::filesystem::path> kept = files;
  for (SampleRecord const& own : record.samples) {
    for (SourceRecord const& source : own.sources) kept.push_back(io::root::parse_input(source.name).file);
  }
  auto const sink = open_events_file(output, fmt::format("{}", fmt::join(backends, " and ")), kept, record, report);
  for (Merged const& merged : joiner.files()) {
    auto const root = io::hdf5::Node::open({merged.file, ""});
    for (std::size_t s = 0; s < record.samples.size(); ++s) {
      if (!merged.has_sample[s]) continue;
      // Of the analyses that get here with other inputs, only the dilepton one has indices of events.
      std::int64_t const shift = record.is_dilepton ? merged.events_before : 0;
      for (auto const& column : record.samples[s].compiled.value().recipe.outputs) {
        if (!column.name.empty())
          copy_column(root, record.samples[s].group() + column.name, column, shift, *sink, callbacks);
      }
    }
    callbacks.report(++done, 2 * std::ssize(files));
  }
  sink->finish(report.totals);
  sink->commit();
  report.seconds = clock.seconds();
  return report;
}

}  // namespace thresher::jobs
