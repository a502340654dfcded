#include "support/backends.hpp"

#include <thresher/core/detail/transform.hpp>
#include <thresher/core/device_timer.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/core/workers.hpp>

#include <atomic>
#include <map>
#include <numeric>
#include <thread>

namespace thresher::tests {
namespace {

struct Twice {
  KOKKOS_FUNCTION Index operator()(Index value) const { return 2 * value; }
};

/// Streams the numbers 0, 1, 2, ... in batches of uneven size, and doubles them.
template <class Exec>
class Doubling {
 public:
  static constexpr Index max_batch = 30'000;
  static constexpr Index batches = 120;

  explicit Doubling(Exec const& exec) {
    for (auto& lane : workspace_) lane = allocate<Index>(exec, "test", max_batch);
  }

  void run(Exec const& exec, Pipeline<Exec>& pipeline) {
    auto const sizes = random_values<Index>(batches, 0, max_batch);
    Index number = 0;
    pipeline.run(exec, [&]() -> std::unique_ptr<Batch<Exec>> {
      if (number == batches) return nullptr;
      enter("source", number);
      // They start small, so that the buffers have to grow; every seventh is empty.
      Index const size = number % 7 == 3 ? 0 : sizes[number] * number / batches;
      return std::make_unique<Piece>(*this, number++, std::exchange(total, total + size), size);
    });
  }

  std::string failing_stage;
  /// With this, the outputs are stored there after `write` has returned.
  Workers* later = nullptr;
  Index total = 0;
  std::vector<Index> written;
  std::atomic<int> alive = 0;
  int most_alive = 0;
  std::atomic<bool> wrong_thread = false;

 private:
  void enter(std::string const& stage, Index number) {
    bool const uses_kokkos = stage == "submit" || stage == "collect";
    if (uses_kokkos != (std::this_thread::get_id() == owner_)) wrong_thread = true;
    if (stage == failing_stage && number == batches / 2) throw std::runtime_error(stage + " failed");
  }

  class Piece : public Batch<Exec> {
   public:
    Piece(Doubling& job, Index number, Index first, Index size)
        : job_(job), number_(number), first_(first), size_(size) {
      job.most_alive = std::max(job.most_alive, ++job.alive);
    }
    Piece(Piece const&) = delete;
    Piece& operator=(Piece const&) = delete;
    ~Piece() override { --job_.alive; }

    std::size_t input_bytes() const override { return size_ * sizeof(Index); }

    void read(std::span<std::byte> input) override {
      job_.enter("read", number_);
      if (number_ % 11 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(1));  // so that others overtake it
      auto* const values = reinterpret_cast<Index*>(input.data());
      std::iota(values, values + size_, first_);
    }

    void submit(Exec const& exec, int lane, Bytes input) override {
      job_.enter("submit", number_);
      Vector<Index const, Exec> const in(values_in<Index>(input).data(), size_);
      detail::transform(exec, "test::twice", Twice{}, output(lane), in);
    }

    std::vector<Bytes> collect(Exec const& /*exec*/, int lane) override {
      job_.enter("collect", number_);
      Bytes const all = bytes_of(output(lane));
      std::size_t const split = size_ / 3 * sizeof(Index);
      return {all.first(split), all.subspan(split)};
    }

    void write(std::span<Bytes const> outputs) override {
      job_.enter("write", number_);
      auto const store = [&job = job_, parts = std::vector(outputs.begin(), outputs.end()),
                          owner = this->outputs_owner.lock()] {
        if (job.later != nullptr) std::this_thread::sleep_for(std::chrono::microseconds(200));
        for (Bytes const part : parts) std::ranges::copy(values_in<Index>(part), std::back_inserter(job.written));
      };
      job_.later != nullptr ? job_.later->post(store) : store();
    }

   private:
    Vector<Index, Exec> output(int lane) const { return slice(job_.workspace_[lane], 0, size_); }

