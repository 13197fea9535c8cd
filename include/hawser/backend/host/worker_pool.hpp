#pragma once

#include <pthread.h>
#include <semaphore.h>

#include <algorithm>
#include <atomic>
#include <mutex>

#include <hawser/backend/host/job.hpp>
#include <hawser/base/detail/at_exit.hpp>
#include <hawser/base/detail/cpu.hpp>
#include <hawser/base/detail/intrusive.hpp>
#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/os/process.hpp>
#include <hawser/os/spin_lock.hpp>
#include <hawser/os/spinner.hpp>
#include <hawser/os/thread.hpp>
#include <hawser/os/thread_census.hpp>

namespace hawser::detail::host {

/// Threads that take jobs from a list. Thread-safe.
///
/// Each ring brings one thread, so there is always one to spare for it however many others are blocked. But any thread
/// serves any ring, so a program that spreads its commands over many queues keeps one thread busy instead of waking
/// each in turn.
///
/// While a job is listed, some worker is lingering, or being woken, or none is asleep. A poster stores `listed_` and
/// then reads `lingering_`; a worker that stops lingering does the reverse. All four are sequentially consistent.
class worker_pool {
 public:
  worker_pool() noexcept { ::sem_init(&wake_ups_, 0, 0); }
  worker_pool(const worker_pool&) = delete;
  worker_pool& operator=(const worker_pool&) = delete;

  ~worker_pool() { ::sem_destroy(&wake_ups_); }

  /// Adds a thread for a new ring.
  void add_thread() {
    process_.refuse_if_inherited("queue: the device");
    if (const int refusal = start_thread(); refusal != 0) refuse_thread("queue", refusal);
  }

  /// Ends one thread that has nothing to do, and joins it.
  void remove_thread() noexcept {
    if (process_.inherited()) return;
    exit_request notice;
    post(notice);
    while (notice.taken.load(std::memory_order_acquire) == 0) futex_wait(&notice.taken, 0);
    const uncancellable to_the_end;
    ::pthread_join(notice.thread, nullptr);
  }

  /// Asks `workers` threads to serve a job that is not listed. Releases the caller's writes to them.
  void post(job& work, unsigned workers = 1) noexcept {
    std::unique_lock lock{lock_};
    work.wanted_ = workers;
    jobs_.push_back(work);
    listed_.store(listed() + 1);
    wake(lock, workers);
  }

  /// Unlists the job and waits until no worker holds it. Acquires their writes.
  void withdraw(job& work) noexcept {
    {
      const std::lock_guard lock{lock_};
      if (work.wanted_ != 0) unlist(work);
    }
    work.wait_for_holders(withdrawals_);
  }

  /// For a worker that has run dry: spins until `more()`, a job is listed, or it has spun too long.
  /// A worker that then goes on with its own job must call `stay_busy`.
  template <class More>
  void linger(More more) noexcept {
    lingering_.fetch_add(1);
    static_cast<void>(arrivals_.spin([&] { return more() || listed() != 0; }));
    lingering_.fetch_sub(1);
  }

  /// Finds somebody else for the listed jobs, whose posters may have counted on the caller.
  void stay_busy() noexcept {
    if (listed_.load() == 0) [[likely]]
      return;
    std::unique_lock lock{lock_};
    if (!jobs_.empty()) wake(lock, 1);
  }

  /// For a worker: whether no other has a job, and it was woken from its own CPU. It is a hint.
  [[nodiscard]] bool is_alone_with_waker() const noexcept {
    return serving_.load(std::memory_order_relaxed) + listed() == 1 && arrivals_.is_waker_here();
  }

  /// How many jobs are waiting for a worker.
  [[nodiscard]] unsigned listed() const noexcept { return listed_.load(std::memory_order_relaxed); }

  [[nodiscard]] bool inherited() const noexcept { return process_.inherited(); }

 protected:
  /// Returns 0 or an `errno` value. The thread gives its own id when it is asked to exit.
  int start_thread() noexcept {
    pthread_t unused{};
    return detail::start_thread(unused, *this, [](worker_pool& self) { self.work(); });
  }

 private:
  struct exit_request final : job {
    sequel serve() noexcept override {
      thread = ::pthread_self();
      taken.store(1, std::memory_order_release);
      futex_wake(&taken);
      return sequel::exit;
    }

    pthread_t thread{};
    futex_word taken{0};
  };

  void work() {
    for (;;) {
      job& next = take();
      const job::sequel sequel = serve(next);
      if (sequel == job::sequel::exit) return;
      next.let_go(withdrawals_);
      if (sequel == job::sequel::linger) linger([] { return false; });
    }
  }

  /// A thread that a user's function ends leaves another in its place.
  job::sequel serve(job& next) try {
    serving_.fetch_add(1, std::memory_order_relaxed);
    const at_exit done{[this] { serving_.fetch_sub(1, std::memory_order_relaxed); }};
    return next.serve();
  } catch (...) {
    ::pthread_detach(::pthread_self());
    next.let_go(withdrawals_);
    poll_in_bursts([this] { return start_thread() == 0; });  // from then on the pool may go
    throw;
  }

  /// Sleeps until there is a job.
  job& take() noexcept {
    std::unique_lock lock{lock_};
    while (jobs_.empty()) {
      ++asleep_;
      thread_census::add_idle();
      lock.unlock();
      while (::sem_wait(&wake_ups_) != 0) {
      }
      lock.lock();
      --waking_;
    }
    job& next = jobs_.front();
    next.hold();
    if (--next.wanted_ == 0) unlist(next);
    if (!jobs_.empty()) wake(lock, 1);
    return next;
  }

  void unlist(job& work) noexcept {
    work.wanted_ = 0;
    jobs_.erase(jobs_.iterator_to(work));
    listed_.store(listed() - 1, std::memory_order_relaxed);
  }

  /// Sees that `wanted` workers are on their way to the list, as far as there are any, and unlocks.
  void wake(std::unique_lock<spin_lock>& lock, unsigned wanted) noexcept {
    const unsigned coming = lingering_.load() + waking_;
    unsigned count = coming < wanted ? std::min(wanted - coming, asleep_) : 0;
    asleep_ -= count;
    waking_ += count;
    if (count != 0) thread_census::remove_idle(count);
    lock.unlock();
    if (count != 0) arrivals_.note_wake();
    for (; count != 0; --count) ::sem_post(&wake_ups_);
  }

  alignas(sharing_distance) spin_lock lock_;
  std::atomic<unsigned> listed_{0};  ///< The size of `jobs_`, for those who do not hold the lock.
  std::atomic<unsigned> lingering_{0};
  std::atomic<unsigned> serving_{0};
  unsigned asleep_ = 0;
  unsigned waking_ = 0;
  boost::intrusive::list<job, boost::intrusive::constant_time_size<false>> jobs_;

  alignas(sharing_distance) spinner arrivals_;
  spinner withdrawals_;
  sem_t wake_ups_{};
  process_stamp process_;
};

}  // namespace hawser::detail::host
