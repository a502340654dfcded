#pragma once

// These classes take a batch of the pipeline through its stages, and bring the last one's columns to the host.

#include <thresher/core/memory.hpp>
#include <thresher/core/pipeline.hpp>
#include <thresher/engine/stages.hpp>

namespace thresher::engine {

// These two do the work of the functions of `Frames` with like names.
std::shared_ptr<Stage> make_stage_for(Where const& where, StageRecipe const& recipe);
void pass_stored_clusters(Where const& where, ClusterFeed const& feed, Emit const& emit);

/// Keeps the arrays that stages give on one lane, until its next batch.
template <class Exec>
class StageChain {
 public:
  /// Enqueues the stages, each on what the one before gave.
  Columns run(Exec const& exec, std::span<Stage* const> stages, Columns columns, Padding padding) {
    storage_.resize(std::max(storage_.size(), stages.size()));
    for (std::size_t i = 0; i < stages.size(); ++i) {
      auto const room = [&](std::string const& name, NumberType type, Array::Shape const& shape) {
        Array array{nullptr, type, shape};
        array.data = detail::at_least(exec, storage_[i][name], "thresher::stage::" + name, array.bytes());
        return array;
      };
      columns = stages[i]->take({is_gpu<Exec> ? Backend::cuda : Backend::openmp}, columns, padding, room);
    }
    return columns;
  }

 private:
  std::vector<std::map<std::string, Vector<char, Exec>>> storage_;
};

/// Remembers what a batch's columns are while the pipeline downloads their bytes.
class Download {
 public:
  std::vector<Bytes> begin(Columns on_device) {
    columns_ = std::move(on_device);
    std::vector<Bytes> bytes;
    for (auto const& [name, column] : columns_) bytes.push_back(column.values());
    return bytes;
  }

  /// Lends the copies to `columns`. The "offsets" become "sizes", which do not depend on where batches end.
  void end(std::span<Bytes const> copies, Columns& columns, std::shared_ptr<void> const& owner = {}) const {
    auto copy = copies.begin();
    for (auto const& [name, column] : columns_) {
      Bytes const bytes = *copy++;
      if (name != "offsets") {
        columns[name] = Array::borrowing(column.type, bytes, column.row_shape());
        columns[name].owner = owner;
        continue;
      }
      auto const offsets = values_in<Index>(bytes);
      std::vector<Index> sizes(offsets.size() - 1);
      for (std::size_t f = 0; f < sizes.size(); ++f) sizes[f] = offsets[f + 1] - offsets[f];
      columns["sizes"] = Array::owning(std::move(sizes));
    }
  }

 private:
  Columns columns_;
};

}  // namespace thresher::engine
