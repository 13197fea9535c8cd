// The formats, and what happens to those that are false.

#include <algorithm>
#include <array>
#include <cstring>
#include <random>
#include <string>
#include <string_view>

#include <hawser/backend/minimal.hpp>

#include "ipc/suite.hpp"

using namespace std::chrono_literals;
using namespace std::string_view_literals;

namespace {

constexpr int all_seals = F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL;

bytes raw(std::string_view text) {
  const auto view = std::as_bytes(std::span{text});
  return {view.begin(), view.end()};
}

template <class T>
hawser::ipc_handle patched(const hawser::ipc_handle& handle, std::size_t offset, T value) {
  bytes description = bytes_of(handle);
  std::memcpy(&description.at(offset), &value, sizeof value);
  return forge(description, handle.native());
}

struct with_handles : with_signal {
  [[nodiscard]] outcome as_buffer(const hawser::ipc_handle& handle) const {
    return THROWN_BY(attach_buffer<int>(dev, handle, cached));
  }
  [[nodiscard]] outcome as_signal(const hawser::ipc_handle& handle) const {
    return THROWN_BY(attach_signal(dev, handle));
  }

  hawser::buffer<int, backend, hawser::cached_t> b = hawser::allocate<int>(dev, 2048, cached, shareable);
  hawser::ipc_handle memory = share(b.slice(8, 100));
  hawser::ipc_handle timeline = share(s);
};

void bad(const outcome& result, const char* reason) { check_refusal(result, errc::bad_handle, reason); }

}  // namespace

TEST_SUITE_BEGIN("handles");

TEST_CASE_FIXTURE(with_handles, "version 1 of a handle is as documented") {
  const auto version_1 = [this](std::string_view id) {
    return raw(
        std::string{"HAWSERHD\1\0\0\0"
                    "\2\0\1\0"
                    "\4\0\0\0\0\0\0\0"
                    "\x20\0\0\0\0\0\0\0"
                    "\x90\1\0\0\0\0\0\0"sv}
            .append(id)
            .append("\0\0\1\0\0\0\0\0"
                    "\4\0\0\0host"
                    "\x24\0\0\0"sv)
            .append(dev.uuid())
            .append("\6\0\0\0cached"
                    "\0\0\0\0"sv));
  };
  const hawser::ipc_handle made = share(hawser::allocate<int>(dev, 16384, cached, shareable).slice(8, 100));
  CHECK(bytes_of(made) == version_1({reinterpret_cast<const char*>(&made.bytes()[40]), 16}));

  const hawser::ipc_handle written = forge(version_1("0123456789abcdef"), memfd(65536, all_seals).get());
  poke(written, 32, 77);
  const auto attached = attach_buffer<int>(dev, written, cached);
  CHECK((attached.size() == 100 && attached.read()[0] == 77));
}

TEST_CASE_FIXTURE(with_handles, "version 1 of a signal's page is as documented") {
  s.advance_to(7);
  s.fail(std::make_exception_ptr(hawser::error{errc::cancelled, "why"}));
  std::array<std::uint64_t, 512> expected{};
  std::memcpy(expected.data(), "HAWSERSG\1", 9);
  expected[128 / 8] = 7;
  expected[256 / 8] = UINT64_MAX;
  expected[392 / 8] = UINT64_MAX;
  expected[400 / 8] = (std::uint64_t{1} << 40) | (std::uint64_t{1} << 32) | 8;
  expected[408 / 8] = 7;
  expected[416 / 8] = 1;
  expected[512 / 8] = (static_cast<std::uint64_t>(::getpid()) << 32) | 1;
  expected[1544 / 8] = 3;
  std::memcpy(&expected[1552 / 8], "why", 3);

  auto found = peek<decltype(expected)>(timeline, 0);
  found[264 / 8] = found[272 / 8] = 0;  // the bell, and who rang it when
  CHECK(found == expected);
  CHECK(::lseek(timeline.native(), 0, SEEK_END) == 4096);
  CHECK((::fcntl(timeline.native(), F_GET_SEALS) & all_seals) == all_seals);

  const hawser::ipc_handle written = forge(bytes_of(timeline), memfd(4096, all_seals).get());
  poke(written, 0, expected);
  const hawser::signal attached = attach_signal(dev, written);
  CHECK(attached.value() == 7);
  CHECK(failure_of(attached.at(8)) == "why: cancelled");
}

