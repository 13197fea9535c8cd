#pragma once

#include <exception>
#include <memory>
#include <thread>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/queue/progress.hpp>
#include <hawser/sync/detail/ledger.hpp>

namespace hawser::detail {

/// A backend's stream, its ledger and its device, and the one way to shut them down.
///
/// `Stream` is built from the context, the options, a `queue_progress` and what it borrows, if anything. `calls` may be
/// null.
template <class Context, class Stream>
struct engine {
  template <class Options, class... Native>
  engine(std::shared_ptr<Context> device, std::shared_ptr<const call_watch> calls, const Options& options,
         Native... borrowed)
      : context{std::move(device)},
        account{std::make_shared<ledger>(std::move(calls))},
        stream{*context, options, internals::make<queue_progress>(*account), borrowed...} {}

  std::shared_ptr<Context> context;
  std::shared_ptr<ledger> account;
  int exceptions_at_start = std::uncaught_exceptions();
  Stream stream;
};

/// Destroys an engine after `Drain` has waited for its commands. Cancels them first if an exception is unwinding.
template <auto Drain>
struct engine_deleter {
  template <class Engine>
  // NOLINTNEXTLINE(bugprone-exception-escape): only a forked child's wait throws
  void operator()(Engine* self) const noexcept {
    timeline& line = self->account->line();
    if (line.process().inherited()) {
      delete self;  // the commands are the parent's
      return;
    }
    if (std::uncaught_exceptions() > self->exceptions_at_start) self->account->cancel();
    const auto shut_down = [self] {
      Drain(*self);
      self->account->close();
      delete self;
    };
    if (!line.runner().is_this_thread()) return shut_down();
    // One of the engine's own commands owned it, and must return before the rest can run.
    try {
      std::thread{shut_down}.detach();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): with no thread to wait on, leaking is safe
    }
  }
};

}  // namespace hawser::detail
