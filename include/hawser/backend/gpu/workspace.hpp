#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

#include <hawser/backend/gpu/context.hpp>
#include <hawser/backend/gpu/far_stream.hpp>
#include <hawser/backend/gpu/memory.hpp>
#include <hawser/backend/gpu/reduce.hpp>
#include <hawser/backend/gpu/runtime.hpp>
#include <hawser/backend/gpu/staging.hpp>
#include <hawser/base/detail/address.hpp>

namespace hawser::detail::gpu {

/// The memory and the streams that one queue sets aside, each when it is first needed. The queue runs one command at a
/// time, so all share them. For the holder of the queue's lock.
template <class Api>
class workspace {
 public:
  explicit workspace(context<Api>& device) noexcept : device_{&device} {}

  /// For the partial results of reductions.
  [[nodiscard]] std::uint64_t scratch() { return set_aside(scratch_, scratch_size, device_local); }

  [[nodiscard]] std::byte* stage() { return pointer_at<std::byte>(set_aside(stage_, stage_size, device_local)); }

  /// A way on which the runtime does not block. The queue's stream touches another GPU's memory only to copy between
  /// two peers.
  template <class From, class To>
  [[nodiscard]] route<Api> route_between(const From& from, const To& to) {
    if constexpr (host_kind<typename From::kind_type, Api> && host_kind<typename To::kind_type, Api>) {
      return {.stage = stage()};
    } else {
      return route_between_homes(home_of(from), home_of(to));
    }
  }

  /// The ordinal of the GPU that has the memory, or -1 if none does.
  template <class Argument>
  [[nodiscard]] static int home_of([[maybe_unused]] const Argument& argument) noexcept {
    if constexpr (cpu_visible<typename Argument::kind_type>) {
      return -1;
    } else {
      return argument.memory() == nullptr ? -1 : argument.memory()->home();
    }
  }

  template <class Argument>
  [[nodiscard]] bool can_reach(const Argument& argument) const noexcept {
    return device_->device().try_to_reach(home_of(argument));
  }

  [[nodiscard]] bool is_other_gpu(int home) const noexcept { return home >= 0 && home != device_->native(); }

 private:
  [[nodiscard]] route<Api> route_between_homes(int from, int to) {
    if (from < 0 || to < 0 || from == to) return {.writer = stream_on(std::max(from, to))};
    if (device_->device().try_to_reach(from) && device_->device().try_to_reach(to)) return {};
    return {.stage = pointer_at<std::byte>(set_aside(pinned_stage_, stage_size, cached)),
            .reader = stream_on(from),
            .writer = stream_on(to)};
  }

  /// Null for the queue's own.
  [[nodiscard]] const far_stream<Api>* stream_on(int ordinal) {
    if (!is_other_gpu(ordinal)) return nullptr;
    const device_scope<Api> current{device_->native()};
    far_streams_.resize(static_cast<std::size_t>(runtime<Api>::count()));
    auto& found = far_streams_[static_cast<std::size_t>(ordinal)];
    if (!found) found.reset(new far_stream<Api>{ordinal});
    return found.get();
  }

  template <class Kind>
  [[nodiscard]] std::uint64_t set_aside(std::unique_ptr<memory<Api>>& block, std::size_t size, Kind kind) {
    if (!block) block.reset(new memory<Api>{device_->allocate({.size_bytes = size, .alignment = 2048}, kind)});
    return block->device_address();
  }

  context<Api>* device_;
  std::unique_ptr<memory<Api>> scratch_;
  std::unique_ptr<memory<Api>> stage_;
  std::unique_ptr<memory<Api>> pinned_stage_;
  std::vector<std::unique_ptr<far_stream<Api>, delete_unless_inherited<runtime<Api>>>> far_streams_;  ///< By ordinal.
};

}  // namespace hawser::detail::gpu
