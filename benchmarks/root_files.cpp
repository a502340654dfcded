// These steps time the floor under an analysis of ROOT files, which is to read and decompress the baskets that it
// needs.

#include "root/compression.hpp"
#include "step.hpp"

#include <thresher/core/timings.hpp>
#include <thresher/io/input_file.hpp>
#include <thresher/io/pieces.hpp>

#include <atomic>
#include <deque>
#include <fstream>
#include <thread>

namespace thresher::benchmarks {
namespace {

struct StoredBasket {
  std::int64_t position;
  std::int64_t stored_bytes;
  std::int64_t bytes;
};

/// The events file lists the baskets, which lie at the same places in all ROOT files beside it.
Prepared bare_unpacking(Settings const& settings) {
  std::vector<StoredBasket> baskets;
  std::ifstream list(settings.events_file);
  double bytes = 0;
  for (StoredBasket own{}; list >> own.position >> own.stored_bytes >> own.bytes; baskets.push_back(own))
    bytes += static_cast<double>(own.bytes);
  require(!baskets.empty(), "name a list of baskets with --events-file");
  auto const files = std::make_shared<std::deque<io::InputFile>>();
  for (auto const& entry :
       std::filesystem::directory_iterator(absolute(std::filesystem::path(settings.events_file)).parent_path())) {
    if (entry.path().extension() == ".root") files->emplace_back(entry.path());
  }
  auto const run = [=] {
    Stopwatch const watch;
    auto const threads = static_cast<int>(std::thread::hardware_concurrency());
    std::atomic<std::size_t> next = 0;
    io::in_pieces(threads, 1, threads, [&](std::int64_t /*thread*/, std::int64_t /*count*/) {
      for (std::size_t i = next++; i < files->size() * baskets.size(); i = next++) {
        StoredBasket const& basket = baskets[i % baskets.size()];
        io::root::Buffer stored(basket.stored_bytes);
        (*files)[i / baskets.size()].read(basket.position, stored.span());
        if (basket.stored_bytes != basket.bytes) io::root::decompress(stored.span(), basket.bytes);
      }
    });
    return watch.seconds();
  };
  return {bytes * static_cast<double>(files->size()), run};
}

}  // namespace

void add_root_file_steps(Steps& steps) {
  for (char const* const codec : {"zstd", "lz4", "zlib", "lzma"})
    steps.push_back({message("nanoaod_", codec, "/openmp/ceiling"), bare_unpacking});
}

}  // namespace thresher::benchmarks
