#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <tuple>
#include <utility>

#include "conformance/suite.hpp"
#include "support/peer.hpp"
#include "support/resources.hpp"

namespace {

using device = hawser::device<backend>;
using hawser::attach_buffer;
using hawser::cached;
using hawser::share;

#ifdef HAWSER_TEST_EMULATED
constexpr std::size_t attachments = 500;
#else
constexpr std::size_t attachments = 5000;
#endif

template <class Kinds>
struct shareable_among;

template <class... Kinds>
struct shareable_among<std::tuple<Kinds...>> {
  using type = decltype(std::tuple_cat(
      std::conditional_t<hawser::shares<backend, Kinds>, std::tuple<Kinds>, std::tuple<>>{}...));
};

template <class Kind = hawser::cached_t>
hawser::buffer<int, backend, Kind> offering(const device& dev, const ints& values, Kind kind = {}) {
  auto made = hawser::allocate<int>(dev, values.size(), kind, hawser::shareable);
  made.copy_from_host(values);
  return made;
}

/// A runtime may set itself up when it first lets go of shared memory.
holdings holdings_once_warm(const device& dev) {
  static_cast<void>(offering(dev, {0}));
  return holdings::now();
}

/// Takes every second turn from `first`: checks the other side's pattern, and writes its own from a queue.
template <class Buffer>
void take_turns(const device& dev, const Buffer& shared, const hawser::signal& turn, int first) {
  auto q = queue_for(dev);
  for (int value = first; value <= 4; value += 2) {
    turn.at(static_cast<std::uint64_t>(value - 1)).wait();
    expect(contents(shared) == ints(shared.size(), value - 1));
    q.fill(shared, value);
    q.signal(turn, static_cast<std::uint64_t>(value));
  }
}

}  // namespace

TEST_SUITE_BEGIN("sharing");

