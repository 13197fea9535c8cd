#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include <hawser/backend/gpu/context.hpp>
#include <hawser/backend/gpu/memory.hpp>
#include <hawser/backend/gpu/reduce.hpp>
#include <hawser/backend/gpu/staging.hpp>
#include <hawser/base/detail/address.hpp>

namespace hawser::detail::gpu {

/// The memory that one queue sets aside, each block when it is first needed. Its stream runs one command at a time, so
/// all share the blocks. For the holder of the queue's lock.
template <class Api>
class workspace {
 public:
  explicit workspace(context<Api>& device) noexcept : device_{&device} {}

  /// For the partial results of reductions.
  [[nodiscard]] std::uint64_t scratch() { return set_aside(scratch_, scratch_size, device_local); }

  [[nodiscard]] std::byte* stage() { return pointer_at<std::byte>(set_aside(stage_, stage_size, device_local)); }

  /// Null if the runtime can do the copy directly without blocking.
  template <class From, class To>
  [[nodiscard]] std::byte* stage_between(const From& from, const To& to) {
    if constexpr (host_kind<typename From::kind_type, Api> && host_kind<typename To::kind_type, Api>) {
      return stage();
    } else if constexpr (cpu_visible<typename From::kind_type> || cpu_visible<typename To::kind_type>) {
      return nullptr;
    } else {
      return can_reach(from) && can_reach(to) ? nullptr
                                              : pointer_at<std::byte>(set_aside(pinned_stage_, stage_size, cached));
    }
  }

  template <class Argument>
  [[nodiscard]] bool can_reach([[maybe_unused]] const Argument& argument) const noexcept {
    if constexpr (cpu_visible<typename Argument::kind_type>) {
      return true;
    } else {
      return argument.memory() == nullptr || device_->device().try_to_reach(argument.memory()->home());
    }
  }

 private:
  template <class Kind>
  [[nodiscard]] std::uint64_t set_aside(std::unique_ptr<memory<Api>>& block, std::size_t size, Kind kind) {
    if (!block) block.reset(new memory<Api>{device_->allocate({.size_bytes = size, .alignment = 2048}, kind)});
    return block->device_address();
  }

  context<Api>* device_;
  std::unique_ptr<memory<Api>> scratch_;
  std::unique_ptr<memory<Api>> stage_;
  std::unique_ptr<memory<Api>> pinned_stage_;
};

}  // namespace hawser::detail::gpu
