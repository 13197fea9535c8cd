#pragma once

#include <linux/sync_file.h>
#include <poll.h>
#include <pthread.h>
#include <sys/epoll.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <exception>
#include <mutex>
#include <utility>
#include <vector>

#include <hawser/base/error.hpp>
#include <hawser/base/unique_fd.hpp>
#include <hawser/os/descriptor.hpp>
#include <hawser/os/device_node.hpp>
#include <hawser/os/per_process.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/recycled.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/sync/detail/timeline.hpp>

namespace hawser::detail {

/// Takes a timeline to 1 when a descriptor turns readable, or fails it. The timeline owns it. Thread-safe.
///
/// One thread watches all the descriptors of the process. It ends when there has been none for a while, so a frame does
/// not cost a thread, and yet a deadlock can be proved afterwards. One mutex guards all watches.
class descriptor_watch final : public timeline_source, public recycled {
 public:
  /// Throws `errc::out_of_resources`.
  descriptor_watch(timeline& target, int fd) : timeline_{&target}, number_{fd} {
    if (decide(fd)) return;
    unique_fd own = duplicate(call, fd);
    const auto index = static_cast<std::size_t>(own.get());
    const std::lock_guard lock{all_.mutex};
    if (index >= all_.by_descriptor.size()) all_.by_descriptor.resize(index + 1);
    if (!all_.events) start();
    epoll_event wanted{.events = EPOLLIN, .data = {.fd = own.get()}};
    if (::epoll_ctl(all_.events.get(), EPOLL_CTL_ADD, own.get(), &wanted) != 0)
      refuse_resource(call, "epoll_ctl", errno);
    file_ = std::move(own);
    all_.by_descriptor[index] = this;
    ++all_.count;
  }

  descriptor_watch(const descriptor_watch&) = delete;
  descriptor_watch& operator=(const descriptor_watch&) = delete;

  ~descriptor_watch() override {
    if (process_.forked()) return;
    const std::lock_guard lock{all_.mutex};
    if (file_) stop();
  }

  void look() noexcept override {
    if (process_.forked()) return;
    const std::lock_guard lock{all_.mutex};
    look_locked();
  }

 private:
  struct [[gnu::visibility("default")]] watches {
    std::mutex mutex;
    unique_fd events;  ///< None unless the thread is running.
    std::vector<descriptor_watch*> by_descriptor;
    std::size_t count = 0;
  };

  static constexpr const char* call = "point_from_fd";

  /// The thread begins by taking the mutex.
  void start() {
    unique_fd events = own_descriptor(call, "epoll_create1", ::epoll_create1(EPOLL_CLOEXEC));
    pthread_t thread{};
    if (const int refusal = start_thread(thread, all_, [](watches& all) { serve(all); })) refuse_thread(call, refusal);
    ::pthread_detach(thread);
    all_.events = std::move(events);
  }

  /// An event may be that of an earlier watch with the same number, which costs only a look.
  static void serve(watches& all) noexcept {
    constexpr int patience_ms = 500;
    std::array<epoll_event, 16> found{};
    std::unique_lock lock{all.mutex};
    for (bool was_idle = false; !was_idle || all.count != 0;) {
      const int events = all.events.get();
      lock.unlock();
      const int count = ::epoll_wait(events, found.data(), found.size(), patience_ms);
      lock.lock();
      was_idle = count == 0;
      for (int i = 0; i < count; ++i) {
        const auto index = static_cast<std::size_t>(found[static_cast<std::size_t>(i)].data.fd);
        if (descriptor_watch* const watch = all.by_descriptor[index]) watch->look_locked();
      }
    }
    all.events = {};
  }

  void look_locked() noexcept {
    if (file_) static_cast<void>(decide(file_.get()));
  }

  /// Returns whether the timeline is now decided. Whoever sees that finds the duplicate closed.
  bool decide(int fd) noexcept {
    const short events = poll_descriptor(fd, POLLIN, 0);
    if (events == 0) return false;
    std::exception_ptr failure = failure_of(fd, events);
    if (file_) stop();
    failure ? timeline_->fail(std::move(failure)) : timeline_->publish(1);
    return true;
  }

  /// A sync_file turns readable also when its fence has failed.
  [[nodiscard]] std::exception_ptr failure_of(int fd, short events) const noexcept {
    const auto failure = [this](const auto&... reason) {
      return make_error(errc::device_failed, call, ": descriptor ", number_, reason...);
    };
    if ((events & POLLERR) != 0) return failure(" reports an error");
    if ((events & POLLIN) == 0) return failure(" has hung up");
    sync_file_info fence{};
    if (control(fd, SYNC_IOC_FILE_INFO, fence) != 0 || fence.status >= 0) return nullptr;
    return failure(" is a fence that has failed: ", errno_text(-fence.status));
  }

  void stop() noexcept {
    ::epoll_ctl(all_.events.get(), EPOLL_CTL_DEL, file_.get(), nullptr);
    all_.by_descriptor[static_cast<std::size_t>(file_.get())] = nullptr;
    --all_.count;
    file_ = {};
  }

  watches& all_ = per_process<watches>();
  timeline* timeline_;
  int number_;      ///< The program's, for messages.
  unique_fd file_;  ///< None once it is decided.
  fork_stamp process_;
};

}  // namespace hawser::detail
