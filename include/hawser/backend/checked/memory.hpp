#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include <hawser/backend/checked/dma_buf.hpp>
#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/queue_record.hpp>
#include <hawser/backend/checked/shadow.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/backend/host/memory.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/memory/dma_buf.hpp>
#include <hawser/memory/observer.hpp>

namespace hawser::detail::checked {

/// The device's copy of an allocation, the CPU's if that is another, and their shadow. Thread-safe.
class memory {
 public:
  /// `main` is the device's copy, which other processes share. Of borrowed memory it is the CPU's. `imported` is
  /// the file that it maps, if that stands for a dma-buf.
  memory(std::shared_ptr<hazard_log> log, host::memory main, provenance source, bool cached, std::size_t alignment,
         unique_fd imported = {})
      : main_{std::move(main)},
        cpu_{main_.data()},
        device_{main_.data(), main_.capacity_bytes()},
        is_imported_{static_cast<bool>(imported)},
        can_move_to_file_{cached && source == provenance::own},
        file_{std::move(imported)} {
    const auto skew = static_cast<std::size_t>(address_of(cpu_) % page);
    if (cached && source == provenance::borrowed) {
      second_.emplace(memory_request{.size_bytes = device_.size() + skew, .alignment = page});
      device_ = {second_->data() + skew, device_.size()};
    } else if (cached) {
      cpu_ = second_.emplace(memory_request{.size_bytes = device_.size(), .alignment = alignment}).data();
    }
    shadow_ = std::make_shared<shadow>(std::move(log), source, device_, cached ? cpu_ : nullptr);
    shadow_->is_read_only = file_ && is_read_only(file_.get());

    // Addresses are never used again, so that a stale one is an error.
    const auto locked = world::lock();
    std::uint64_t& next = world::get().next_physical_address;
    const std::uint64_t step = std::max(alignment, page);
    shadow_->physical_address = (((next / step) + 2) * step) + (source == provenance::borrowed ? skew : 0);
    next = shadow_->physical_address + device_.size();
    world::get().memories.push_back(*shadow_);
  }

  memory(const memory&) = delete;
  memory& operator=(const memory&) = delete;

  ~memory() {
    world::quietly([this] {
      const std::shared_ptr<shadow> last = std::move(shadow_);
      if (!last->is_linked()) return;  // it is the parent's
      last->unlink();
      last->settle();
    });
  }

  [[nodiscard]] std::byte* data() const noexcept { return cpu_; }
  [[nodiscard]] std::size_t capacity_bytes() const noexcept { return device_.size(); }
  [[nodiscard]] std::uint64_t device_address() const noexcept { return address_of(device_.data()); }
  [[nodiscard]] std::uint64_t physical_address() const noexcept { return shadow_->physical_address; }
  [[nodiscard]] shadow& record() const noexcept { return *shadow_; }

  void copy_from_host(std::span<const std::byte> from, std::size_t offset) const {
    const auto locked = world::lock();
    main_.copy_from_host(from, offset);
  }

  void copy_to_host(std::span<std::byte> to, std::size_t offset) const {
    const auto locked = world::lock();
    main_.copy_to_host(to, offset);
  }

  [[nodiscard]] exported_memory export_memory() noexcept { return main_.export_memory(); }

  /// A dma-buf has no range sync.
  [[nodiscard]] bool syncs_whole() const noexcept { return is_imported_; }

  [[nodiscard]] std::optional<int> own_dma_buf() {
    const auto locked = world::lock();
    if (can_move_to_file_ && !file_) file_ = move_to_file(device_);
    const int found = file_ ? file_.get() : main_.memfd();
    return found >= 0 ? std::optional{found} : std::nullopt;
  }

  [[nodiscard]] dma_buf export_dma_buf(byte_range range, cached_t /*kind*/) {
    const std::optional<int> own = own_dma_buf();
    if (!own) throw_error(errc::not_supported, "export_dma_buf: borrowed memory cannot be exported");
    return {.fd = duplicate("export_dma_buf", *own), .offset = range.offset, .size = range.size};
  }

  void begin_cpu_access(byte_range range, access_mode mode) const {
    const auto locked = world::lock();
    shadow_->fetch(range, mode);
  }

  void end_cpu_access(byte_range range, access_mode mode) const {
    const auto locked = world::lock();
    mode == access_mode::read ? shadow_->discard(range) : shadow_->write_back(range);
  }

  void on_cpu_event(const cpu_event& event) const {
    const auto locked = world::lock();
    shadow_->cpu_access(event);
  }

  void on_allocation(const allocation_event& event) const {
    const auto locked = world::lock();
    const buffer_origin made{
        .event = ++world::get().events, .number = ++world::get().buffers, .from = event.from, .range = event.range};
    if (!event.queue) return shadow_->start_buffer(made, {});
    if (queue_record* const order = queue_record::of(event.queue)) return order->start_buffer_in_order(shadow_, made);
    shadow_->rename(made);
  }

 private:
  static constexpr std::size_t page = 4096;

  host::memory main_;
  std::optional<host::memory> second_;
  std::byte* cpu_;
  std::span<std::byte> device_;
  bool is_imported_;
  bool can_move_to_file_;
  unique_fd file_;                  ///< Locked. It stands for the dma-buf.
  std::shared_ptr<shadow> shadow_;  ///< Others hold it only while locked.
};

}  // namespace hawser::detail::checked
