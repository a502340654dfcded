#pragma once

#include <thresher/jobs/driver.hpp>

#include <cstdlib>
#include <cstring>

namespace thresher::jobs {

/// Joins each column's pieces in memory, for a caller that wants arrays and no file.
class MemorySink : public Sink {
 public:
  /// Keeps a reference to `joined`, whose Arrays then own their values.
  explicit MemorySink(Columns& joined) : joined_(joined) {}

  void take(Columns const& columns) override {
    for (auto const& [name, piece] : columns) {
      auto const [entry, is_new] = joined_.try_emplace(name, nullptr, piece.type, piece.shape);
      Array& whole = entry->second;
      if (is_new) {
        whole.shape.front() = 0;
        whole.owner = std::make_shared<Storage>();
      }
      whole.data = static_cast<Storage*>(whole.owner.get())->append(whole.bytes(), piece.values());
      whole.shape.front() += piece.shape.front();
    }
  }
  void finish(Totals const& /*totals*/) override {}
  void commit() override {}

 private:
  /// Grows by realloc, which moves a large block's pages instead of copying them.
  struct Storage : engine::Interface {
    ~Storage() override { std::free(data); }

    void* append(std::size_t used, std::span<std::byte const> more) {
      if (data == nullptr || used + more.size() > capacity) {
        std::size_t const wanted = std::max<std::size_t>(used + more.size() + used / 2, 1);
        void* const grown = std::realloc(data, wanted);
        if (grown == nullptr) throw std::bad_alloc();
        data = grown;
        capacity = wanted;
      }
      if (!more.empty()) std::memcpy(static_cast<std::byte*>(data) + used, more.data(), more.size());
      return data;
    }

    void* data = nullptr;
    std::size_t capacity = 0;
  };

  Columns& joined_;
};

}  // namespace thresher::jobs
