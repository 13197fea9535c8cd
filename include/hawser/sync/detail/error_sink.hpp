#pragma once

#include <cstddef>
#include <cstdio>
#include <exception>
#include <functional>
#include <mutex>
#include <string>
#include <utility>

#include <hawser/base/detail/uncancellable.hpp>
#include <hawser/base/error.hpp>
#include <hawser/sync/detail/unseen_failures.hpp>

namespace hawser::detail {

/// Where a queue sends what it has nobody to throw to: `queue_options::on_error`, or standard error. Thread-safe.
class error_sink {
 public:
  using function = std::function<void(std::exception_ptr)>;

  /// Until then it tells nobody, and keeps no failures. Call it before any other thread has the sink.
  void open(function on_error, std::string name) {
    on_error_ = std::move(on_error);
    name_ = std::move(name);
    unseen_lead_ = concat("hawser: ", name_.empty() ? "a queue" : concat("the queue '", printable(name_), "'"),
                          " failed, and nobody waited for it: ");
    is_open_ = true;
  }

  /// The queue's; empty if it has none.
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  /// Keeps a failure of the queue's, in case the program never looks at it.
  void keep(const std::exception_ptr& error) noexcept {
    if (is_open_) unseen_failures::add(this, error);
  }

  /// Calls are made one at a time.
  [[gnu::cold]] void tell(const std::exception_ptr& error, const char* lead = "") noexcept {
    const std::lock_guard lock{mutex_};
    if (is_closed_) return;
    const uncancellable to_the_end;
    if (on_error_) return report(on_error_, error);
    try {
      std::rethrow_exception(error);
    } catch (const std::exception& cause) {
      std::fprintf(stderr, "%s%s\n", lead, cause.what());
    } catch (...) {
      std::fprintf(stderr, "%san exception that is no std::exception\n", lead);
    }
  }

  /// Tells of the failures that nobody has seen, but for the latest `spared`.
  [[gnu::cold]] void tell_unseen(std::size_t spared) noexcept {
    while (const std::exception_ptr unseen = unseen_failures::take(this, spared)) tell(unseen, unseen_lead_.c_str());
  }

  /// For when the queue ends. The function is not called afterwards.
  [[gnu::cold]] void close() noexcept {
    if (!is_open_) return;
    tell_unseen(0);
    const std::lock_guard lock{mutex_};
    is_closed_ = true;
    on_error_ = nullptr;
  }

 private:
  bool is_open_ = false;
  std::mutex mutex_;
  bool is_closed_ = false;
  function on_error_;
  std::string name_;
  std::string unseen_lead_;
};

}  // namespace hawser::detail
