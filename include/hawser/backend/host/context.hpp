#pragma once

#include <concepts>
#include <cstddef>
#include <span>
#include <string>
#include <utility>

#include <hawser/backend/host/helper_pool.hpp>
#include <hawser/backend/host/memory.hpp>
#include <hawser/backend/host/tiles.hpp>
#include <hawser/backend/host/worker_pool.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/device/concepts.hpp>
#include <hawser/device/detail/system_memory.hpp>
#include <hawser/device/kind.hpp>
#include <hawser/device/shareable.hpp>
#include <hawser/os/cpu_quota.hpp>
#include <hawser/os/machine.hpp>

namespace hawser::detail::host {

template <class Kind>
concept host_kind = memory_kind<Kind> && !std::same_as<Kind, managed_t>;

/// An open host device. It has no threads until it has a queue.
class context {
 public:
  explicit context(int /*ordinal*/) noexcept {}

  [[nodiscard]] static std::string name() { return cpu_name(); }
  [[nodiscard]] static std::string uuid() { return machine_uuid(); }
  [[nodiscard]] static device_memory memory_usage() { return ordinary_memory(); }

  [[nodiscard]] static device_properties properties() {
    device_properties all = tile_limits;
    all.compute_units = usable_cpus();
    return all;
  }

  /// With no driver there is no handle, so this is the number of CPUs that launches may use.
  [[nodiscard]] static unsigned native() { return usable_cpus(); }

  [[nodiscard]] static memory allocate(memory_request request, host_kind auto /*kind*/) { return memory{request}; }
  [[nodiscard]] static memory borrow(std::span<std::byte> bytes, host_kind auto /*kind*/) noexcept {
    return memory{bytes};
  }

  [[nodiscard]] static memory allocate(memory_request request, host_kind auto /*kind*/, shareable_t tag) {
    return memory{request, tag};
  }
  [[nodiscard]] static memory import_memory(const exported_memory& exported, memory_request request,
                                            host_kind auto /*kind*/) {
    return memory{request, exported};
  }

  [[nodiscard]] static memory import_dma_buf(unique_fd file, mapped_kind auto /*kind*/) {
    return memory{std::move(file)};
  }

  [[nodiscard]] worker_pool& workers() noexcept { return workers_; }
  [[nodiscard]] helper_pool& helpers() noexcept { return helpers_; }

 private:
  worker_pool workers_;
  helper_pool helpers_;
};

}  // namespace hawser::detail::host
