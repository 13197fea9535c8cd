#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <utility>

#include <hawser/backend/hsa/api.hpp>
#include <hawser/backend/hsa/region.hpp>
#include <hawser/backend/hsa/runtime.hpp>
#include <hawser/backend/hsa/signal.hpp>
#include <hawser/base/detail/address.hpp>
#include <hawser/memory/detail/row_copy.hpp>

namespace hawser::detail::hsa {

/// One copy at a time, between places that the CPU or one GPU can both reach.
///
/// The runtime's blocking copy and fill are not used, since they never return after a fault.
class copy_channel {
 public:
  [[nodiscard]] static bool connects(const place& a, const place& b) noexcept {
    const auto reaches = [](const place& from, const place& to) {
      return from.host != nullptr || to.reach[from.home->ordinal];
    };
    return reaches(a, b) && reaches(b, a);
  }

  /// After the previous one. `size` is above zero, or the runtime would never report the end.
  void start(const place& to, const place& from, std::size_t size) const {
    finish();
    if (to.host != nullptr && from.host != nullptr) {
      std::memmove(to.host, from.host, size);
      return;
    }
    runtime::get().refuse_if_lost();
    const auto agent_of = [](const place& side) { return side.host != nullptr ? side.home->cpu : side.home->agent; };
    done_.store(1);
    const hsa_status_t status =
        ::hsa_amd_memory_async_copy(pointer_at<void>(to.address), agent_of(to), pointer_at<void>(from.address),
                                    agent_of(from), size, 0, nullptr, done_.native());
    if (status != HSA_STATUS_SUCCESS) done_.store(0);
    check(status, "copying ", size, " bytes");
  }

  /// After the previous one. The runtime takes only pitches that are multiples of 4, which those of every fourth row
  /// are.
  void start(const place& to, const place& from, const rectangle& part) const {
    const auto suits = [&part](const place& side, std::size_t offset, std::size_t pitch) {
      return pitch % 4 == 0 && ((side.address + offset) % 4) + part.width <= pitch;
    };
    const std::size_t step =
        suits(to, part.to_offset, part.to_pitch) && suits(from, part.from_offset, part.from_pitch) ? 1 : 4;
    for (std::size_t first = 0; first < std::min(step, part.rows); ++first) {
      const rectangle some{part.to_offset + (first * part.to_pitch),
                           step * part.to_pitch,
                           part.from_offset + (first * part.from_pitch),
                           step * part.from_pitch,
                           part.width,
                           divide_up(part.rows - first, step)};
      if (try_to_start(to, from, some)) continue;
      for (std::size_t y = 0; y < some.rows; ++y)
        start(to + (some.to_offset + (y * some.to_pitch)), from + (some.from_offset + (y * some.from_pitch)),
              some.width);
    }
  }

  void finish() const {
    done_.await_completion([] { runtime::get().refuse_if_lost(); });
    if (done_.load() >= 0) return;
    done_.store(0);
    throw_error(errc::device_failed, "a copy engine reported an error");
  }

 private:
  /// False if the copy engines cannot take it, or have no part in it.
  [[nodiscard]] bool try_to_start(const place& to, const place& from, const rectangle& part) const {
    constexpr std::size_t longest_pitch = std::size_t{1} << 19;
    if ((to.host != nullptr && from.host != nullptr) || part.rows == 1 || part.rows > UINT32_MAX ||
        std::max(part.to_pitch, part.from_pitch) > longest_pitch)
      return false;
    finish();
    runtime::get().refuse_if_lost();
    const auto side_at = [](std::uint64_t address, std::size_t pitch) {
      return std::pair{hsa_pitched_ptr_t{pointer_at<void>(address - (address % 4)), pitch, 0},
                       hsa_dim3_t{static_cast<std::uint32_t>(address % 4), 0, 0}};
    };
    const auto [target, target_corner] = side_at(to.address + part.to_offset, part.to_pitch);
    const auto [source, source_corner] = side_at(from.address + part.from_offset, part.from_pitch);
    const hsa_dim3_t extent{static_cast<std::uint32_t>(part.width), static_cast<std::uint32_t>(part.rows), 1};
    const hsa_amd_copy_direction_t to_device = from.host != nullptr ? hsaHostToDevice : hsaDeviceToDevice;
    done_.store(1);
    const hsa_status_t status = ::hsa_amd_memory_async_copy_rect(
        &target, &target_corner, &source, &source_corner, &extent, (to.host != nullptr ? from : to).home->agent,
        to.host != nullptr ? hsaDeviceToHost : to_device, 0, nullptr, done_.native());
    if (status != HSA_STATUS_SUCCESS) done_.store(0);
    return status == HSA_STATUS_SUCCESS;
  }

  signal done_{0};
};

}  // namespace hawser::detail::hsa