    Doubling& job_;
    Index number_;
    Index first_;
    Index size_;
  };

  std::thread::id owner_ = std::this_thread::get_id();
  std::array<Vector<Index, Exec>, Pipeline<Exec>::lanes> workspace_;
};

bool counts_in_twos(std::vector<Index> const& values) {
  Index next = 0;
  return std::ranges::all_of(values, [&](Index value) { return value == std::exchange(next, next + 2); });
}

THRESHER_SUITE(Pipelining);

TYPED_TEST(Pipelining, WritesEveryBatchInOrderAndHoldsFewAtOnce) {
  for (int const readers : {1, 5}) {
    Pipeline<TypeParam> pipeline({.readers = readers});
    Doubling<TypeParam> job(this->exec());
    job.run(this->exec(), pipeline);
    EXPECT_EQ(std::ssize(job.written), job.total);
    EXPECT_TRUE(counts_in_twos(job.written));
    EXPECT_LE(job.most_alive, readers + 4);
    EXPECT_FALSE(job.wrong_thread);
  }
}

TYPED_TEST(Pipelining, StopsAtAnErrorInAnyStageAndRunsAgain) {
  Pipeline<TypeParam> pipeline({.readers = 3});
  for (std::string const stage : {"source", "read", "submit", "collect", "write"}) {
    Doubling<TypeParam> failing(this->exec());
    failing.failing_stage = stage;
    EXPECT_TRUE(throws([&] { failing.run(this->exec(), pipeline); }, {stage + " failed"}));
    EXPECT_EQ(failing.alive, 0);
    EXPECT_TRUE(counts_in_twos(failing.written));

    Doubling<TypeParam> next(this->exec());
    next.run(this->exec(), pipeline);
    EXPECT_EQ(std::ssize(next.written), next.total);
    EXPECT_TRUE(counts_in_twos(next.written));
  }
}

TYPED_TEST(Pipelining, KeepsOutputsUntilTheirOwnerGoesAlsoAfterAnError) {
  Pipeline<TypeParam> pipeline({.readers = 3});
  Workers one_thread(1);
  for (std::string const stage : {"", "submit", "write"}) {
    Doubling<TypeParam> job(this->exec());
    job.failing_stage = stage;
    job.later = &one_thread;
    EXPECT_EQ(static_cast<bool>(throws([&] { job.run(this->exec(), pipeline); }, {"failed"})), !stage.empty());
    EXPECT_EQ(job.alive, 0);
    EXPECT_EQ(std::ssize(job.written) == job.total, stage.empty());
    EXPECT_TRUE(counts_in_twos(job.written));
  }
}

TYPED_TEST(Pipelining, EndsOnAnEmptySource) {
  int calls = 0;
  Pipeline<TypeParam>({}).run(this->exec(), [&]() -> std::unique_ptr<Batch<TypeParam>> {
    ++calls;
    return nullptr;
  });
  EXPECT_EQ(calls, 1);
}

TYPED_TEST(Pipelining, TimesEachStageAndKernel) {
  Timings timings;
  Pipeline<TypeParam> pipeline({.readers = 2, .timings = &timings});
  Doubling<TypeParam> job(this->exec());
  KernelTimer<TypeParam> kernels(this->exec(), &timings);
  job.run(this->exec(), pipeline);
  kernels.finish();

  std::map<std::string, Index> calls;
  for (auto const& entry : timings.entries()) {
    calls[entry.name] = entry.calls;
    EXPECT_GT(entry.seconds, 0) << entry.name;
  }
  for (char const* const stage : {"read", "kernels", "download", "write"})
    EXPECT_EQ(calls[stage], job.batches) << stage;
  EXPECT_EQ(calls["upload"], is_gpu<TypeParam> ? job.batches : 0);
  EXPECT_GT(calls["test::twice"], job.batches / 2);
}

}  // namespace
}  // namespace thresher::tests
