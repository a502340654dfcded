// This file takes skies through the pipeline, with an output on the device for each lane.

#include "sht/buffer.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/sht/stream.hpp>

#include <array>

namespace thresher::sht {
namespace {

template <class Exec>
using LaneOutputs = std::array<detail::Buffer<std::byte, Exec>, Pipeline<Exec>::lanes>;

/// Each sky is one batch of the pipeline.
template <class Exec>
class SkyBatch : public Batch<Exec> {
 public:
  SkyBatch(LaneOutputs<Exec>& outputs, Traffic const& traffic, Index number)
      : outputs_(outputs), traffic_(traffic), number_(number) {}

  std::size_t input_bytes() const override { return is_on_device() ? 0 : traffic_.input_bytes; }
  std::byte const* pinned_input() const override {
    return traffic_.pinned == nullptr ? nullptr : traffic_.pinned + number_ * traffic_.input_bytes;
  }
  void read(std::span<std::byte> input) override {
    if (!is_on_device()) traffic_.read(number_, input);
  }

  void submit(Exec const& exec, int lane, Bytes input) override {
    auto& output = outputs_[lane];
    if (output.size() < traffic_.output_bytes) {
      output = {};
      require_memory<Exec>(traffic_.output_bytes, "sht: a sky's output");
      output = {exec, "output", traffic_.output_bytes};
    }
    traffic_.work(number_, is_on_device() ? traffic_.first_on_device : const_cast<std::byte*>(input.data()),
                  output.data());
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
    return {Bytes(outputs_[lane].data(), traffic_.output_bytes)};
  }
  void write(std::span<Bytes const> outputs) override { traffic_.write(number_, outputs.front()); }

 private:
  bool is_on_device() const { return number_ == traffic_.first && traffic_.first_on_device != nullptr; }

  LaneOutputs<Exec>& outputs_;
  Traffic const& traffic_;
  Index number_;
};

}  // namespace

/// Keeps the pipeline and the outputs of its lanes from one run to the next.
template <class Exec>
struct Stream<Exec>::State {
  State(Exec instance, Timings* timings) : exec(std::move(instance)), pipeline({.timings = timings}) {}

  Exec exec;
  LaneOutputs<Exec> outputs;
  Pipeline<Exec> pipeline;
};

template <class Exec>
Stream<Exec>::Stream(Exec const& exec, Timings* timings) : state_(std::make_shared<State>(exec, timings)) {}

template <class Exec>
void Stream<Exec>::run(Traffic const& traffic) {
  Index next = traffic.first;
  state_->pipeline.run(state_->exec, [&]() -> std::unique_ptr<Batch<Exec>> {
    return next < traffic.end ? std::make_unique<SkyBatch<Exec>>(state_->outputs, traffic, next++) : nullptr;
  });
}

#define THRESHER_INSTANTIATE(Exec) template class Stream<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::sht
