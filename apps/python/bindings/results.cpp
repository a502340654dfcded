// This file gives large NumPy results their memory. That of a loop is pinned, so that the GPU writes straight into it.

#include "bindings/arrays.hpp"
#include "bindings/call.hpp"

#include <thresher/jobs/result_block.hpp>

#include <nanobind/stl/optional.h>
#include <unistd.h>

#include <algorithm>
#include <list>

namespace thresher::python {
namespace {

/// Describes one of the last large downloads.
struct Download {
  std::int64_t bytes;
  Where source;
  /// This expires with the last view of the result.
  std::weak_ptr<void> result{};
  /// Only pinned pages are held here.
  std::shared_ptr<jobs::ResultBlock> block{};
  std::shared_ptr<void> pin{};
};

/// A loop needs two for each of its results, since the last one is alive while the next is made.
constexpr std::size_t most_downloads = 4;
/// The newest is last. Python's lock guards them. They are never destroyed, since the kernel thread ends before that.
auto& downloads = *new std::list<Download>;

std::shared_ptr<jobs::ResultBlock> block_of(std::int64_t bytes) {
  auto block = std::make_shared<jobs::ResultBlock>();
  block->resize(bytes);
  return block;
}

/// The system cannot take back pinned pages, so they get at most an eighth of its memory.
bool may_pin(std::int64_t bytes) {
  for (Download const& each : downloads) bytes += each.pin ? each.bytes : 0;
  return bytes <= ::sysconf(_SC_PHYS_PAGES) * ::sysconf(_SC_PAGESIZE) / 8;
}

/// Returns null if the system refuses.
std::shared_ptr<void> pin_block(Where const& where, std::shared_ptr<jobs::ResultBlock> const& block,
                                std::int64_t bytes) {
  return call_for(where, [&] {
    // The system may discard a spare page until the CPU has written to it, whatever the GPU does.
    for (std::int64_t i = 0, page = ::sysconf(_SC_PAGESIZE); i < bytes; i += page) block->data()[i] = {};
    block->data()[bytes - 1] = {};
    return keep(engine::get(where.backend).pin(where, {block->data(), {}, {bytes}, block}));
  });
}

/// Pinning pays only if the pages serve again. So it waits until a result of this size has been dropped.
std::shared_ptr<jobs::ResultBlock> block_for_download(std::int64_t bytes, Where const& source) {
  auto const dropped = std::ranges::find_if(downloads, [&](Download const& each) {
    return each.bytes == bytes && each.source.backend == source.backend && each.result.expired();
  });
  bool const is_repeated = dropped != downloads.end();
  Download own = is_repeated ? std::move(*dropped) : Download{bytes, {source.backend}};
  if (is_repeated) downloads.erase(dropped);
  auto const block = own.block ? own.block : block_of(bytes);
  if (is_repeated && !own.pin && may_pin(bytes)) own.pin = pin_block(source, block, bytes);
  if (own.pin) own.block = block;
  // The result counts its users apart from those of the block.
  std::shared_ptr<jobs::ResultBlock> result(std::make_shared<std::shared_ptr<void>>(block), block.get());
  own.result = result;
  downloads.push_back(std::move(own));
  if (downloads.size() > most_downloads) downloads.pop_front();
  return result;
}

NumpyRow<std::uint8_t> result_bytes(std::int64_t bytes, std::optional<Where> const& source) {
  auto const block = source ? block_for_download(bytes, *source) : block_of(bytes);
  return row_of(reinterpret_cast<std::uint8_t*>(block->data()), bytes, block);
}

void drop_spare_pages() {
  auto const pinned = std::ranges::find_if(downloads, [](Download const& each) { return each.pin != nullptr; });
  auto const where = pinned == downloads.end() ? std::nullopt : std::optional(pinned->source);
  downloads.clear();
  if (where) call(*where, [] {});  // The kernel thread unpins before its next task, which leaves a spare block.
  jobs::ResultBlock::drop_spare();
}

}  // namespace

void bind_results(nb::module_& module) {
  using namespace nb::literals;
  module.def("result_bytes", result_bytes, "bytes"_a, "source"_a.none());
  module.attr("least_reused_bytes") = jobs::ResultBlock::least_spare;
  module.def("drop_spare_pages", drop_spare_pages);
  // After a fork, an older Linux may give this process new pages and leave the GPU with the old ones.
  auto const unpin = nb::cpp_function([] { downloads.clear(); });
  nb::module_::import_("os").attr("register_at_fork")("after_in_parent"_a = unpin, "after_in_child"_a = unpin);
}

}  // namespace thresher::python
