#include "device.hpp"
#include "events/stream.hpp"

#include <thresher/core/detail/histogram.hpp>
#include <thresher/core/device_timer.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/events/dilepton.hpp>

namespace thresher::jobs {
namespace {

using io::events::EventBlock;

template <class T, class Exec>
Vector<T const, Exec> view_at(Bytes block, std::size_t position, std::int64_t size) {
  return Vector<T const, Exec>(reinterpret_cast<T const*>(block.data() + position), size);
}

template <class Real, class Exec>
Leptons<Real, Exec> leptons_in(Bytes block, EventBlock::Part const& part, std::int64_t events) {
  Leptons<Real, Exec> leptons;
  leptons.offsets = view_at<std::int64_t, Exec>(block, part.offsets, events + 1);
  leptons.pt = view_at<Real, Exec>(block, part.fields[0], part.objects);
  leptons.eta = view_at<Real, Exec>(block, part.fields[1], part.objects);
  leptons.phi = view_at<Real, Exec>(block, part.fields[2], part.objects);
  if (part.fields.size() > 3) leptons.charge = view_at<std::int32_t, Exec>(block, part.fields[3], part.objects);
  return leptons;
}

/// What all batches of a run share.
template <class Exec>
struct Analysis {
  EventsOptions const& options;
  Survey const& survey;
  Range range;
  PairSink const& sink;
  Callbacks const& callbacks;
  std::array<PerFlavour<std::optional<DileptonPlan<Exec>>>, Pipeline<Exec>::lanes> plans{};
  std::vector<detail::Histogram<Exec>> histograms{};
  Streamed totals{};
};

template <class Exec>
class EventBatch : public Batch<Exec> {
 public:
  EventBatch(Analysis<Exec>& analysis, BlockSource::Item item)
      : analysis_(analysis), block_(std::move(item.block)), first_event_(item.first_event) {
    for (std::size_t f = 0; f < flavour_count; ++f) {
      if (block_.part(f) != nullptr) flavours_.push_back(f);
    }
  }

  std::size_t input_bytes() const override { return block_.bytes(); }

  void read(std::span<std::byte> input) override { block_.read(input); }

  void submit(Exec const& exec, int lane, Bytes input) override {
    std::int64_t const events = block_.events();
    for (std::size_t const f : flavours_) {
      auto& plan = analysis_.plans[lane][f];
      if (!plan || plan->capacity() < events) plan.emplace(exec, events + events / 4);
      EventBlock::Part const& part = *block_.part(f);
      DileptonOptions const options{analysis_.options.cuts[f], first_event_};
      if (part.types.front() == NumberType::of<float>()) {
        plan->submit(exec, leptons_in<float, Exec>(input, part, events), options);
      } else {
        plan->submit(exec, leptons_in<double, Exec>(input, part, events), options);
      }
    }
  }

  std::vector<Bytes> collect(Exec const& exec, int lane) override {
    std::vector<Bytes> outputs;
    for (std::size_t const f : flavours_) {
      auto const pairs = analysis_.plans[lane][f]->collect();  // NOLINT(bugprone-unchecked-optional-access)
      analysis_.histograms[f].fill(exec, Vector<double const, Exec>(pairs.mass));
      analysis_.totals.flavours[f].pairs += length(pairs.mass);
      outputs.push_back(bytes_of(pairs.event));
      outputs.push_back(bytes_of(pairs.mass));
    }
    analysis_.totals.column_bytes += block_.stored_bytes();
    analysis_.callbacks.report(first_event_ + block_.events() - analysis_.range.begin, analysis_.range.size());
    return outputs;
  }

  void write(std::span<Bytes const> outputs) override {
    for (std::size_t i = 0; i < flavours_.size(); ++i) {
      analysis_.sink(flavours_[i], values_in<std::int64_t>(outputs[2 * i]), values_in<double>(outputs[2 * i + 1]));
    }
  }

 private:
  Analysis<Exec>& analysis_;
  EventBlock block_;
  std::int64_t first_event_;
  std::vector<std::size_t> flavours_;
};

template <class Exec>
Streamed stream_on(Exec const& exec, Analysis<Exec> analysis, Timings* timings) {
  KernelTimer<Exec> kernel_timer(exec, timings);
  for (char const* const flavour : flavour_names) {
    analysis.histograms.emplace_back(exec, message("thresher::events::", flavour, "_mass"), analysis.options.axis);
  }
  BlockSource source(analysis.options, analysis.survey, analysis.range, open_leptons(analysis.options), lepton_types);
  int const readers = analysis.options.readers;
  Pipeline<Exec> pipeline({readers > 0 ? readers : engine::default_readers(exec), timings});
  pipeline.run(exec, [&]() -> std::unique_ptr<Batch<Exec>> {
    auto item = source.next();
    if (!item) return nullptr;
    return std::make_unique<EventBatch<Exec>>(analysis, std::move(*item));
  });
  for (std::size_t f = 0; f < flavour_count; ++f) {
    analysis.totals.flavours[f].histogram = analysis.histograms[f].counts(exec);
  }
  kernel_timer.finish();
  return analysis.totals;
}

}  // namespace

Streamed stream_events(EventsOptions const& options, Survey const& survey, Range range, PairSink const& sink,
                       Callbacks const& callbacks, Timings* timings) {
  return engine::on({options.execution.backend}, [&](auto const& exec) {
    using Exec = std::decay_t<decltype(exec)>;
    return stream_on(exec, Analysis<Exec>{options, survey, range, sink, callbacks}, timings);
  });
}

}  // namespace thresher::jobs
