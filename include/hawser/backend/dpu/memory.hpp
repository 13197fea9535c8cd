#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <utility>

#include <hawser/backend/dpu/driver.hpp>
#include <hawser/backend/dpu/driver_buffer.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/os/cache_lines.hpp>
#include <hawser/os/mapping.hpp>

namespace hawser::detail::dpu {

/// One of the driver's buffers and the CPU's mapping of it, or else borrowed memory.
///
/// The driver takes a sync of memory that is not its own for done, so borrowed memory is synced by the CPU's own
/// instructions.
class memory {
 public:
  memory(driver_buffer buffer, mapping pages) noexcept
      : buffer_{std::move(buffer)},
        pages_{std::move(pages)},
        bytes_{pages_.bytes().first(buffer_->where().capacity)},
        address_{buffer_->where().address} {}

  memory(std::span<std::byte> borrowed, std::uint64_t address) noexcept : bytes_{borrowed}, address_{address} {}

  [[nodiscard]] std::byte* data() const noexcept { return bytes_.data(); }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return bytes_.size(); }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return address_; }
  [[nodiscard]] std::uint64_t physical_address() const noexcept { return address_; }

  /// Borrowed bytes may share their lines with memory that the library knows nothing of, so even a write fetches them.
  void begin_cpu_access(byte_range range, access_mode mode) const {
    if (mode != access_mode::write || !buffer_) sync(range, direction::to_cpu);
  }

  void end_cpu_access(byte_range range, access_mode mode) const {
    if (mode != access_mode::read) sync(range, direction::to_device);
  }

  [[nodiscard]] exported_memory export_memory() { return buffer_ ? buffer_->share() : exported_memory{}; }

 private:
  void sync(byte_range range, direction way) const {
    if (!buffer_) return flush_lines(bytes_.subspan(range.offset, range.size));
    buffer_->creator().sync(address_ + range.offset, range.size, way);
  }

  // The mapping must go first.
  std::optional<driver_buffer> buffer_;
  mapping pages_;
  std::span<std::byte> bytes_;
  std::uint64_t address_;
};

}  // namespace hawser::detail::dpu
