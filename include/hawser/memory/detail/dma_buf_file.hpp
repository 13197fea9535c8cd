#pragma once

#include <linux/dma-buf.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <utility>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail {

/// Owns the descriptor of a dma-buf that the CPU uses. Thread-safe.
class dma_buf_file {
 public:
  explicit dma_buf_file(unique_fd file) noexcept : file_{std::move(file)} {}

  /// All of it. Throws `errc::bad_handle` unless it is a dma-buf that allows what is `needed`.
  [[nodiscard]] mapping map(const char* call, access_mode needed, std::size_t alignment = 1) const {
    // Before Linux 5.3, dma-bufs had no file system of their own.
    struct statfs system{};
    const bool may_be = ::fstatfs(file_.get(), &system) == 0 &&
                        (system.f_type == dma_buf_magic || system.f_type == ANON_INODE_FS_MAGIC);
    const off_t end = may_be ? ::lseek(file_.get(), 0, SEEK_END) : 0;
    if (end <= 0) throw_error(errc::bad_handle, call, ": the descriptor is not a dma-buf");

    mapping::window whole{.size = static_cast<std::size_t>(end), .alignment = alignment};
    if (needed == access_mode::read && is_read_only(file_.get())) whole.protection = PROT_READ;
    return mapping::of_file(call, file_.get(), whole, [call](int cause) {
      throw_error(errc::bad_handle, call, ": the CPU cannot map the dma-buf: ", errno_text(cause),
                  cause == EACCES ? "; export it with O_RDWR" : "");
    });
  }

  [[nodiscard]] int get() const noexcept { return file_.get(); }

  /// Linux has the exporter discard the cache first, and waits for the implicit fences only then. What a GPU wrote in
  /// between would be stale, so this waits for them beforehand: to read, for writers, and to write, for all.
  void begin_cpu_access(access_mode mode) const {
    static_cast<void>(poll_descriptor(file_.get(), mode == access_mode::read ? POLLIN : POLLOUT, -1));
    sync("sync_for_cpu", DMA_BUF_SYNC_START, mode);
  }

  void end_cpu_access(access_mode mode) const { sync("sync_for_device", DMA_BUF_SYNC_END, mode); }

  [[nodiscard]] dma_buf exported(const char* call, byte_range range) const {
    return {.fd = duplicate(call, file_.get()), .offset = range.offset, .size = range.size};
  }

 private:
  static constexpr int dma_buf_magic = 0x444D'4142;

  void sync(const char* call, std::uint64_t edge, access_mode mode) const {
    static_assert(static_cast<int>(access_mode::read) == DMA_BUF_SYNC_READ &&
                  static_cast<int>(access_mode::write) == DMA_BUF_SYNC_WRITE);
    dma_buf_sync request{.flags = edge | static_cast<std::uint64_t>(mode)};
    if (control(file_.get(), DMA_BUF_IOCTL_SYNC, request) < 0) {
      throw_error(errc::device_failed, call, ": the dma-buf's exporter refused the sync: ", errno_text(errno));
    }
  }

  unique_fd file_;
};

}  // namespace hawser::detail
