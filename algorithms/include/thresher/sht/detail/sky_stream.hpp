#pragma once

#include <thresher/core/memory.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/sht/detail/buffer.hpp>

#include <array>
#include <functional>

namespace thresher::detail {

/// Skies of one size, by their numbers. `read` runs on a reader's thread, and `write` on the writer's.
struct SkyTraffic {
  Index first;
  Index end;
  Index input_bytes;
  Index output_bytes;
  std::function<void(Index sky, std::span<std::byte> input)> read;
  std::function<void(Index sky, void const* input, void* output)> work;
  std::function<void(Index sky, Bytes output)> write;
  /// Where the inputs already lie in pinned memory, if they do.
  std::byte const* pinned = nullptr;
};

/// Takes them through the pipeline, one to a batch.
template <class Exec>
class SkyStream {
 public:
  explicit SkyStream(Exec exec, PipelineOptions const& options = {}) : exec_(std::move(exec)), pipeline_(options) {}

  void run(SkyTraffic const& traffic) {
    Index next = traffic.first;
    pipeline_.run(exec_, [&]() -> std::unique_ptr<Batch<Exec>> {
      return next < traffic.end ? std::make_unique<Sky>(*this, traffic, next++) : nullptr;
    });
  }

 private:
  class Sky : public Batch<Exec> {
   public:
    Sky(SkyStream& stream, SkyTraffic const& traffic, Index number)
        : stream_(stream), traffic_(traffic), number_(number) {}

    std::size_t input_bytes() const override { return traffic_.input_bytes; }
    std::byte const* pinned_input() const override {
      return traffic_.pinned == nullptr ? nullptr : traffic_.pinned + number_ * traffic_.input_bytes;
    }
    void read(std::span<std::byte> input) override { traffic_.read(number_, input); }

    void submit(Exec const& exec, int lane, Bytes input) override {
      auto& output = stream_.outputs_[lane];
      if (output.size() < traffic_.output_bytes) {
        output = {};
        require_memory<Exec>(traffic_.output_bytes, "sht: a sky's output");
        output = {exec, "output", traffic_.output_bytes};
      }
      traffic_.work(number_, input.data(), output.data());
    }

    std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
      return {Bytes(stream_.outputs_[lane].data(), traffic_.output_bytes)};
    }
    void write(std::span<Bytes const> outputs) override { traffic_.write(number_, outputs.front()); }

   private:
    SkyStream& stream_;
    SkyTraffic const& traffic_;
    Index number_;
  };

  Exec exec_;
  std::array<Buffer<std::byte, Exec>, Pipeline<Exec>::lanes> outputs_;
  Pipeline<Exec> pipeline_;
};

}  // namespace thresher::detail
