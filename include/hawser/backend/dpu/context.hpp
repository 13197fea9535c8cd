#pragma once

#include <fcntl.h>

#include <atomic>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <hawser/backend/dpu/driver.hpp>
#include <hawser/backend/dpu/driver_buffer.hpp>
#include <hawser/backend/dpu/mappings.hpp>
#include <hawser/backend/dpu/memory.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/detail/system_memory.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/os/cache_lines.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/machine.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::dpu {

/// The open node.
class context {
 public:
  explicit context(int /*ordinal*/)
      : node_{choose_node()}, file_{open("device")}, driver_{file_.get(), identify(node_, file_)} {}

  [[nodiscard]] std::string name() const { return node_; }
  [[nodiscard]] std::string uuid() const { return device_uuid(file_); }
  [[nodiscard]] static device_memory memory_usage() { return contiguous_memory(); }

  /// The later driver syncs from a buffer's start whatever it is told, so a buffer's parts cannot be synced apart.
  [[nodiscard]] bool syncs_whole() const noexcept { return driver_.edition() == edition::later; }

  /// The node's descriptor.
  [[nodiscard]] int native() const noexcept { return file_.get(); }

  template <mapped_kind Kind>
  [[nodiscard]] memory allocate(memory_request request, Kind kind) {
    return map("allocate", {driver_, create(driver_, request)}, request, kind);
  }

  template <mapped_kind Kind>
  [[nodiscard]] memory allocate(memory_request request, Kind kind, shareable_t /*tag*/) {
    unique_fd file = open("allocate");
    const driver own{file.get(), driver_.edition()};
    return map("allocate", {own, create(own, request), std::move(file)}, request, kind);
  }

  template <mapped_kind Kind>
  [[nodiscard]] memory import_memory(const exported_memory& exported, memory_request request, Kind kind) {
    constexpr const char* call = "attach_buffer";
    if (device_number(exported.file) != device_number(file_)) {
      throw_error(errc::bad_handle, call, ": the handle's file is not ", node_);
    }
    driver_buffer buffer = driver_buffer::attach(driver_.edition(), exported);
    // /dev/mem would map any address that the peer names. The later driver knows whether it is that file's.
    static_cast<void>(map_through_driver(call, buffer, 1, errc::bad_handle));
    return map(call, std::move(buffer), request, kind);
  }

  template <mapped_kind Kind>
  [[nodiscard]] static memory borrow(std::span<std::byte> bytes, Kind /*kind*/, std::uint64_t address) {
    if (address == 0 || (address - address_of(bytes.data())) % page_size() != 0) {
      throw_error(errc::invalid_argument, "borrow: the physical address ", hexadecimal{address},
                  " cannot be that of the pointer ", hexadecimal{address_of(bytes.data())});
    }
    if (std::same_as<Kind, cached_t> && !can_flush_lines) {
      throw_error(errc::not_supported,
                  "borrow: the driver syncs only its own buffers, and on this CPU a program cannot "
                  "sync the cache itself; borrow an uncached mapping, or allocate the buffer");
    }
    return {bytes, address};
  }

 private:
  [[nodiscard]] unique_fd open(const char* call) const {
    return open_node(call, node_, O_RDWR, errc::no_device, "load the DPU's driver");
  }

  [[nodiscard]] extent create(const driver& creator, memory_request request) const {
    const std::optional<extent> made = creator.create(request.size_bytes);
    if (!made) refuse_contiguous(node_, request.size_bytes);
    if (made->address % request.alignment != 0) {
      creator.free(*made);
      throw_error(errc::not_supported, "allocate: ", node_, " gave the address ", hexadecimal{made->address},
                  ", which is not aligned to ", request.alignment, " bytes");
    }
    return *made;
  }

  template <class Kind>
  [[nodiscard]] memory map(const char* call, driver_buffer buffer, memory_request request, Kind /*kind*/) {
    constexpr bool is_uncached = std::same_as<Kind, uncached_t>;
    const bool is_later = driver_.edition() == edition::later;
    mapping pages;
    if (is_uncached == is_later) {
      pages = map_through_driver(call, buffer, request.alignment, errc::device_failed);
    } else {
      const physical_memory ram{call, is_uncached};
      if (is_later && !addresses_are_physical_.load(std::memory_order_relaxed)) {
        ram.check_addresses({driver_, create(driver_, {.size_bytes = page_size()})});
        addresses_are_physical_.store(true, std::memory_order_relaxed);
      }
      pages = ram.map(buffer.where(), request.alignment);
    }
    return {std::move(buffer), std::move(pages)};
  }

  const char* node_;
  unique_fd file_;
  driver driver_;
  std::atomic<bool> addresses_are_physical_{false};  ///< Known to be. Two threads may both find that out.
};

}  // namespace hawser::detail::dpu
