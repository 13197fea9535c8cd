#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <iostream>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include <hawser/backend/checked/findings.hpp>
#include <hawser/backend/checked/hazard.hpp>
#include <hawser/backend/checked/history.hpp>
#include <hawser/backend/checked/memory.hpp>
#include <hawser/backend/checked/options.hpp>
#include <hawser/backend/checked/world.hpp>
#include <hawser/backend/host/context.hpp>

namespace hawser::detail::checked {

/// An open checked device: a host device, and its hazards.
class context {
 public:
  explicit context(int /*ordinal*/) : context{checked_options{}} {}

  explicit context(const checked_options& options)
      : options_{completed(options)}, log_{std::make_shared<hazard_log>(options_.exit_status)} {
    if (options_.exit_status != 0) {
      [[maybe_unused]] static const int registered = std::atexit(exit_if_hazardous);
    }
  }

  [[nodiscard]] static std::string name() { return "checked " + host::context::name(); }
  [[nodiscard]] static std::string uuid() { return host::context::uuid(); }
  [[nodiscard]] static device_memory memory_usage() { return host::context::memory_usage(); }
  [[nodiscard]] static device_properties properties() { return host::context::properties(); }

  /// With no driver there is no handle, so this is the options in force.
  [[nodiscard]] checked_options native() const noexcept { return options_; }

  [[nodiscard]] bool syncs_whole() const noexcept { return options_.whole_syncs; }
  [[nodiscard]] host::context& cpus() noexcept { return cpus_; }
  [[nodiscard]] hazard_log& log() const noexcept { return *log_; }

  [[nodiscard]] memory allocate(memory_request request, host::host_kind auto kind) const {
    if constexpr (std::same_as<decltype(kind), cached_t>) {
      return around(exportable_memory(request), provenance::own, kind, request.alignment);
    } else {
      return around(host::memory{request}, provenance::own, kind, request.alignment);
    }
  }
  [[nodiscard]] memory allocate(memory_request request, host::host_kind auto kind, shareable_t tag) const {
    return around(host::memory{request, tag}, provenance::shareable, kind, request.alignment);
  }
  [[nodiscard]] memory import_memory(const exported_memory& exported, memory_request request,
                                     host::host_kind auto kind) const {
    return around(host::memory{request, exported}, provenance::attached, kind, request.alignment);
  }
  [[nodiscard]] memory borrow(std::span<std::byte> bytes, host::host_kind auto kind) const {
    return around(host::memory{bytes}, provenance::borrowed, kind, 1);
  }

  template <mapped_kind Kind>
  [[nodiscard]] memory import_dma_buf(unique_fd file, Kind /*kind*/) const {
    host::memory main = memory_of_stand_in(file);
    return {log_, std::move(main), provenance::attached, std::same_as<Kind, cached_t>, 1, std::move(file)};
  }

  static void on_signal(timeline_view new_signal) {
    const auto locked = world::lock();
    history::of(new_signal);
  }

  [[nodiscard]] std::vector<hazard> hazards() const {
    const auto locked = world::lock();
    for_each_memory([this](shadow& each) {
      if (&each.log() == log_.get()) each.settle();
    });
    return log_->all();
  }

  /// Calls `move(bytes)` with the device's copy of a range of the bus, as the device's access.
  template <class Move>
  void access_physical(std::uint64_t address, std::size_t size, access_mode mode, const call_site& from,
                       Move move) const {
    if (size == 0) return;
    const auto locked = world::lock();
    shadow* found = nullptr;
    for_each_memory([&](shadow& each) {
      const std::uint64_t offset = address - each.physical_address;
      const std::size_t capacity = each.device_bytes().size();
      if (&each.log() == log_.get() && offset < capacity && size <= capacity - offset) found = &each;
    });
    if (found == nullptr) {
      throw_error(errc::out_of_range, from.call, ": no allocation of this device has ", size, " bytes at ",
                  hexadecimal{address});
    }
    const byte_range range{.offset = static_cast<std::size_t>(address - found->physical_address), .size = size};
    if (mode != access_mode::read && found->is_read_only)
      throw_error(errc::invalid_argument, from.call, ": the dma-buf was imported read-only; write to its memfd");
    found->physical_access(range, mode, from);
    move(found->device_bytes().subspan(range.offset, size));
  }

 private:
  template <class Kind>
  [[nodiscard]] memory around(host::memory main, provenance source, Kind /*kind*/, std::size_t alignment) const {
    return {log_, std::move(main), source, std::same_as<Kind, cached_t>, alignment};
  }

  template <class Visit>
  static void for_each_memory(Visit visit) {
    for (listed& each : world::get().memories) visit(static_cast<shadow&>(each));
  }

  /// An exit handler can change the status only by ending the process itself.
  static void exit_if_hazardous() noexcept {
    int status = 0;
    world::quietly([&status] {
      for_each_memory([](shadow& each) { each.settle(); });
      status = world::get().exit_status;
    });
    if (status == 0) return;
    std::cout.flush();
    std::fflush(nullptr);
    std::_Exit(status);
  }

  checked_options options_;
  std::shared_ptr<hazard_log> log_;
  host::context cpus_{0};
};

}  // namespace hawser::detail::checked
