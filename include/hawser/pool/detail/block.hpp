#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <utility>

#include <hawser/memory/detail/allocation.hpp>
#include <hawser/pool/detail/core.hpp>
#include <hawser/pool/detail/segment.hpp>

namespace hawser::detail::pooling {

/// Puts a `shared_ptr`'s control block in a segment, and gives the segment back when nothing needs that any more.
template <class T>
struct in_segment {
  using value_type = T;

  explicit in_segment(segment& place) noexcept : home{&place} {}

  template <class Other>
  in_segment(const in_segment<Other>& other) noexcept : home{other.home} {}

  [[nodiscard]] T* allocate(std::size_t /*one*/) const noexcept {
    static_assert(sizeof(T) <= sizeof(segment::room) && alignof(T) <= alignof(std::uint64_t));
    return reinterpret_cast<T*>(home->room.data());
  }

  void deallocate(T* /*control*/, std::size_t /*one*/) const noexcept {
    if (home->asked != 0) home->home->pool->give_back(*home);
  }

  friend bool operator==(const in_segment&, const in_segment&) = default;

  segment* home;
};

/// The allocation behind the buffers of one live segment.
template <class B, class Kind>
class block final : public allocation<B, Kind> {
 public:
  [[nodiscard]] static std::shared_ptr<allocation<B, Kind>> over(segment& taken) noexcept {
    return std::allocate_shared<block>(in_segment<block>{taken}, taken);
  }

  /// It inherits the use that the segment is busy with, in case it is dropped unused.
  explicit block(segment& taken) noexcept
      : allocation<B, Kind>{&static_cast<allocation<B, Kind>&>(*taken.home->memory).whole()}, segment_{&taken} {
    if (std::exchange(taken.is_busy, false)) {
      const use inherited = taken.busy.pop();
      this->note_use(inherited.queue, inherited.ticket);
    }
  }

  block(const block&) = delete;
  block& operator=(const block&) = delete;

  /// A segment that asks for nothing is never given back.
  ~block() override {
    if (this->last_uses().empty() && !this->must_leak()) [[likely]]
      return;
    if (this->must_leak()) segment_->asked = 0;
    segment_->busy = std::move(this->last_uses());
    segment_->is_busy = true;
  }

  [[nodiscard]] std::size_t capacity_bytes() const override { return segment_->size; }

  [[nodiscard]] block_lease lease(const std::shared_ptr<allocation<B, Kind>>& self) override {
    return segment_->home->pool->lease(self, *segment_);
  }

 private:
  segment* segment_;
};

}  // namespace hawser::detail::pooling
