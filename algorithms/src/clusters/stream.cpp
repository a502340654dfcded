#include <thresher/clusters/detail/stream.hpp>

namespace thresher::detail {

template <class Exec>
class ClusterStream<Exec>::Work : public Batch<Exec> {
 public:
  Work(ClusterStream& stream, RawFrames const& layout, bool are_darks, std::unique_ptr<FramePiece> piece,
       std::function<void(Index)> const& progress)
      : stream_(stream), frames_(layout), are_darks_(are_darks), piece_(std::move(piece)), progress_(progress) {
    frames_.count = piece_->frames();
  }

  std::size_t input_bytes() const override { return piece_->frames() * frames_.frame_bytes(); }
  std::byte const* pinned_input() const override { return piece_->pinned(); }
  void read(std::span<std::byte> input) override { frames_.count = piece_->read(input); }

  void submit(Exec const& /*exec*/, int lane, Bytes input) override {
    frames_.data = input.data();
    if (are_darks_) return stream_.engine_.add_darks(frames_);
    auto& collector = stream_.collectors_[lane];
    if (!collector) collector = stream_.engine_.make_collector(stream_.batch_frames_, stream_.payload_);
    stream_.engine_.submit(frames_, *collector);
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
    if (progress_) progress_(piece_->frames());
    if (are_darks_) return std::vector<Bytes>(4);
    auto const found = stream_.engine_.collect(*stream_.collectors_[lane]);
    if (stream_.payload_ == PayloadType::none) return {bytes_of(found.offsets), {}, {}, {}};
    return {bytes_of(found.offsets), bytes_of(found.x), bytes_of(found.y), bytes_of(found.data)};
  }

  void write(std::span<Bytes const> outputs) override {
    piece_->take({values_in<Index>(outputs[0]), values_in<std::uint16_t>(outputs[1]),
                  values_in<std::uint16_t>(outputs[2]), outputs[3]});
  }

 private:
  ClusterStream& stream_;
  RawFrames frames_;
  bool are_darks_;
  std::unique_ptr<FramePiece> piece_;
  std::function<void(Index)> const& progress_;
};

template <class Exec>
ClusterStream<Exec>::ClusterStream(ClusterEngine<Exec>& engine, Index batch_frames, PayloadType payload,
                                   PipelineOptions const& options)
    : engine_(engine), batch_frames_(batch_frames), payload_(payload), pipeline_(options) {}

template <class Exec>
void ClusterStream<Exec>::run(RawFrames const& layout, bool are_darks, FrameSource const& source,
                              std::function<void(Index)> const& progress) {
  pipeline_.run(engine_.exec(), [&]() -> std::unique_ptr<Batch<Exec>> {
    auto piece = source();
    if (!piece) return nullptr;
    return std::make_unique<Work>(*this, layout, are_darks, std::move(piece), progress);
  });
}

#define THRESHER_INSTANTIATE(Exec) template class ClusterStream<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::detail
