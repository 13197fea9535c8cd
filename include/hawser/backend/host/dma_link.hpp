#pragma once

#include <atomic>
#include <memory>
#include <utility>

#include <hawser/base/unique_fd.hpp>
#include <hawser/memory/detail/dma_buf_file.hpp>

namespace hawser::detail::host {

/// The dma-buf that some host memory also is, if any. Once it has one, it keeps it. Thread-safe but for moves.
class dma_link {
 public:
  dma_link() noexcept = default;
  dma_link(dma_link&& other) noexcept : file_{other.file_.exchange(nullptr, std::memory_order_relaxed)} {}
  dma_link& operator=(dma_link&&) = delete;
  ~dma_link() { delete get(); }

  [[nodiscard]] const dma_buf_file* get() const noexcept { return file_.load(std::memory_order_acquire); }

  /// Takes `file`, unless another thread came first. Returns the one that stays.
  const dma_buf_file& adopt(unique_fd file) {
    auto made = std::make_unique<const dma_buf_file>(std::move(file));
    const dma_buf_file* found = nullptr;
    return file_.compare_exchange_strong(found, made.get(), std::memory_order_acq_rel) ? *made.release() : *found;
  }

 private:
  std::atomic<const dma_buf_file*> file_{nullptr};
};

}  // namespace hawser::detail::host
