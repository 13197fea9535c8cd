#include <string>
#include <string_view>

#include <hawser/backend/minimal.hpp>
#include <hawser/hawser.hpp>

#include "support/checks.hpp"

namespace {

using hawser::errc;
using hawser::host_backend;
using hawser::minimal_backend;

struct absent_backend : minimal_backend {
  static constexpr std::string_view name = "absent";
  static int count() noexcept { return 0; }
  static std::string why_unavailable() { return "the driver is not loaded"; }
};

struct locked_backend : minimal_backend {
  static constexpr std::string_view name = "locked";

  struct context : minimal_backend::context {
    explicit context(int index) : minimal_backend::context{index} { throw std::runtime_error{"permission denied"}; }
  };
};

constexpr auto name_of = []<class B>(const hawser::device<B>& /*dev*/) { return std::string{B::name}; };

}  // namespace

TEST_SUITE_BEGIN("selection");

static_assert(std::same_as<hawser::default_backend, host_backend>);

TEST_CASE("with_backend takes the first backend that opens") {
  CHECK(hawser::with_backend<absent_backend, locked_backend, minimal_backend, host_backend>(name_of) == "minimal");
  CHECK(hawser::with_backend<minimal_backend, host_backend>("host", name_of) == "host");
}

TEST_CASE("with_backend gives each backend's reason") {
  const outcome none = THROWN_BY(hawser::with_backend<absent_backend, locked_backend>(name_of));
  CHECK(none == errc::no_device);
  CHECK(none.mentions("the absent backend has 0 devices (the driver is not loaded)"));
  CHECK(none.mentions("locked [permission denied]"));

  const outcome unknown = THROWN_BY(hawser::with_backend<host_backend, minimal_backend>("hip", name_of));
  CHECK(unknown.mentions("\"hip\": host [not asked for]; minimal [not asked for]"));
  CHECK(THROWN_BY(hawser::with_backend<host_backend, absent_backend>("absent", name_of)) == errc::no_device);
}

TEST_CASE("what the visitor throws is no reason to try the next backend") {
  int visits = 0;
  const auto visitor = [&visits](auto /*dev*/) { ++visits, throw hawser::error{errc::no_device, "mine"}; };
  CHECK(THROWN_BY(hawser::with_backend<host_backend, minimal_backend>(visitor)).mentions("mine"));
  CHECK(visits == 1);
}

TEST_CASE("an ordinal picks the device") { CHECK(hawser::device<minimal_backend>{1}.uuid() == "minimal-1"); }

TEST_CASE("waits cross backends") {
  hawser::queue first{hawser::device<host_backend>{}};
  hawser::queue second{hawser::device<minimal_backend>{}};
  const hawser::signal go{hawser::device<minimal_backend>{}};
  const hawser::point end = first.wait(second.wait(first.wait(go.at(1))));
  CHECK(pending(end));
  go.advance_to(1);
  end.wait();
}

TEST_CASE("an error is a system_error whose code compares with errc") {
  const hawser::error failure{errc::out_of_range, "context"};
  const std::system_error& base = failure;
  CHECK(base.code() == errc::out_of_range);
  CHECK(base.code() != errc::out_of_memory);
  CHECK(std::string{base.what()} == "context: out of range");
  CHECK(std::string{base.code().category().name()} == "hawser");
}

TEST_SUITE_END();
