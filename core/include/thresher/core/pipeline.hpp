#pragma once

// The pipeline takes batches from a source to a pinned buffer, the device, a pinned buffer again and a sink, with all
// those steps running at once.

#include <thresher/core/detail/backend.hpp>
#include <thresher/core/timings.hpp>

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <vector>

namespace thresher {

using Bytes = std::span<std::byte const>;

template <class View>
Bytes bytes_of(View const& view) {
  return std::as_bytes(std::span(view.data(), view.size()));
}

template <class T>
std::span<T const> values_in(Bytes bytes) {
  return {reinterpret_cast<T const*>(bytes.data()), bytes.size() / sizeof(T)};
}

/// Takes one piece of the input through the pipeline. Its functions are called once each, in the order below, and from
/// `submit` on in batch order too. Only `prepare`, `submit` and `collect` may call Kokkos, and a batch owns no View,
/// since other threads make and destroy it.
template <class Exec>
class Batch {
 public:
  Batch() = default;
  Batch(Batch const&) = delete;
  Batch& operator=(Batch const&) = delete;
  virtual ~Batch() = default;

  virtual std::size_t input_bytes() const = 0;

  /// Where the input already lies in pinned memory, if it does. It is then taken from there, and `read` is not called.
  virtual std::byte const* pinned_input() const { return nullptr; }

  /// Fills the input, on one of the reader threads.
  virtual void read(std::span<std::byte> input) = 0;

  /// On a CPU, a batch may have a reader run its kernels too, so that no thread waits for another. Only such a batch
  /// gets the next two calls, and at most as many batches lie between them as OpenMP has threads.
  virtual bool computes_on_reader() const { return false; }

  /// Allocates what `compute` will need.
  virtual void prepare(Exec const& /*exec*/, Bytes /*input*/) {}

  /// Launches kernels from a reader thread, which runs them alone.
  virtual void compute() {}

  /// Says how much of the input `read` has used. Only that goes to the device.
  virtual std::size_t bytes_read() const { return input_bytes(); }

  /// Enqueues the kernels on `exec`. `input` is on the device, and stays there until they end. No two batches
  /// between `submit` and the end of their download share a `lane`, so a workload keeps one workspace for each.
  virtual void submit(Exec const& exec, int lane, Bytes input) = 0;

  /// Called when those kernels have ended. Returns the device memory that `write` is to get.
  virtual std::vector<Bytes> collect(Exec const& exec, int lane) = 0;

  /// Takes host copies of what `collect` returned, on the writer thread.
  virtual void write(std::span<Bytes const> outputs) = 0;

  /// What `write` locks of this keeps the outputs in place after the call, so that other threads can store them. The
  /// pipeline waits for that to be dropped. If there is nothing to lock, the outputs last only as long as the call.
  std::weak_ptr<void> outputs_owner;
};

/// Says how a pipeline runs.
struct PipelineOptions {
  int readers = 1;
  Timings* timings = nullptr;
};

namespace detail {

/// Takes a pipeline's advantages away, so that a benchmark can show what each is worth.
struct Handicaps {
  /// Lets one batch's transfers run during another's kernels.
  bool overlap = true;
  /// Waits after each upload, each batch's kernels and each download, as a simple program does.
  bool barriers = false;
};

}  // namespace detail

/// Holds a few more batches than it has readers on the host, and `lanes` on the device, however long the stream is. Its
/// buffers grow to the largest batch, and serve later runs too.
template <class Exec>
class Pipeline {
 public:
  static constexpr int lanes = detail::tuned<Exec>(3, 1);

  /// Returns the next batch, or null at the end. It is called on a thread of its own, and must not call Kokkos.
  using Batches = std::function<std::unique_ptr<Batch<Exec>>()>;

  explicit Pipeline(PipelineOptions const& options, detail::Handicaps handicaps = {});
  Pipeline(Pipeline&&) noexcept;
  Pipeline& operator=(Pipeline&&) noexcept;
  ~Pipeline();

  /// Returns when every batch is written. An exception in any stage stops the others, and is thrown from here once
  /// the threads have ended and the device is idle.
  void run(Exec const& exec, Batches const& batches);
  /// Takes a single batch through all steps on this thread, since starting the others would take longer.
  void run_one(Exec const& exec, std::unique_ptr<Batch<Exec>> batch);

  /// Changes how later runs go. The buffers stay.
  void set_options(PipelineOptions const& options);
  /// Counts the bytes of its pinned buffers.
  std::size_t host_bytes() const;

 private:
  struct Buffers;
  class Run;

  PipelineOptions options_;
  detail::Handicaps handicaps_;
  std::unique_ptr<Buffers> buffers_;
};

}  // namespace thresher
