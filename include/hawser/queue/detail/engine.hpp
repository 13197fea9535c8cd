#pragma once

#include <exception>
#include <memory>
#include <utility>

#include <hawser/base/detail/internals.hpp>
#include <hawser/queue/detail/background_drains.hpp>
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
        ledger{std::make_shared<detail::ledger>(std::move(calls))},
        stream{*context, options, progress(), borrowed...} {}

  [[nodiscard]] queue_progress progress() const noexcept { return internals::make<queue_progress>(*ledger); }

  /// Keeps something that commands may use until they have all ended.
  void keep(std::shared_ptr<void> more) {
    kept = std::make_shared<std::pair<std::shared_ptr<void>, std::shared_ptr<void>>>(std::move(more), kept);
  }

  std::shared_ptr<void> kept;
  std::shared_ptr<Context> context;
  std::shared_ptr<detail::ledger> ledger;
  int exceptions_at_start = std::uncaught_exceptions();
  Stream stream;
};

/// Destroys an engine after `Drain` has waited for its commands. Cancels them first if an exception is unwinding.
template <auto Drain>
struct engine_deleter {
  template <class Engine>
  [[gnu::cold]] void operator()(Engine* self) const noexcept {
    if (self->ledger->timeline().context().process.inherited()) {
      delete self;  // the commands are the parent's
      return;
    }
    if (std::uncaught_exceptions() > self->exceptions_at_start) self->ledger->cancel();
    if (!self->progress().is_entered()) return shut_down(*self);

    // One of the engine's own commands owned it, and must return before the rest can run.
    background_drains::start(self, [](void* doomed) noexcept { shut_down(*static_cast<Engine*>(doomed)); });
  }

 private:
  template <class Engine>
  // NOLINTNEXTLINE(bugprone-exception-escape): only a forked child's wait throws
  [[gnu::cold]] static void shut_down(Engine& doomed) noexcept {
    Drain(doomed);
    doomed.ledger->close();
    delete &doomed;
  }
};

}  // namespace hawser::detail
