// This file gives stored events their memory on the device, and lists the tasks of the kernels that unpack them.

#include "events/unpack_kernels.hpp"

#include <thresher/core/memory.hpp>
#include <thresher/events/unpacker.hpp>

#include <algorithm>
#include <utility>

namespace thresher::events {
namespace {

Index in_whole_lines(Index bytes) { return detail::divide_up(bytes, 256) * 256; }

/// A piece that is not compressed is read where it lies.
Index decoded_bytes(StoredEvents::Piece const& piece) {
  return piece.codec == StoredEvents::Codec::none ? 0 : in_whole_lines(piece.bytes);
}

Index spare_bytes(StoredEvents::Piece const& piece) {
  return piece.codec == StoredEvents::Codec::zstd ? in_whole_lines(std::min(piece.bytes, codecs::most_zstd_block)) : 0;
}

/// Hands out rows of tasks from pinned memory.
template <class Task>
std::span<Task> take_tasks(char*& next, std::size_t count) {
  return {reinterpret_cast<Task*>(std::exchange(next, next + count * sizeof(Task))), count};
}

}  // namespace

template <class Exec>
Index Unpacker<Exec>::bytes_for(StoredEvents const& events) {
  Index bytes = in_whole_lines(static_cast<Index>(events.block.bytes));
  for (StoredEvents::Piece const& piece : events.pieces) bytes += decoded_bytes(piece) + spare_bytes(piece);
  return bytes;
}

template <class Exec>
void Unpacker<Exec>::reserve(Exec const& exec, std::span<Input const> inputs) {
  using namespace detail;
  Index bytes = 0;
  std::size_t task_bytes = 0;
  for (auto const& [events, stored] : inputs) {
    bytes += bytes_for(*events);
    task_bytes += events->pieces.size() * sizeof(DecompressTask) + events->values.size() * sizeof(ValuesTask) +
                  events->sizes.size() * sizeof(SizesTask) + events->lists.size() * sizeof(ListsTask);
  }
  if (bytes > length(memory_)) {
    memory_ = {};
    memory_ = allocate<char>(exec, "thresher::unpack::memory", bytes + bytes / 8);
  }
  if (task_bytes > tasks_.size())
    tasks_ = allocate_pinned<char, Exec>("thresher::unpack::tasks", 2 * static_cast<Index>(task_bytes));
  if (inputs.size() > declined_.size())
    declined_ = allocate_pinned<int, Exec>("thresher::unpack::declined", 2 * std::ssize(inputs) + 16);
}

template <class Exec>
void Unpacker<Exec>::submit(Exec const& exec, std::span<Input const> inputs) {
  using namespace detail;
  reserve(exec, inputs);
  std::size_t all_sizes = 0;
  for (Input const& input : inputs) all_sizes += input.events->sizes.size();
  char* next_task = tasks_.data();
  SizesTask* next_sizes = take_tasks<SizesTask>(next_task, all_sizes).data();
  std::vector<DecompressTask> decompress;
  std::vector<ListsTask> make;
  std::vector<ListsTask> check;
  std::vector<ValuesTask> deliver;
  char* free = memory_.data();
  auto const take = [&](Index size) { return reinterpret_cast<std::uint8_t*>(std::exchange(free, free + size)); };
  blocks_.clear();
  for (auto const& [events, stored] : inputs) {
    int* const declined = &(declined_(blocks_.size()) = 0);
    auto* const block = reinterpret_cast<char*>(take(in_whole_lines(static_cast<Index>(events->block.bytes))));
    blocks_.push_back(reinterpret_cast<std::byte const*>(block));
    std::vector<std::uint8_t const*> places;
    for (StoredEvents::Piece const& piece : events->pieces) {
      places.push_back(reinterpret_cast<std::uint8_t const*>(stored + piece.from));
      if (piece.codec == StoredEvents::Codec::none) continue;
      decompress.push_back({piece, places.back(), take(decoded_bytes(piece)), take(spare_bytes(piece)), declined});
      places.back() = decompress.back().out;
    }
    for (StoredEvents::Lists const& own : events->lists) {
      (own.is_first ? make : check)
          .push_back({own, next_sizes + own.first, reinterpret_cast<Index*>(block + own.offsets), declined});
    }
    for (StoredEvents::Sizes const& own : events->sizes) *next_sizes++ = {own, places[own.numbers.piece]};
    for (StoredEvents::Values const& own : events->values)
      deliver.push_back({own, places[own.numbers.piece], block, declined});
  }
  // The longest tasks start first, so that none is left running alone.
  std::ranges::sort(decompress, std::greater{}, [](DecompressTask const& task) { return task.piece.stored_bytes; });

  auto const launch = [&]<class Kernel, class Task>(char const* label, Kernel kernel, std::vector<Task> const& tasks) {
    auto const pinned = take_tasks<Task>(next_task, tasks.size());
    std::ranges::copy(tasks, pinned.begin());
    kernel.tasks = pinned.data();
    launch_teams(exec, label, std::ssize(tasks), kernel);
  };
  launch("thresher::unpack::decompress", DecompressKernel<Exec>{}, decompress);
  launch("thresher::unpack::make_offsets", OffsetsKernel<Exec>{}, make);
  launch("thresher::unpack::check_offsets", OffsetsKernel<Exec>{}, check);
  launch("thresher::unpack::values", ValuesKernel<Exec>{}, deliver);
}

#define THRESHER_INSTANTIATE(Exec) template class Unpacker<Exec>;
THRESHER_FOR_EACH_BACKEND(THRESHER_INSTANTIATE)
#undef THRESHER_INSTANTIATE

}  // namespace thresher::events
