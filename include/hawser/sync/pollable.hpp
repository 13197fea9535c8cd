#pragma once

#include <sys/eventfd.h>

#include <memory>
#include <utility>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/process.hpp>
#include <hawser/sync/detail/remote_counter.hpp>
#include <hawser/sync/detail/timeline.hpp>
#include <hawser/sync/point.hpp>

namespace hawser {

/// A file descriptor that turns readable when a point is reached or fails, for `poll`, `epoll` and event loops.
///
/// It stays readable until `rearm`, and there is no need to read it. Points of shared signals are watched by a thread
/// that a device's pollables have in common; others take none. Move-only; `rearm` must not race with other calls on the
/// same object.
class pollable {
 public:
  /// Watches the point. Throws `errc::out_of_resources` if the process has no descriptor, or no thread, to spare.
  explicit pollable(point target) : state_{std::make_unique<state>()} { state_->rearm(std::move(target)); }

  /// The descriptor: non-blocking, close-on-exec, and the same for the life of this object. -1 after a move.
  [[nodiscard]] int native() const noexcept { return state_ ? state_->fd() : -1; }

  /// Makes the descriptor stand for `next` instead, whether or not the previous point was reached.
  void rearm(point next) {
    if (!state_) detail::throw_error(errc::invalid_argument, "pollable::rearm: the pollable was moved from");
    state_->rearm(std::move(next));
  }

 private:
  class state : detail::watcher {
   public:
    state() : fd_{detail::own_descriptor("pollable", "eventfd", ::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))} {
      notify = [](detail::watcher& self) noexcept -> detail::futex {
        static_cast<state&>(self).make_readable();
        return {};
      };
    }

    state(const state&) = delete;
    state& operator=(const state&) = delete;

    ~state() {
      if (!process_.inherited()) disarm();
    }

    [[nodiscard]] int fd() const noexcept { return fd_.get(); }

    void rearm(point next) {
      process_.refuse_if_inherited("pollable::rearm: the pollable");
      if (const detail::point_view watched = view_of(next); watched.shared()) {
        watched.timeline->context().process.refuse_if_inherited("pollable: the signal");
        if (!remote_) remote_ = watched.timeline->remote()->make_watch();
      }
      const detail::uncancellable to_the_end;
      disarm();
      eventfd_t count = 0;
      ::eventfd_read(fd(), &count);  // fails only if there is nothing to clear
      arm(std::move(next));
    }

   private:
    void arm(point next) noexcept {
      point_ = std::move(next);
      const detail::point_view watched = view_of(point_);
      if (watched.timeline != nullptr) {
        watched.timeline->waiters().note_awaited(watched.value);
        watched.timeline->watch(*this, watched.value);
      }
      if (remote_) remote_->watch(watched.shared() ? point_ : point{});
      if (!watched.pending()) make_readable();
    }

    void make_readable() const noexcept {
      const detail::point_view watched = view_of(point_);
      if (watched.timeline != nullptr) {
        if (order_observer* const told = watched.timeline->context().observer()) told->announced(watched.value);
      }
      const detail::uncancellable to_the_end;
      ::eventfd_write(fd(), 1);
    }

    void disarm() noexcept {
      if (detail::timeline* const watched = view_of(point_).timeline) watched->waiters().remove(*this);
    }

    unique_fd fd_;
    point point_;
    std::unique_ptr<detail::remote_watch> remote_;  ///< From the first shared point on.
    detail::process_stamp process_;
  };

  std::unique_ptr<state> state_;
};

}  // namespace hawser
