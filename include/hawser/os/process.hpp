#pragma once

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <string_view>

#include <hawser/base/error.hpp>
#include <hawser/os/fork.hpp>

namespace hawser::detail {

/// Tells whether the process has been forked off since an object was made. It takes no system call, and so is blind to
/// a raw `clone`.
class fork_stamp {
 public:
  [[nodiscard]] bool forked() const noexcept { return forks_ != fork_depth_->load(std::memory_order_relaxed); }

 private:
  const std::atomic<unsigned>* fork_depth_ = &fork_depth;
  unsigned forks_ = fork_depth.load(std::memory_order_relaxed);
};

/// Remembers which process made an object.
///
/// A forked child has the object's memory but none of the threads behind it, and any of its locks may be held for
/// good. Asking costs a system call, so only destructors and paths that are about to sleep do.
class process_stamp : public fork_stamp {
 public:
  /// A child in a new pid namespace can have its parent's id, and a raw `clone` runs no fork handlers. So both count.
  [[nodiscard]] bool inherited() const noexcept { return forked() || pid_ != ::getpid(); }

  void refuse_if_inherited(std::string_view what) const {
    if (inherited()) {
      throw_error(errc::invalid_argument, what, " belongs to process ", pid_,
                  "; a forked child may only destroy it, and must open a device of its own");
    }
  }

  /// Throws in a forked child, for an object that `parts` name. It makes no system call.
  template <class... Parts>
  void refuse_if_forked(Parts... parts) const {
    if (forked()) [[unlikely]]
      refuse_joined(parts...);
  }

 private:
  template <class... Parts>
  [[gnu::cold, gnu::noinline]] void refuse_joined(Parts... parts) const {
    refuse_if_inherited(concat(parts...));
  }

  pid_t pid_ = ::getpid();
};

/// A deleter. A forked child leaks the object, since it has neither the threads nor the vendor's runtime behind it.
template <class Runtime>
struct delete_unless_inherited {
  void operator()(const auto* owned) const noexcept {
    if (!Runtime::inherited()) delete owned;
  }
};

/// Not 0, and no other living thread's. Every submission asks, so it is read without a call where that is simple.
[[nodiscard]] inline std::uintptr_t id_of_this_thread() noexcept {
#if defined(__x86_64__)
  std::uintptr_t control_block = 0;
  asm volatile("mov %%fs:0, %0" : "=r"(control_block));
  return control_block;
#else
  return std::bit_cast<std::uintptr_t>(::pthread_self());
#endif
}

/// Names at most one thread, so that it can recognise itself.
///
/// Relaxed order suffices: a thread compares only with its own id, which only it stores.
class thread_mark {
 public:
  void set() noexcept { thread_.store(id_of_this_thread(), std::memory_order_relaxed); }
  void clear() noexcept { thread_.store(0, std::memory_order_relaxed); }
  [[nodiscard]] bool is_this_thread() const noexcept {
    return thread_.load(std::memory_order_relaxed) == id_of_this_thread();
  }

 private:
  std::atomic<std::uintptr_t> thread_{0};
};

}  // namespace hawser::detail
