// What is printed, and the options.

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>
#include <string>

#include "checked/fixture.hpp"
#include "support/peer.hpp"

TEST_SUITE_BEGIN("hazards");

TEST_CASE_FIXTURE(with_checks, "a hazard in a loop is kept and printed once, by its own device") {
  const hawser::unique_fd printed{::memfd_create("stderr", MFD_CLOEXEC)};
  const hawser::unique_fd usual{::dup(STDERR_FILENO)};
  ::dup2(printed.get(), STDERR_FILENO);
  for (int i = 0; i < 5; ++i) {
    const auto fresh = AT(first, hawser::allocate<int>(dev, 3, hawser::cached));
    static_cast<void>(AT(second, fresh.read(1, 2)));
  }
  ::dup2(usual.get(), STDERR_FILENO);
  expect_only(hazard_kind::uninitialized_read, {4, 8});
  CHECK(dev.hazards().at(0).buffer.line() == first);
  CHECK(report().starts_with("uninitialized_read: bytes [4, 12) of buffer "));
  std::string text(4096, 0);
  text.resize(static_cast<std::size_t>(::pread(printed.get(), text.data(), text.size(), 0)));
  CHECK(text == "hawser: " + report());
  CHECK(hawser::device<backend>{}.hazards().empty());
}

TEST_CASE("an option makes a hazard the exit status") {
  peer clean{[](const hawser::channel& /*link*/) { with_checks{{.exit_status = 42}}.b.write()[0] = 2; }};
  peer tolerant{[](const hawser::channel& /*link*/) {
    static_cast<void>(hawser::allocate<int>(with_checks{}.dev, 1, hawser::cached).read());
  }};
  peer unseen{[](const hawser::channel& /*link*/) {
    static with_checks::numbers outlives_the_handler;
    outlives_the_handler = with_checks{{.exit_status = 42}}.b;
    int* const kept = outlives_the_handler.write().begin();
    kept[0] = 2;
  }};
  peer stuck{[](const hawser::channel& /*link*/) {
    ::setenv("HAWSER_CHECKED_EXIT_STATUS", "43", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    with_checks test;
    const hawser::signal s{test.dev};
    test.q.wait(s.at(1));
    expect(failure_of(test.q.signal(s, 1)) == errc::cancelled);
  }};
  CHECK(clean.exit_status() == 0);
  CHECK(tolerant.exit_status() == 0);
  CHECK(unseen.exit_status() == 42);
  CHECK(stuck.exit_status() == 43);
}

TEST_CASE("bad options are refused") {
  CHECK(THROWN_BY(hawser::device<backend>{hawser::checked_options{.exit_status = 256}}).mentions("exit_status is 256"));
  peer other{[](const hawser::channel& /*link*/) {
    ::setenv("HAWSER_CHECKED_WHOLE_SYNCS", "yes", 1);  // NOLINT(concurrency-mt-unsafe): there is one thread
    expect(THROWN_BY(hawser::device<backend>{}).mentions("HAWSER_CHECKED_WHOLE_SYNCS is 'yes'"));
  }};
  CHECK(other.succeeds());
}

TEST_SUITE_END();
