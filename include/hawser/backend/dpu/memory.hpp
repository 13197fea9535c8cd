#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include <hawser/backend/dpu/driver.hpp>
#include <hawser/backend/dpu/driver_buffer.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/detail/cache_syncs.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::dpu {

/// One of the driver's buffers, of which `size` bytes are in use, and the CPU's mapping of it.
class memory {
 public:
  memory(driver_buffer buffer, mapping pages, std::size_t size) noexcept
      : buffer_{std::move(buffer)}, pages_{std::move(pages)}, size_{size} {}

  [[nodiscard]] std::byte* data() const noexcept { return pages_.bytes().data(); }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return buffer_.where().capacity; }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return buffer_.where().address; }
  [[nodiscard]] std::uint64_t physical_address() const noexcept { return device_address(); }

  void begin_cpu_access(byte_range range, access_mode mode) const {
    if (mode == access_mode::write && owns_its_lines(range, size_)) return;
    // The sync will discard the bytes before the range as well, and the CPU may be writing those.
    if (syncs_from_start() && range.offset != 0) sync({.offset = 0, .size = range.offset}, direction::to_device);
    sync(range, direction::to_cpu);
  }

  void end_cpu_access(byte_range range, access_mode mode) const {
    if (mode != access_mode::read) sync(range, direction::to_device);
  }

  [[nodiscard]] exported_memory export_memory() { return buffer_.share(); }

 private:
  [[nodiscard]] bool syncs_from_start() const noexcept { return buffer_.creator().edition() == edition::later; }

  void sync(byte_range range, direction way) const {
    if (syncs_from_start()) range = {.offset = 0, .size = range.offset + range.size};
    buffer_.creator().sync(device_address() + range.offset, range.size, way);
  }

  // The mapping must go first.
  driver_buffer buffer_;
  mapping pages_;
  std::size_t size_;
};

}  // namespace hawser::detail::dpu
