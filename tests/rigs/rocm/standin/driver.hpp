#pragma once

#include <linux/kfd_ioctl.h>

#include <map>
#include <memory>
#include <mutex>
#include <thread>

#include "common.hpp"
#include "engine.hpp"
#include "pages.hpp"

namespace standin {

/// What one process has behind `/dev/kfd`. Thread-safe.
class driver {
 public:
  driver();

  /// This process's, once it has opened the device.
  [[nodiscard]] static driver& get();

  /// Returns 0 or an `errno` value.
  int ioctl(unsigned long request, void* arguments);

  /// What an offset for `mmap` stands for, or null.
  [[nodiscard]] std::shared_ptr<pages> pages_at(u64 offset) const;

  [[nodiscard]] std::size_t count_buffers() const { return machine_.memory.count(); }

  /// Maps pages for the GPU that they were made for, and returns their handle.
  u64 map_import(u64 address, const std::shared_ptr<pages>& source);
  bool remove(u64 handle);

 private:
  struct ipc_export_args;
  struct ipc_import_args;
  struct dma_buf_export_args;

  int allocate(kfd_ioctl_alloc_memory_of_gpu_args& args);
  int free(const kfd_ioctl_free_memory_of_gpu_args& args);
  int set_mapped(kfd_ioctl_map_memory_to_gpu_args& args, bool mapped);
  int export_ipc(ipc_export_args& args) const;
  int import_ipc(ipc_import_args& args);
  int export_dma_buf(dma_buf_export_args& args) const;
  int import_dma_buf(kfd_ioctl_import_dmabuf_args& args);
  u64 add_import(u64 address, const std::shared_ptr<pages>& source);
  int create_queue(kfd_ioctl_create_queue_args& args);
  int destroy_queue(u32 id);

  machine machine_;
  std::array<std::shared_ptr<pages>, most_gpus> doorbells_;
  std::mutex queues_mutex_;
  std::map<u32, std::jthread> queues_;
  u32 last_queue_ = 0;
};

}  // namespace standin
