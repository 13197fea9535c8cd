// Windows of a few microseconds, held open. The linker sends three system calls through here, and they all still
// happen.

#include <sys/mman.h>

#include <cstdarg>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "ipc/suite.hpp"

namespace {

/// What this thread does, once, around its next call of each kind.
thread_local std::function<void()> before_madvise;
thread_local std::function<void()> before_unlink;
thread_local std::function<void()> before_lock_test;
thread_local std::function<void()> after_lock_test;

void run_once(std::function<void()>& hook) {
  if (hook) std::exchange(hook, nullptr)();
}

}  // namespace

// NOLINTBEGIN(*-reserved-identifier, cert-dcl*, readability-identifier-naming): the linker's names
extern "C" {

int __real_madvise(void* address, std::size_t size, int advice);
int __real_unlinkat(int folder, const char* name, int flags);
int __real_fcntl64(int fd, int command, ...);

int __wrap_madvise(void* address, std::size_t size, int advice) {
  run_once(before_madvise);
  return __real_madvise(address, size, advice);
}

int __wrap_unlinkat(int folder, const char* name, int flags) {
  run_once(before_unlink);
  return __real_unlinkat(folder, name, flags);
}

int __wrap_fcntl64(int fd, int command, ...) {
  std::va_list rest;
  va_start(rest, command);
  void* const argument = va_arg(rest, void*);  // as the C library does, whatever the command
  va_end(rest);
  if (command == F_OFD_GETLK) run_once(before_lock_test);
  const int result = __real_fcntl64(fd, command, argument);
  if (command == F_OFD_GETLK) run_once(after_lock_test);
  return result;
}
}
// NOLINTEND(*-reserved-identifier, cert-dcl*, readability-identifier-naming)

using namespace std::chrono_literals;

TEST_SUITE_BEGIN("races");

TEST_CASE_FIXTURE(with_signal, "a child that is forked while another thread attaches does not hide a death") {
  peer other{[](const channel& link) {
    std::optional<sleeping_thread> forker;
    before_madvise = [&] { forker.emplace([&] { fork_to([&] { readable(link.native(), -1); }); }); };
    const hawser::signal held = attach_signal(device{}, link.receive());
    expect(forker.has_value());
    forker.reset();
    send_text(link, "forked");
    ::pause();
  }};
  other.link.send(share(s));
  REQUIRE(receive_text(other.link) == "forked");
  other.kill();
  CHECK(s.at(1).wait_for(10s) == wait_status::peer_lost);
}

TEST_CASE_FIXTURE(leak_check, "a release between the look at a slot and the look at its lock is no death") {
  std::optional<hawser::signal> held{std::in_place, device{}, shareable};
  const hawser::ipc_handle handle = share(*held);
  const hawser::signal view = attach_signal(device{}, share(*held, wait_only));
  before_lock_test = [&] {
    held.reset();
    SUBCASE("and the slot stays free") {}
    SUBCASE("and the slot is claimed again") {
      after_lock_test = [&] { held = attach_signal(device{}, handle); };
    }
  };
  CHECK(pending(view.at(1)));
  CHECK((!before_lock_test && !after_lock_test));
}

TEST_CASE_FIXTURE(leak_check,
                  "a peer that attaches and dies between the looks at the slots and at the handles is lost") {
  peer other{[](const channel& link) {
    const hawser::ipc_handle handle = link.receive();
    meet(link);
    const hawser::signal held = attach_signal(device{}, handle);
    await_fate(link);
  }};
  const hawser::signal view = [&] {
    const hawser::signal made{device{}, shareable};
    other.link.send(share(made));
    return attach_signal(device{}, share(made, wait_only));
  }();
  before_lock_test = [&] { meet(other.link), meet(other.link), other.kill(); };
  CHECK(view.at(1).status() == wait_status::peer_lost);
}

TEST_CASE_FIXTURE(with_folder, "of two listeners that both find a path stale, only one gets it") {
  static_cast<void>(bind(SOCK_SEQPACKET));
  outcome second_result;
  std::optional<hawser::listener> second;
  std::optional<sleeping_thread> rival;
  before_unlink = [&] { rival.emplace([&] { second_result = THROWN_BY(second.emplace(path)); }); };
  const hawser::listener first{path};
  rival.reset();
  CHECK(second_result == errc::path_in_use);
  check_serves(first);
}

TEST_SUITE_END();
