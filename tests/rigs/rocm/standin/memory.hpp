#pragma once

#include <linux/kfd_ioctl.h>

#include <array>
#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <shared_mutex>

#include "common.hpp"
#include "pages.hpp"

namespace standin {

/// Thrown at an engine that touches what its GPU has not mapped.
struct page_fault {
  u64 address;
};

struct buffer {
  [[nodiscard]] bool is_vram() const { return (flags & KFD_IOC_ALLOC_MEM_FLAGS_VRAM) != 0; }

  u64 address = 0;
  u64 size = 0;
  u32 gpu_id = 0;
  u32 flags = 0;
  std::byte* data = nullptr;
  std::shared_ptr<pages> backing;  ///< Null for the program's own memory.
};

/// The process's buffers, and a page table for each GPU. Thread-safe.
class address_space {
 public:
  /// Returns the handle.
  u64 add(buffer entry);
  bool remove(u64 handle);
  bool set_mapped(u64 handle, u32 gpu, bool mapped);

  [[nodiscard]] std::optional<buffer> find(u64 handle) const;
  [[nodiscard]] std::size_t count() const;
  [[nodiscard]] u64 free_vram(u32 gpu_id) const;

  struct view {
    /// Whether it is the CPU's memory, and a GPU may cache it.
    [[nodiscard]] bool is_of_host() const {
      return (flags & (KFD_IOC_ALLOC_MEM_FLAGS_VRAM | KFD_IOC_ALLOC_MEM_FLAGS_UNCACHED)) == 0;
    }

    std::byte* data;
    u64 buffer_start;
    u32 flags;
  };

  /// Throws `page_fault` unless the range lies in one buffer that the GPU has mapped. `owner` gets its pages.
  [[nodiscard]] view translate(u32 gpu, u64 address, u64 size, std::shared_ptr<pages>* owner = nullptr) const;

 private:
  mutable std::shared_mutex mutex_;
  std::map<u64, buffer> by_handle_;
  std::array<std::map<u64, const buffer*>, most_gpus> page_tables_;
  u64 next_handle_ = 1;
};

}  // namespace standin
