// Ranks only ever meet in `gather`, to which one that has failed brings its error. So none waits for a rank that has
// gone, and each removes its own files.

#include "world.hpp"

#include <fmt/format.h>
#include <mpi.h>
#include <sched.h>

#include <algorithm>
#include <chrono>
#include <numeric>
#include <thread>

namespace thresher::cli {
namespace {

int rank_in(MPI_Comm group) {
  int rank = 0;
  MPI_Comm_rank(group, &rank);
  return rank;
}

int size_of(MPI_Comm group) {
  int size = 0;
  MPI_Comm_size(group, &size);
  return size;
}

/// MPI's own waiting would spin, on cores that the other ranks are using.
void sleep_until_done(MPI_Request& request) {
  for (int done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && done == 0;) {
    std::this_thread::sleep_for(std::chrono::microseconds(500));
  }
}

std::vector<std::string> gather(MPI_Comm group, std::string const& text) {
  int const length = static_cast<int>(text.size());
  std::vector<int> lengths(size_of(group));
  MPI_Request request = MPI_REQUEST_NULL;
  MPI_Iallgather(&length, 1, MPI_INT, lengths.data(), 1, MPI_INT, group, &request);
  sleep_until_done(request);
  std::vector<int> starts(lengths.size());
  std::exclusive_scan(lengths.begin(), lengths.end(), starts.begin(), 0);
  std::string all(starts.back() + lengths.back(), ' ');
  MPI_Iallgatherv(text.data(), length, MPI_CHAR, all.data(), lengths.data(), starts.data(), MPI_CHAR, group, &request);
  sleep_until_done(request);
  std::vector<std::string> texts(lengths.size());
  for (std::size_t rank = 0; rank < texts.size(); ++rank) texts[rank] = all.substr(starts[rank], lengths[rank]);
  return texts;
}

engine::Place place_on_node() {
  MPI_Comm node = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
  cpu_set_t own{};
  sched_getaffinity(0, sizeof own, &own);
  std::vector<cpu_set_t> all(size_of(node));
  MPI_Allgather(&own, sizeof own, MPI_BYTE, all.data(), sizeof own, MPI_BYTE, node);
  auto const sharers = std::ranges::count_if(all, [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  });
  engine::Place const place{rank_in(node), std::max(static_cast<int>(sharers), 1)};
  MPI_Comm_free(&node);
  return place;
}

/// Joins the ranks through MPI.
class MpiWorld : public World {
 public:
  explicit MpiWorld(std::string const& command) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    place_ = place_on_node();
    auto const commands = gather(MPI_COMM_WORLD, std::to_string(std::hash<std::string>{}(command)));
    auto const first_alike = std::ranges::find(commands, commands[rank_in(MPI_COMM_WORLD)]) - commands.begin();
    MPI_Comm_split(MPI_COMM_WORLD, static_cast<int>(first_alike), 0, &group_);
    MPI_Comm_dup(group_, &alarms_);
  }

  ~MpiWorld() override { MPI_Finalize(); }

  jobs::Ranks ranks() override {
    auto const exchange = [this](std::string const& text) {
      auto texts = meet(working, text);
      if (failure_) throw jobs::Cancelled();
      return texts;
    };
    return {rank_in(group_), size_of(group_), exchange};
  }

  engine::Place place() const override { return place_; }

  bool has_failed() override {
    int waiting = 0;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, alarms_, &waiting, MPI_STATUS_IGNORE);
    alarmed_ = alarmed_ || waiting != 0;
    return alarmed_;
  }

  std::optional<std::string> end(std::optional<std::string> const& error) override {
    std::vector<MPI_Request> sent(error && !alarmed_ && !failure_ ? size_of(group_) : 0);
    for (int rank = 0; rank < std::ssize(sent); ++rank) MPI_Isend(nullptr, 0, MPI_BYTE, rank, 0, alarms_, &sent[rank]);
    if (!failure_) meet(sent.empty() ? working : failed, error.value_or(""));
    for (; alarms_due_ > 0; --alarms_due_)
      MPI_Recv(nullptr, 0, MPI_BYTE, MPI_ANY_SOURCE, 0, alarms_, MPI_STATUS_IGNORE);
    MPI_Waitall(static_cast<int>(sent.size()), sent.data(), MPI_STATUSES_IGNORE);
    return rank_in(group_) == 0 ? failure_ : std::nullopt;
  }

 private:
  static constexpr char working = '+';
  static constexpr char failed = '!';

  std::vector<std::string> meet(char state, std::string const& text) {
    auto texts = gather(group_, state + text);
    for (std::string& each : texts) {
      bool const is_error = each.front() == failed;
      each.erase(0, 1);
      if (is_error && alarms_due_++ == 0) failure_ = each;
    }
    return texts;
  }

  MPI_Comm group_ = MPI_COMM_NULL;
  MPI_Comm alarms_ = MPI_COMM_NULL;
  engine::Place place_;
  bool alarmed_ = false;
  int alarms_due_ = 0;
  std::optional<std::string> failure_;
};

}  // namespace

std::unique_ptr<World> join_mpi(std::string const& command, int started) {
  auto world = std::make_unique<MpiWorld>(command);
  if (int const seen = size_of(MPI_COMM_WORLD); seen != started) {
    throw std::runtime_error(
        fmt::format("{} processes were started, but MPI sees {}; use this MPI's own mpirun or srun --mpi=pmix, or set "
                    "THRESHER_MPI=0 to run alone",
                    started, seen));
  }
  return world;
}

}  // namespace thresher::cli
