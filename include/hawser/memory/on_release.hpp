#pragma once

#include <concepts>
#include <cstddef>
#include <exception>
#include <functional>
#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/memory/buffer.hpp>
#include <hawser/memory/detail/allocation.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/sync/detail/error_sink.hpp>

namespace hawser {
namespace detail {

/// A second claim on what another allocation has, with handles and uses of its own, that calls a function at its end.
template <class B, class Kind, class F>
class watched_allocation final : public deferred_delete<allocation<B, Kind>>, public recycled {
 public:
  using pointer = std::shared_ptr<allocation<B, Kind>>;

  watched_allocation(const pointer& inner, F function)
      : deferred_delete<allocation<B, Kind>>{&inner->whole()}, inner_{inner}, function_(std::move(function)) {}

  watched_allocation(const watched_allocation&) = delete;
  watched_allocation& operator=(const watched_allocation&) = delete;

  ~watched_allocation() override {
    static_assert(alignof(F) <= sharing_distance);
    inner_.reset();
    try {
      if (!process_.forked()) std::invoke(std::move(function_));
    } catch (...) {
      error_sink{}.tell(std::current_exception(), "hawser: the function of an on_release threw: ");
    }
  }

  [[nodiscard]] std::size_t capacity_bytes() const override { return inner_->capacity_bytes(); }
  [[nodiscard]] block_lease lease(const pointer& /*self*/) override { return inner_->lease(inner_); }

 private:
  pointer inner_;
  F function_;
  fork_stamp process_;
};

}  // namespace detail

/// The same bytes as a new buffer, and a promise: `function` runs once, when the last handle to that buffer has gone
/// and the commands that were given it have ended, failed or been cancelled. Uses of `source` itself do not count.
///
/// It runs on the thread that drops the last handle, or on a queue's before the last command's point is reached. So it
/// must not submit to that queue, or wait for it. What it throws goes to standard error. If `source` has no
/// allocation, it runs at once.
template <buffer_element T, memory_backend B, memory_kind Kind, std::move_constructible F>
  requires std::invocable<F>
[[nodiscard]] buffer<T, B, Kind> on_release(const buffer<T, B, Kind>& source, F function) {
  using watched = detail::watched_allocation<B, Kind, F>;
  const auto& [inner, range] = detail::internals::state_of(source);
  if (!inner) return std::invoke(std::move(function)), source;
  return detail::internals::make<buffer<T, B, Kind>>(
      typename watched::pointer{new watched{inner, std::move(function)}, &watched::release,
                                detail::recycling<watched>{}},
      range);
}

}  // namespace hawser
