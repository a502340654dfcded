// This file takes stored clusters through the pipeline to their stages.

#include "device.hpp"
#include "stage_chain.hpp"

#include <thresher/core/device_timer.hpp>

namespace thresher::engine {
namespace {

/// Holds what all batches of one feed share.
template <class Exec>
struct ClusterRun {
  ClusterFeed const& feed;
  Emit const& emit;
  std::array<StageChain<Exec>, Pipeline<Exec>::lanes> chains{};
};

/// Takes one piece. Its offsets, data, x and y follow each other in the input, which keeps each aligned.
template <class Exec>
class StoredClusterBatch : public Batch<Exec> {
 public:
  StoredClusterBatch(ClusterRun<Exec>& run, ClusterFeed::Piece piece)
      : run_(run),
        piece_(std::move(piece)),
        count_(piece_.offsets.back()),
        data_at_(sizeof(Index) * piece_.offsets.size()),
        x_at_(data_at_ + count_ * run.feed.size * run.feed.size * run.feed.type.bytes) {}

  std::size_t input_bytes() const override { return x_at_ + 4 * count_; }

  void read(std::span<std::byte> input) override {
    std::ranges::copy(bytes_of(piece_.offsets), input.begin());
    std::span const centres(reinterpret_cast<std::uint16_t*>(input.data() + x_at_), 2 * count_);
    piece_.read(centres.first(count_), centres.last(count_), input.subspan(data_at_, x_at_ - data_at_));
  }

  void submit(Exec const& exec, int lane, Bytes input) override {
    ClusterFeed const& feed = run_.feed;
    auto const at = [&](std::size_t place, NumberType type, Array::Shape const& shape) {
      return Array{const_cast<std::byte*>(input.data()) + place, type, shape};
    };
    auto const count = static_cast<Index>(count_);
    Columns clusters{{"offsets", at(0, NumberType::of<Index>(), {std::ssize(piece_.offsets)})},
                     {"data", at(data_at_, feed.type, {count, feed.size, feed.size})},
                     {"x", at(x_at_, NumberType::of<std::uint16_t>(), {count})},
                     {"y", at(x_at_ + 2 * count_, NumberType::of<std::uint16_t>(), {count})}};
    outputs_ = download_.begin(run_.chains[lane].run(exec, feed.stages, std::move(clusters), {}));
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int /*lane*/) override {
    run_.feed.progress(static_cast<Index>(count_));
    return std::move(outputs_);
  }

  void write(std::span<Bytes const> outputs) override {
    Result result = std::move(piece_.result);  // The batch must not keep the owner of its own outputs.
    download_.end(outputs, result.columns, this->outputs_owner.lock());
    run_.emit(result);
  }

 private:
  ClusterRun<Exec>& run_;
  ClusterFeed::Piece piece_;
  std::size_t count_;
  std::size_t data_at_;
  std::size_t x_at_;
  Download download_;
  std::vector<Bytes> outputs_;
};

}  // namespace

void pass_stored_clusters(Where const& where, ClusterFeed const& feed, Emit const& emit) {
  on(where, [&]<class Exec>(Exec const& exec) {
    ClusterRun<Exec> run{feed, emit};
    KernelTimer<Exec> timer(exec, feed.timings);
    Pipeline<Exec> pipeline({feed.readers > 0 ? feed.readers : std::min(default_readers(exec), 8), feed.timings});
    pipeline.run(exec, [&]() -> std::unique_ptr<Batch<Exec>> {
      auto piece = feed.next();
      if (!piece) return nullptr;
      return std::make_unique<StoredClusterBatch<Exec>>(run, std::move(*piece));
    });
    timer.finish();
  });
}

}  // namespace thresher::engine