TEST_CASE_FIXTURE(with_handles, "a handle that is cut off anywhere is truncated") {
  for (std::size_t size = 0; size < memory.bytes().size(); ++size) {
    bytes start = bytes_of(memory);
    start.resize(size);
    bad(as_buffer(forge(start, memory.native())), "truncated");
  }
  bad(as_signal({bytes_of(timeline), {}}), "truncated: it has 0 of its 1 descriptors");
  bad(as_signal({}), "truncated");
  bad(THROWN_BY(hawser::ipc_handle{}.description()), "truncated");
}

TEST_CASE_FIXTURE(with_handles, "a false description says what is wrong with it") {
  bad(as_buffer({raw("GET / HTTP/1.1\r\n"), {}}), "foreign");
  bad(as_buffer(patched(memory, 8, std::uint32_t{3})), "newer version 3");
  bad(as_buffer(patched(memory, 8, std::uint32_t{0})), "version 0");
  bad(as_buffer(patched(memory, 12, std::uint8_t{9})), "unknown type of object, 9");
  bad(as_signal(patched(timeline, 13, std::uint8_t{2})), "unknown flags 2");
  bad(as_buffer(patched(memory, 14, std::uint16_t{0})), "it has 1 descriptors");
  bad(as_buffer(patched(memory, 16, std::uint64_t{0})), "no whole number of elements");
  bad(as_buffer(patched(memory, 24, std::uint64_t{2})), "not aligned");
  bad(as_buffer(patched(memory, 24, std::uint64_t{UINT64_MAX - 7})), "do not fit");
  bad(as_buffer(patched(memory, 32, std::uint64_t{1} << 20)), "do not fit");
  bad(as_buffer(patched(memory, 56, std::uint64_t{1} << 20)), "too small");
  bad(as_buffer(patched(memory, 56, std::uint64_t{UINT64_MAX})), "do not fit");
  bad(as_buffer(patched(memory, 68, '\n')), "wrong backend: '?ost', not 'host'");
  bad(as_buffer(patched(memory, 76, 'z')), "wrong device");
  bad(as_buffer(timeline), "wrong kind of object: 'signal', not 'buffer'");
  bad(THROWN_BY(attach_signal(hawser::device<hawser::minimal_backend>{}, timeline)), "wrong backend");

  bytes longer = bytes_of(memory);
  longer.emplace_back();
  bad(as_buffer(forge(longer, memory.native())), "1 bytes follow its end");

  bytes fileless = bytes_of(memory);
  fileless.at(14) = {};
  bad(as_buffer({fileless, {}}), "file is missing");
}

// The device has the true objects, and must not take the description's word for it.
TEST_CASE_FIXTURE(with_handles, "a false file says what is wrong with it") {
  const auto refused = [this](const hawser::unique_fd& file, const char* reason) {
    bad(as_buffer(forge(bytes_of(memory), file.get())), reason);
    bad(as_signal(forge(bytes_of(timeline), file.get())), reason);
  };
  refused(memfd(1 << 20, 0), "unsealed");
  refused(memfd(1 << 20, F_SEAL_GROW | F_SEAL_SEAL), "unsealed");
  refused(hawser::unique_fd{::open("/dev/zero", O_RDWR)}, "unsealed");
  refused(memfd(4095, all_seals), "too small: it has 4095 bytes");
  refused(memfd(1 << 20, all_seals | F_SEAL_WRITE), "cannot be written");
  const hawser::unique_fd good = memfd(1 << 20, all_seals);
  refused(hawser::unique_fd{::open(("/proc/self/fd/" + std::to_string(good.get())).c_str(), O_RDONLY)},
          "cannot be written");

  bad(as_signal(forge(bytes_of(timeline), memory.native())), "page is foreign");
  poke(timeline, 8, std::uint32_t{2});
  bad(THROWN_BY(attach_signal(device{}, timeline)), "page has the newer version 2");
}

TEST_CASE_FIXTURE(with_handles, "no peer can resize what is shared") {
  for (const int file : {memory.native(), timeline.native()}) {
    CHECK(::ftruncate(file, 0) != 0);
    CHECK(::ftruncate(file, 1 << 20) != 0);
  }
}

