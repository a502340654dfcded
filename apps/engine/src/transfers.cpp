// These functions make arrays in a backend's memory, and copy them to and from the host.

#include "device.hpp"
#include "workloads.hpp"

#include <thresher/core/pipeline.hpp>
#include <thresher/core/workers.hpp>

#include <cstring>
#include <utility>

namespace thresher::engine {
namespace {

/// Less than this is copied at once, since the pipeline starts threads.
constexpr Index piece_bytes = 4 << 20;

/// Copies one piece of an array. Pageable memory goes through pinned buffers, which several threads fill or empty.
template <class Exec>
class CopiedPiece : public Batch<Exec> {
 public:
  CopiedPiece(char* host, char* device, Index bytes, bool is_upload, Workers& workers)
      : host_(host), device_(device), bytes_(bytes), is_upload_(is_upload), workers_(workers) {}

  std::size_t input_bytes() const override { return is_upload_ ? bytes_ : 0; }

  void read(std::span<std::byte> input) override {
    if (is_upload_) std::memcpy(input.data(), host_, bytes_);
  }

  void submit(Exec const& exec, int /*lane*/, Bytes input) override {
    if (!is_upload_) return;
    Kokkos::deep_copy(exec, Vector<char, Exec>(device_, bytes_),
                      Vector<char const, Exec>(reinterpret_cast<char const*>(input.data()), bytes_));
  }

  std::vector<Bytes> collect(Exec const& /*exec*/, int /*lane*/) override {
    if (is_upload_) return {};
    return {Bytes(reinterpret_cast<std::byte const*>(device_), bytes_)};
  }

  void write(std::span<Bytes const> outputs) override {
    if (is_upload_) return;
    workers_.post([to = host_, from = outputs.front(), owner = this->outputs_owner.lock()] {
      std::memcpy(to, from.data(), from.size());
    });
  }

 private:
  char* host_;
  char* device_;
  std::size_t bytes_;
  bool is_upload_;
  Workers& workers_;
};

template <class Exec>
bool is_pinned([[maybe_unused]] std::span<std::byte const> host) {
#ifdef KOKKOS_ENABLE_CUDA
  auto const has = [](std::byte const& byte) {
    cudaPointerAttributes found{};
    check_cuda(cudaPointerGetAttributes(&found, &byte));
    return found.type == cudaMemoryTypeHost;
  };
  if constexpr (is_gpu<Exec>) return has(host.front()) && has(host.back());
#endif
  return false;
}

template <class Exec>
void copy_in_pieces(Exec const& exec, Where const& where, Array const& host, Array const& device, bool is_upload) {
  Index const bytes = host.bytes();
  require(device.bytes() == bytes, "a copy's arrays have ", bytes, " and ", device.bytes(), " bytes");
  if (bytes == 0) return;
  auto const near = view_of<char>(Kokkos::OpenMP(), host);
  auto const far = view_of<char>(exec, device);
  bool const is_small = bytes <= piece_bytes;
  if (is_small || is_pinned<Exec>(host.values())) {
    // Another library may still be copying an earlier result from these pages, since it need not wait for pinned ones.
    if (!is_small && !is_upload) Kokkos::fence();
    is_upload ? Kokkos::deep_copy(exec, far, near) : Kokkos::deep_copy(exec, near, far);
    return fence(exec, "thresher::array::copy");
  }
  int const threads = std::clamp(process_cores / 2, 2, 8);
  auto& pipeline = kept<Pipeline<Exec>>(PipelineOptions{threads});
  Workers workers(threads);
  Index next = 0;
  pipeline.run(exec, [&]() -> std::unique_ptr<Batch<Exec>> {
    where.throw_if_cancelled();
    if (next == bytes) return nullptr;
    Index const first = std::exchange(next, std::min(next + piece_bytes, bytes));
    return std::make_unique<CopiedPiece<Exec>>(near.data() + first, far.data() + first, next - first, is_upload,
                                               workers);
  });
}

}  // namespace

Array allocate_array(Where const& where, NumberType type, Array::Shape const& shape) {
  Array array{nullptr, type, shape};
  on(where, [&]<class Exec>(Exec const& exec) {
    if (array.bytes() > piece_bytes) require_memory<Exec>(array.bytes(), "an array");
    auto const view = std::make_shared<Vector<char, Exec>>(allocate<char>(exec, "thresher::array", array.bytes()));
    array.data = view->data();
    array.owner = view;
  });
  return array;
}

void transfer(Where const& where, Array const& host, Array const& device, bool is_upload) {
  on(where, [&](auto const& exec) { copy_in_pieces(exec, where, host, device, is_upload); });
}

std::shared_ptr<void> pin_array(Where const& where, Array const& host) {
  return on(where, [&]<class Exec>(Exec const& /*exec*/) -> std::shared_ptr<void> {
#ifdef KOKKOS_ENABLE_CUDA
    if constexpr (is_gpu<Exec>) {
      if (cudaHostRegister(host.data, host.bytes(), cudaHostRegisterDefault) == cudaSuccess)
        return {host.data, [owner = host.owner](void* data) { cudaHostUnregister(data); }};
      cudaGetLastError();
      return nullptr;
    }
#endif
    return host.owner;
  });
}

}  // namespace thresher::engine
