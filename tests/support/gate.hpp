#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>

#include <hawser/queue/queue.hpp>
#include <hawser/sync/point.hpp>

/// Holds threads until the test opens it, to force an order. Declare it after the queue, which it would otherwise keep
/// from draining: it opens when destroyed.
class gate {
 public:
  /// A function that blocks until the gate is open.
  [[nodiscard]] auto obstacle() const {
    return [shared = state_] {
      shared->set(shared->arrived);
      shared->wait_for(shared->opened);
    };
  }

  gate() = default;

  /// Holds the queue in a command that has started.
  explicit gate(hawser::any_queue auto& q) : point_{q.call(obstacle())} { wait_for_arrival(); }

  gate(const gate&) = delete;
  gate& operator=(const gate&) = delete;
  ~gate() { open(); }

  void open() const { state_->set(state_->opened); }
  void wait_for_arrival() const { state_->wait_for(state_->arrived); }

  /// The point of the command that holds the queue.
  [[nodiscard]] const hawser::point& point() const { return point_; }

 private:
  struct state {
    void set(bool& flag) {
      const std::lock_guard lock{mutex};
      flag = true;
      changed.notify_all();
    }

    void wait_for(const bool& flag) {
      std::unique_lock lock{mutex};
      changed.wait(lock, [&flag] { return flag; });
    }

    std::mutex mutex;
    std::condition_variable changed;
    bool arrived = false;
    bool opened = false;
  };

  std::shared_ptr<state> state_ = std::make_shared<state>();
  hawser::point point_;
};
