#pragma once

#include <unistd.h>

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <utility>

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/borrow.hpp>
#include <hawser/backend/gpu/memory.hpp>
#include <hawser/backend/gpu/region.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/backend/gpu/services.hpp>
#include <hawser/backend/gpu/shared_vram.hpp>
#include <hawser/backend/host/memory.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>

namespace hawser::detail::gpu {

/// An open GPU.
template <class Api>
class context {
 public:
  explicit context(int ordinal) : device_{new services<Api>{ordinal}} {}

  [[nodiscard]] std::string name() const { return device_->facts.name; }
  [[nodiscard]] std::string uuid() const { return device_->facts.uuid; }
  [[nodiscard]] services<Api>& device() const noexcept { return *device_; }
  [[nodiscard]] device_properties properties() const noexcept { return device_->facts.properties(); }

  [[nodiscard]] device_memory memory_usage() const {
    const device_scope<Api> current = enter();
    std::size_t free = 0;
    std::size_t total = 0;
    check<Api>(Api::measure_memory(free, total), "device::memory");
    return {.total_bytes = total, .free_bytes = free};
  }

  /// The runtime's number for the device.
  [[nodiscard]] int native() const noexcept { return device_->ordinal; }

  /// Makes the device current. Throws `errc::no_device` in a forked child.
  [[nodiscard]] device_scope<Api> enter() const {
    if (runtime<Api>::inherited()) throw_error(errc::no_device, "device: ", runtime<Api>::why_unavailable());
    return device_scope<Api>{native()};
  }

  template <memory_kind Kind>
  [[nodiscard]] memory<Api> allocate(memory_request request, Kind kind) {
    const device_scope<Api> current = enter();
    std::optional<region> made = device_->frees.reuse(Kind::name, request);
    if (!made) made = obtain(request, kind);
    made->reusable_as = Kind::name;
    return {*device_, *std::move(made), source::allocated};
  }

  template <memory_kind Kind>
  [[nodiscard]] memory<Api> borrow(std::span<std::byte> bytes, Kind kind) {
    const device_scope<Api> current = enter();
    return {*device_, borrow_region<Api>(native(), bytes, kind), source::borrowed};
  }

  /// A pinned memfd, which unlike the runtime's own host memory can cross processes.
  [[nodiscard]] memory<Api> allocate(memory_request request, cached_t /*kind*/, shareable_t tag) {
    const device_scope<Api> current = enter();
    host::memory pages{request, tag};
    unique_fd file = pages.export_memory().file;
    return {*device_, pin_pages("allocate", std::move(pages)), source::allocated, std::move(file)};
  }

  [[nodiscard]] memory<Api> import_memory(const exported_memory& exported, memory_request request, cached_t /*kind*/) {
    const device_scope<Api> current = enter();
    return {*device_, pin_pages("attach_buffer", host::memory{request, exported}), source::attached};
  }

  [[nodiscard]] memory<Api> allocate(memory_request request, device_local_t kind, shareable_t tag) {
    constexpr std::size_t alignment = 256;
    if (request.alignment > alignment) {
      throw_error(errc::not_supported, "allocate: shareable device memory is aligned to ", alignment, " bytes, not ",
                  request.alignment);
    }
    const device_scope<Api> current = enter();
    return {*device_, obtain({.size_bytes = round_up(request.size_bytes + sizeof(seal), Api::ipc_granule)}, kind), tag};
  }

  [[nodiscard]] memory<Api> import_memory(const exported_memory& exported, memory_request /*request*/,
                                          device_local_t /*kind*/) {
    const device_scope<Api> current = enter();
    region attached = attach_vram(native(), device_->copies, exported);
    // It may be closed later than it is dropped, and the exporter must keep the memory until then.
    attached.owner = stack(duplicate("attach_buffer", exported.file.get()), std::move(attached.owner));
    return {*device_, std::move(attached), source::attached};
  }

  [[nodiscard]] memory<Api> import_dma_buf(unique_fd file, device_local_t /*kind*/) {
    const device_scope<Api> current = enter();
    const ::off_t end = ::lseek(file.get(), 0, SEEK_END);
    if (end <= 0) throw_error(errc::bad_handle, "import_dma_buf: the descriptor is not a dma-buf");
    const auto size = static_cast<std::size_t>(end);
    void* external = nullptr;
    void* mapped = nullptr;
    const auto refuse_unless = [this](typename Api::status status) {
      if (succeeds<Api>(status)) return;
      throw_error(status == Api::not_supported ? errc::not_supported : errc::bad_handle, "import_dma_buf: GPU ",
                  native(), " cannot map the descriptor: ", Api::text_of(status));
    };
    refuse_unless(Api::import_dma_buf(external, file.get(), size));
    std::shared_ptr<void> imported = claim<Api>(native(), external, Api::close_import);
    refuse_unless(Api::map_import(mapped, external, size));
    region bytes{.device = static_cast<std::byte*>(mapped),
                 .size = size,
                 .home = native(),
                 .owner = stack(std::move(imported), claim<Api>(native(), mapped, Api::unmap_import))};
    return {*device_, std::move(bytes), source::imported, std::move(file)};
  }

 private:
  template <class Kind>
  [[nodiscard]] region obtain(memory_request request, Kind kind) {
    device_->frees.keep_up();
    std::optional<region> made = allocate_region<Api>(native(), request, kind);
    if (!made && device_->frees.drain()) made = allocate_region<Api>(native(), request, kind);
    if (!made) {
      throw_error(errc::out_of_memory, "allocate: ", name(), " cannot supply ", request.size_bytes, " bytes of ",
                  Kind::name, " memory");
    }
    return *std::move(made);
  }

  [[nodiscard]] region pin_pages(const char* call, host::memory pages) const {
    device_->frees.keep_up();
    const std::span bytes{pages.data(), pages.capacity_bytes()};
    std::shared_ptr<void> pin = pin_bytes<Api>(call, native(), bytes);
    return pinned_region<Api>(call, bytes, stack(std::move(pages), std::move(pin)));
  }

  std::unique_ptr<services<Api>, delete_unless_inherited<runtime<Api>>> device_;
};

}  // namespace hawser::detail::gpu