TEST_CASE_FIXTURE(leak_check, "elements keep an alignment beyond a page") {
  struct alignas(1 << 16) tile {
    int value;
  };
  const auto tiles = hawser::allocate<tile>(device{}, 3, cached, shareable);
  const auto last = attach_buffer<tile>(device{}, share(tiles.slice(2, 1)), cached);
  tiles.write()[2].value = 5;
  CHECK(last.read()[0].value == 5);
  CHECK((tiles.device_address() | last.device_address()) % alignof(tile) == 0);
}

TEST_CASE_FIXTURE(leak_check, "a peer that scribbles over the page cannot crash us, or take back what was decided") {
  peer vandal{[](const channel& link) {
    std::mt19937_64 random{7};
    const std::array<std::uint64_t, 6> nasty{0, 1, UINT64_MAX, std::uint64_t{4} << 40, std::uint64_t{5} << 40, 625};
    while (const std::optional<hawser::message> next = link.receive_message()) {
      send_text(link, "started");
      while (!readable(link.native())) {
        // Mostly the words that steer: the value, the bell, the verdicts, the first slots, and the notes' lengths.
        const std::array<std::uint64_t, 6> targets{128,
                                                   256 + (8 * (random() % 3)),
                                                   384 + (8 * (random() % 5)),
                                                   512 + (8 * (random() % 2)),
                                                   1544 + (640 * (random() % 4)),
                                                   8 * (random() % 512)};
        poke(next->handles.at(0), static_cast<off_t>(targets[random() % targets.size()]),
             random() % 2 == 0 ? random() >> (random() % 64) : nasty[random() % nasty.size()]);
      }
    }
  }};
  const device dev;
  for (int round = 0; round < 100; ++round) {
    const hawser::signal s{dev, shareable};
    const hawser::pollable event{s.at(40)};
    hawser::queue q{dev};
    q.wait(s.at(20));
    vandal.link.send(share(s, wait_only));
    REQUIRE(receive_text(vandal.link) == "started");
    for (std::uint64_t value = 1; value < 50; ++value) {
      const hawser::point target = s.at(value << (value % 3 * 20));
      s.advance_to(value);
      if (value == 45) s.fail(boom());
      const wait_status status = target.wait_for(20us);
      if (status == wait_status::pending) continue;
      CHECK(target.status() == status);
      CHECK((failure_of(target) == "nothing was thrown") == (status == wait_status::reached));
    }
    const outcome attached = THROWN_BY(attach_signal(device{}, share(s)));
    CHECK((attached == errc::bad_handle || attached == "nothing was thrown"));
    q.cancel();
  }
  CHECK(vandal.kill());
}

TEST_CASE_FIXTURE(leak_check, "running out of descriptors at any step is an error, and leaves nothing behind") {
  const device here;
  const device there;
  const auto everything = [&] {
    const auto [left, right] = channel::pair();
    const hawser::signal s{here, shareable};
    left.send({}, {share(s), share(s, wait_only), share(hawser::allocate<int>(here, 1, cached, shareable))});
    const hawser::message all = right.receive_message().value_or(hawser::message{});
    const auto attached = attach_buffer<int>(there, all.handles.at(2), cached);
    const hawser::signal far = attach_signal(there, all.handles[0]);
    const hawser::pollable event{far.at(1)};
    s.advance_to(1);
    CHECK(readable(event, -1));
  };
  rlim_t most = 0;
  for (outcome result; (result = limited(RLIMIT_NOFILE, most, everything)) != "nothing was thrown"; ++most) {
    REQUIRE(result == errc::out_of_resources);
    CHECK_MESSAGE(result.mentions("ulimit -n"), result.message);
    CHECK(holdings::now() == before);
  }
  CHECK(most > 10);
}

TEST_CASE_FIXTURE(leak_check, "a limit on the size of files is an error, and not a fatal signal") {
  check_refusal(limited(RLIMIT_FSIZE, 4095, [] { const hawser::signal s{device{}, shareable}; }),
                errc::out_of_resources, "ulimit -f");
}

TEST_SUITE_END();