TEST_CASE_TEMPLATE_DEFINE("two processes take turns to write a buffer", Kind, turns) {
  peer other{[](const hawser::channel& link) {
    const device dev;
    const auto shared = attach_buffer<int>(dev, link.receive(), Kind{});
    take_turns(dev, shared, hawser::attach_signal(dev, link.receive()), 2);
  }};
  const device dev;
  const auto shared = offering(dev, ints(100'000, 0), Kind{});
  const hawser::signal turn{dev, hawser::shareable};
  other.link.send(share(shared));
  other.link.send(share(turn));
  take_turns(dev, shared, turn, 1);
  turn.at(4).wait();
  CHECK(contents(shared) == ints(100'000, 4));
  CHECK(other.succeeds());
}
TEST_CASE_TEMPLATE_APPLY(turns, shareable_among<all_kinds>::type);

TEST_CASE_FIXTURE(with_device, "each slice keeps its offset and its length, also when it is passed on") {
  peer other{[](const hawser::channel& link) {
    const device own;
    for (std::size_t i = 0; i < 4; ++i) {
      const auto part = attach_buffer<int>(own, link.receive(), cached);
      expect(contents(part) == ints(1500 * i, static_cast<int>(i)));
      link.send(share(part.slice(part.size() / 3, part.size() / 2)));
    }
  }};
  const auto whole = offering(dev, ints(20'000, -1));
  for (std::size_t i = 0; i < 4; ++i) {
    const auto part = whole.slice((5000 * i) + 1, 1500 * i);
    part.copy_from_host(ints(part.size(), static_cast<int>(i)));
    other.link.send(share(part));
    CHECK(attach_buffer<int>(dev, other.link.receive(), cached) == part.slice(part.size() / 3, part.size() / 2));
  }
  CHECK(other.succeeds());
}

TEST_CASE_FIXTURE(with_device, "attaching twice shares one mapping, which the last drop releases") {
  peer other{[](const hawser::channel& link) {
    const device own;
    const holdings before = holdings_once_warm(own);
    {
      const hawser::message both = link.receive_message().value_or(hawser::message{});
      auto first = std::pair{attach_buffer<int>(own, both.handles.at(0), cached),
                             hawser::attach_signal(own, both.handles.at(1))};
      const holdings once = holdings::now();
      const std::pair second{attach_buffer<int>(own, both.handles[0], cached),
                             hawser::attach_signal(own, both.handles[1])};
      expect(second == first && holdings::now() == once && once.mappings > before.mappings);
      first = {decltype(first.first){}, hawser::signal{own}};
      second.first.copy_from_host(ints{7});
      second.second.advance_to(1);
    }
    expect(holdings::now() == before);
  }};
  const auto shared = offering(dev, {1, 2});
  const hawser::signal written{dev, hawser::shareable};
  other.link.send({}, {share(shared), share(written)});
  written.at(1).wait();
  CHECK(contents(shared) == ints{7, 2});
  CHECK(other.succeeds());
}

TEST_CASE_FIXTURE(with_device, "many attachments, good and bad, leak nothing") {
  peer other{[](const hawser::channel& link) {
    const device own;
    const hawser::ipc_handle memory = link.receive();
    const hawser::ipc_handle timeline = link.receive();
    const holdings before = holdings_once_warm(own);
    for (std::size_t round = 0; round < attachments; ++round) {
      expect(contents(attach_buffer<int>(own, memory, cached)) == ints{1, 2});
      hawser::attach_signal(own, timeline).advance_to(round + 1);
      const auto start = memory.bytes().first(round % memory.bytes().size());
      expect(THROWN_BY(attach_buffer<int>(own, {{start.begin(), start.end()}, {}}, cached)).mentions("truncated"));
      expect(THROWN_BY(round % 2 == 0 ? hawser::attach_signal(own, memory).value()
                                      : attach_buffer<int>(own, timeline, cached).size()) == errc::bad_handle);
    }
    expect(holdings::now() == before);
  }};
  const auto shared = offering(dev, {1, 2});
  const hawser::signal rounds{dev, hawser::shareable};
  other.link.send(share(shared));
  other.link.send(share(rounds));
  CHECK(other.succeeds());
  CHECK(rounds.value() == attachments);
  CHECK(failure_of(rounds.at(attachments + 1)).mentions("every other process"));
}

TEST_CASE_TEMPLATE_DEFINE("what a living exporter has dropped stays with its peer", Kind, dropped_by_exporter) {
  peer other{[](const hawser::channel& link) {
    const device own;
    link.send(share(offering(own, {1, 2, 3}, Kind{})));
    for (int round = 0; round < 2; ++round) {
      const auto successor = offering(own, {7, 8, 9}, Kind{});
      meet(link);
      meet(link);
    }
    await_fate(link);
  }};
  const device dev;
  std::optional handle = other.link.receive();
  meet(other.link);
  if ((hawser::cpu_visible<Kind> && handle->descriptors().empty()) ||
      environment("HAWSER_TEST_HANDLES_GO_STALE") != nullptr) {
    CHECK(THROWN_BY(attach_buffer<int>(dev, *handle, Kind{})) == errc::bad_handle);
    return;
  }
  const auto attached = attach_buffer<int>(dev, *handle, Kind{});
  handle.reset();
  meet(other.link);
  meet(other.link);
  CHECK(contents(attached) == ints{1, 2, 3});
}
TEST_CASE_TEMPLATE_APPLY(dropped_by_exporter, shareable_among<all_kinds>::type);

TEST_CASE_FIXTURE(with_device,
                  "a handle whose buffer has gone has the data if it owns a descriptor, and else is stale") {
  peer other{[](const hawser::channel& link) {
    for (int i = 0; i < 2; ++i) link.send(share(offering(device{}, {4, 5, 6})));
    meet(link);
    meet(link);
  }};
  const std::array handles{other.link.receive(), other.link.receive()};
  const auto check = [this](const hawser::ipc_handle& handle) {
    if (handle.descriptors().empty() || environment("HAWSER_TEST_HANDLES_GO_STALE") != nullptr) {
      CHECK(THROWN_BY(attach_buffer<int>(dev, handle, cached)) == errc::bad_handle);
    } else {
      CHECK(contents(attach_buffer<int>(dev, handle, cached)) == ints{4, 5, 6});
    }
  };
  meet(other.link);
  check(handles[0]);
  meet(other.link);
  REQUIRE(other.succeeds());
  check(handles[1]);
}

TEST_CASE_FIXTURE(with_device, "an attached buffer may be dropped while a command uses it") {
  peer other{[](const hawser::channel& link) {
    const device own;
    auto q = queue_for(own);
    const gate held{q};
    q.fill(attach_buffer<int>(own, link.receive(), cached), 9);
  }};
  const auto shared = offering(dev, {1, 2});
  other.link.send(share(shared));
  CHECK(other.succeeds());
  CHECK(contents(shared) == ints{9, 9});
}

TEST_CASE_FIXTURE(with_device, "only what was made shareable can be shared") {
  for (const outcome& result :
       {THROWN_BY(share(hawser::allocate<int>(dev, 1, cached))), THROWN_BY(share(hawser::signal{dev})),
        THROWN_BY(share(hawser::signal{dev}, hawser::wait_only))}) {
    CHECK(result == errc::invalid_argument);
    CHECK(result.mentions("not shareable"));
  }
}

TEST_CASE_FIXTURE(with_device, "an empty buffer can be shared") {
  CHECK(attach_buffer<int>(dev, share(offering(dev, {})), cached).empty());
  CHECK(THROWN_BY(attach_buffer<char>(dev, share(offering(dev, {})), cached)) == errc::bad_handle);
}

TEST_CASE_FIXTURE(with_device, "shareable memory that cannot be had is refused, and leaks nothing") {
  const holdings before = holdings_once_warm(dev);
  for (const std::size_t count : {std::size_t{1} << 44, SIZE_MAX / 8, SIZE_MAX - 3}) {
    CHECK(THROWN_BY(hawser::allocate<int>(dev, count, cached, hawser::shareable)) == errc::out_of_memory);
  }
  CHECK(holdings::now() == before);
}

TEST_CASE_FIXTURE(with_device, "a handle describes itself, and is refused as anything else") {
  const auto shared = offering(dev, counting(200));
  const hawser::ipc_handle handle = share(shared.slice(8, 100));
  CHECK(handle.description() == hawser::ipc_description{.object = hawser::ipc_object::buffer,
                                                        .wait_only = false,
                                                        .backend = std::string{backend::name},
                                                        .device_uuid = dev.uuid(),
                                                        .kind = "cached",
                                                        .element_size = 4,
                                                        .offset_bytes = 32,
                                                        .size_bytes = 400});
  const auto refused = [](const outcome& result, const char* reason) {
    CHECK(result == errc::bad_handle);
    CHECK_MESSAGE(result.mentions(reason), result.message);
  };
  refused(THROWN_BY(hawser::attach_signal(dev, handle)), "wrong kind of object: 'buffer', not 'signal'");
  refused(THROWN_BY(attach_buffer<double>(dev, handle, cached)), "wrong element size: '4', not '8'");
  const auto refuse_as = [&]<class Kind>(Kind kind) {
    if constexpr (!std::same_as<Kind, hawser::cached_t>) {
      refused(THROWN_BY(attach_buffer<int>(dev, handle, kind)), "wrong kind of memory: 'cached'");
    }
  };
  std::apply([&](auto... kinds) { (refuse_as(kinds), ...); }, shareable_among<all_kinds>::type{});
  if (device::count() > 1) refused(THROWN_BY(attach_buffer<int>(device{1}, handle, cached)), "wrong device");
}

TEST_SUITE_END();
