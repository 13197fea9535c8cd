#pragma once

#include <fcntl.h>
#include <linux/dma-heap.h>

#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include <hawser/backend/dma_heap/heaps.hpp>
#include <hawser/backend/dma_heap/memory.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/detail/system_memory.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/machine.hpp>
#include <hawser/os/mapping.hpp>
#include <hawser/os/sealed_file.hpp>
#include <hawser/os/udmabuf.hpp>

namespace hawser::detail::dma_heap {

/// An open heap, or udmabuf.
class context {
 public:
  explicit context(int /*ordinal*/) : context{find_cma_heap()} {}
  explicit context(std::string_view heap) : name_{heap}, node_{open(heap)} {}

  [[nodiscard]] std::string name() const { return name_; }
  [[nodiscard]] std::string uuid() const { return device_uuid(node_); }

  [[nodiscard]] device_memory memory_usage() const {
    return takes_ordinary_pages() ? ordinary_memory() : contiguous_memory();
  }

  /// The descriptor of the heap's node.
  [[nodiscard]] int native() const noexcept { return node_.get(); }

  [[nodiscard]] memory allocate(memory_request request, cached_t /*kind*/) const {
    if (takes_ordinary_pages()) refuse_more_than_there_is(request.size_bytes);
    return {"allocate", name_ == udmabuf_name ? from_memfd(request.size_bytes) : from_heap(request.size_bytes),
            request.alignment};
  }

  [[nodiscard]] memory allocate(memory_request request, cached_t kind, shareable_t /*tag*/) const {
    return allocate(request, kind);
  }

  [[nodiscard]] static memory import_memory(const exported_memory& exported, memory_request request,
                                            cached_t /*kind*/) {
    return {"attach_buffer", duplicate("attach_buffer", exported.file.get()), request.alignment};
  }

  [[nodiscard]] static memory import_dma_buf(unique_fd file, mapped_kind auto /*kind*/) {
    return {"import_dma_buf", std::move(file), 1, access_mode::read};
  }

 private:
  static unique_fd open(std::string_view heap) {
    if (!exists(heap)) {
      throw_error(errc::no_device, "device: there is no heap '", printable(heap), "'; ", describe_heaps());
    }
    return open_node("device", path_of(heap), heap == udmabuf_name ? O_RDWR : O_RDONLY, errc::no_device,
                     "the node has no driver");
  }

  [[nodiscard]] bool takes_ordinary_pages() const noexcept {
    return name_.starts_with("system") || name_ == udmabuf_name;
  }

  /// Rather than fail, those heaps have the kernel kill processes until it has the pages.
  void refuse_more_than_there_is(std::size_t size) const {
    constexpr std::size_t worth_asking = std::size_t{16} << 20;
    const std::optional<std::uint64_t> available = size >= worth_asking ? memory_figure("MemAvailable:") : std::nullopt;
    if (available && size > *available + memory_figure("SwapFree:").value_or(0)) {
      throw_error(errc::out_of_memory, "allocate: the heap '", name_, "' cannot supply ", size,
                  " bytes; MemAvailable is ", *available, " bytes");
    }
  }

  [[nodiscard]] unique_fd from_heap(std::size_t size) const {
    dma_heap_allocation_data request{.len = size, .fd = 0, .fd_flags = O_RDWR | O_CLOEXEC, .heap_flags = 0};
    if (control(node_.get(), DMA_HEAP_IOCTL_ALLOC, request) == 0)
      return own_descriptor("allocate", "dup", static_cast<int>(request.fd));
    const int cause = errno;
    if (lacks_descriptors(cause)) refuse_resource("allocate", "each buffer takes a descriptor", cause);
    if (cause != ENOMEM) {
      throw_error(errc::device_failed, "allocate: the heap '", name_, "' refused ", size,
                  " bytes: ", errno_text(cause));
    }
    if (takes_ordinary_pages()) refuse_memory("allocate", size, cause);
    refuse_contiguous(concat("the heap '", name_, "'"), size);
  }

  [[nodiscard]] unique_fd from_memfd(std::size_t size) const {
    const std::size_t whole_pages = round_up(size, page_size());
    return make_udmabuf("allocate", node_, make_sealed_file("allocate", "hawser-udmabuf", whole_pages).get(),
                        whole_pages);
  }

  std::string name_;
  unique_fd node_;
};

}  // namespace hawser::detail::dma_heap
