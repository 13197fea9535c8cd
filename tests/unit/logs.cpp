#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/recording_backend.hpp"

namespace {

template <class B>
struct with_log {
  with_log() {
    set_log(dev, [this](const hawser::memory_event& event) { lines.push_back(to_string(event)); });
  }

  std::vector<std::string> lines;
  hawser::device<hawser::logged<B>> dev;
};

// The backend itself has nowhere to log to, and the logged one can do all that it can.
static_assert(sizeof(hawser::logged<hawser::host_backend>::context) > sizeof(hawser::host_backend::context));
static_assert(hawser::functor_backend<hawser::logged<hawser::host_backend>> &&
              hawser::shares<hawser::logged<hawser::host_backend>, hawser::cached_t>);

template <class Enclosing>
std::string_view name_of_a_lambda_in() {
  const auto lambda = [] {};
  return hawser::detail::type_name<std::remove_const_t<decltype(lambda)>>();
}

}  // namespace

TEST_SUITE_BEGIN("logs");

TEST_CASE("a lambda's name does not grow with the templates around it") {
  const std::string_view name = name_of_a_lambda_in<std::make_index_sequence<200>>();
  CHECK(name.find("lambda") != std::string_view::npos);
  CHECK(name.find("198, 199") == std::string_view::npos);
  CHECK(hawser::detail::type_name<std::make_index_sequence<200>>().size() > 200);
}

TEST_CASE_FIXTURE(with_log<recording_backend<true>>,
                  "each sync and host copy is logged with its address, offset and size") {
  const auto b = hawser::allocate<int>(dev, 8, hawser::cached);
  b.slice(2, 4).copy_from_host(std::vector{1, 2}, 1);
  hawser::queue{hawser::device<hawser::host_backend>{}}.fill(b.slice(0, 1), 5).wait();
  CHECK(contents(hawser::allocate<int>(dev, 2, hawser::uncached)).size() == 2);
  CHECK(THROWN_BY(b.read(8, 1)) == hawser::errc::out_of_range);
  CHECK(lines == std::vector<std::string>{
                     "copy_from_host address=0x8000 offset=12 size=8 mode=write",
                     "sync_for_cpu address=0x8000 offset=0 size=32 mode=read_write",
                     "sync_for_device address=0x8000 offset=12 size=8 mode=read_write",
                     "sync_for_cpu address=0x8000 offset=0 size=32 mode=read_write",
                     "sync_for_device address=0x8000 offset=0 size=4 mode=read_write",
                     "copy_to_host address=0x8000 offset=0 size=8 mode=read",
                 });
}

TEST_CASE_FIXTURE(with_log<recording_backend<false>>, "a sync of a whole allocation is logged as that") {
  hawser::allocate<int>(dev, 8, hawser::cached).sync_for_cpu(1, 1);
  CHECK(lines == std::vector<std::string>{"sync_for_cpu address=0x1000 offset=0 size=32 mode=read_write",
                                          "sync_for_device address=0x1000 offset=0 size=32 mode=read_write"});
}

TEST_CASE_FIXTURE(with_log<recording_backend<true>>, "a log that throws, or none, costs no sync") {
  const auto b = hawser::allocate<int>(dev, 1, hawser::cached);
  set_log(dev, [](const hawser::memory_event&) { throw_boom(); });
  b.write()[0] = 1;
  set_log(dev, {});
  CHECK(b.read()[0] == 1);
  CHECK(dev.native().take() == "begin rw 0+4, end rw 0+4, begin r 0+4, end r 0+4");
  CHECK(lines.empty());
}

TEST_CASE_FIXTURE(with_log<hawser::host_backend>, "a logged backend keeps its queues") {
  const auto b = hawser::allocate<int>(dev, 2, hawser::device_local);
  hawser::queue{dev}.fill(b, 3).wait();
  CHECK(contents(b) == std::vector{3, 3});
  CHECK(lines.size() == 1);
}

TEST_SUITE_END();
