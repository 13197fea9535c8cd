// Which syncs reach a backend that is not coherent.

#include <chrono>
#include <utility>

#include <hawser/hawser.hpp>

#include "support/checks.hpp"
#include "support/recording_backend.hpp"
#include "support/threads.hpp"

namespace {

struct with_recorder {
  hawser::device<recording_backend<true>> dev;
  journal& log = dev.native();
  hawser::buffer<int, recording_backend<true>, hawser::cached_t> b = hawser::allocate<int>(dev, 8, hawser::cached);
};

struct with_host_queue : with_recorder {
  hawser::queue<hawser::host_backend> q{hawser::device<hawser::host_backend>{}};
};

}  // namespace

TEST_SUITE_BEGIN("syncs");

TEST_CASE_FIXTURE(with_recorder, "each kind of access syncs its own bytes") {
  const auto part = b.slice(2, 4);
  std::vector<int> host(2);
  CHECK(part.read(1, 2).size() == 2);
  CHECK(log.take() == "begin r 12+8, end r 12+8");
  part.write()[0] = 1;
  CHECK(log.take() == "begin rw 0+32, end rw 8+16");  // a writer fetches for all who share its line
  part.overwrite(0, 1)[0] = 1;
  CHECK(log.take() == "begin rw 0+32, end rw 8+4");
  part.copy_from_host(host, 2);
  part.copy_to_host(host);
  CHECK(log.take() == "begin rw 0+32, end rw 16+8, begin r 8+8, end r 8+8");
  part.sync_for_cpu(1, 1);
  part.sync_for_device();
  CHECK(log.take() == "begin rw 12+4, end rw 8+16");
  CHECK(part.physical_address(1) == 0x8000 + 12);
}

TEST_CASE_FIXTURE(with_recorder, "empty ranges, refused ranges and uncached memory need no sync") {
  CHECK(b.write(8, 0).empty());
  CHECK(THROWN_BY(b.write(8, 1)) == hawser::errc::out_of_range);
  const auto plain = hawser::allocate<int>(dev, 8, hawser::uncached);
  plain.write()[0] = 1;
  plain.sync_for_device();
  CHECK(log.take().empty());
}

TEST_CASE("without range sync, the whole allocation is synced") {
  const hawser::device<recording_backend<false>> dev;
  hawser::allocate<int>(dev, 8, hawser::cached).write(1, 1)[0] = 1;
  CHECK(dev.native().take() == "begin rw, end rw");
}

TEST_CASE("a sync of the whole allocation loses no bytes outside its range") {
  const hawser::device<recording_backend<false>> dev;
  const auto b = hawser::allocate<int>(dev, 100, hawser::cached);
  SUBCASE("that lie beside what is overwritten") {
    b.overwrite()[0] = 1;
    b.overwrite(32, 32)[0] = 1;
    CHECK(dev.native().take() == "begin w, end w, begin rw, end rw");
  }
  SUBCASE("that another guard is writing") {
    auto earlier = b.read(96, 1);
    const auto writing = b.write(0, 32);
    CHECK(b.read(64, 1)[0] == 0);
    b.write(64, 1)[0] = 1;
    earlier.close();
    CHECK(dev.native().take() == "begin r, begin rw, begin w, end w, end rw");
  }
  SUBCASE("that the same command writes") {
    hawser::queue{hawser::device<hawser::host_backend>{}}.copy(b.slice(0, 32), b.slice(32, 32)).wait();
    CHECK(dev.native().take() == "begin rw, end rw");
  }
  SUBCASE("that were written the manual way") {
    b.sync_for_cpu(0, 32);
    b.sync_for_cpu(0, 32);
    CHECK(dev.native().take() == "begin rw, end rw, begin rw, end rw");
    b.sync_for_cpu(32, 32);
    CHECK(dev.native().take() == "begin w, end w, begin rw, end rw");
    b.sync_for_device(0, 32);
    CHECK(b.read(64, 1)[0] == 0);
    CHECK(dev.native().take() == "begin w, end w, begin w, end w, begin r, end rw");
    b.sync_for_device();
    CHECK(b.read(64, 1)[0] == 0);
    CHECK(dev.native().take() == "begin w, end w, begin r, end r");
  }
  SUBCASE("that this thread's guard has written, when a manual sync fetches") {
    const auto writing = b.write(0, 32);
    on_threads(1, [&](std::size_t /*thread*/) { b.sync_for_cpu(64, 1); });
    CHECK(dev.native().take() == "begin rw");
    b.sync_for_cpu(64, 1);
    CHECK(dev.native().take() == "begin w, end w, begin rw, end rw");
  }
}

TEST_CASE("a range is fetched only where the CPU is not writing") {
  const hawser::device<recording_backend<true>> dev;
  const auto b = hawser::allocate<char>(dev, 1000, hawser::cached);
  const auto writing = b.write(300, 10);
  b.read(100, 800).close();
  CHECK(dev.native().take() == "begin rw 256+128, begin r 100+156, begin r 384+516, end r 100+156, end r 384+516");
}

TEST_CASE_FIXTURE(with_host_queue, "a device's access needs no sync of its own, unless the program has a raw pointer") {
  const auto drive = [&] { q.call_device([](const hawser::device_range& /*target*/) {}, inout(b)).wait(); };
  drive();
  lend(b, hawser::access_mode::write).close();
  CHECK(log.take().empty());
  b.data()[0] = 1;
  drive();
  lend(b, hawser::access_mode::read).close();
  CHECK(log.take() == "end w 0+32, begin rw 0+32, end w 0+32");
}

TEST_CASE("a second guard goes ahead of a command that waits for the first, which then waits for both") {
  const hawser::device<recording_backend<false>> dev;
  const auto b = hawser::allocate<int>(dev, 96, hawser::cached);
  hawser::queue q{hawser::device<hawser::host_backend>{}};
  auto first = b.write(0, 32);
  hawser::point filled;
  on_threads(1, [&](std::size_t /*thread*/) { filled = q.fill(b.slice(64, 32), 1); });
  auto second = b.write(32, 32);
  first.close();
  CHECK(filled.wait_for(std::chrono::milliseconds{2}) == hawser::wait_status::pending);
  second.close();
  filled.wait();
}

TEST_CASE_FIXTURE(with_recorder, "each begin has exactly one end") {
  SUBCASE("through an exception") {
    CHECK(THROWN_BY(b.read().empty() ? void() : throw_boom()) == "boom");
    CHECK(log.take() == "begin r 0+32, end r 0+32");
  }
  SUBCASE("through a move") {
    auto first = b.read();
    {
      const auto second = std::move(first);
      CHECK(first.empty());
      CHECK(log.take() == "begin r 0+32");
    }
    first.close();
    CHECK(log.take() == "end r 0+32");
  }
  SUBCASE("through an assignment") {
    auto view = b.write(0, 1);
    view = b.overwrite(1, 1);
    CHECK(log.take() == "begin rw 0+32, end rw 0+4");
    view.close();
    view.close();
    CHECK(log.take() == "end rw 4+4");
  }
  SUBCASE("and a failed begin has none") {
    log.refuse("begin");
    CHECK(THROWN_BY(b.read()) == "refused begin r 0+32");
  }
  CHECK(log.take().empty());
}

TEST_CASE_FIXTURE(with_recorder, "a failed end is thrown by close, or else by the next access") {
  log.refuse("end");
  CHECK(THROWN_BY(b.write().close()) == "refused end rw 0+32");
  b.overwrite(0, 1)[0] = 1;
  log.refuse("");
  CHECK(THROWN_BY(b.read()) == "refused end rw 0+4");
  CHECK(b.read()[0] == 1);
}

TEST_CASE_FIXTURE(with_host_queue, "a host queue brackets its use of another backend's buffers") {
  q.fill(b.slice(0, 2), 5).wait();
  CHECK(log.take() == "begin rw 0+32, end rw 0+8");
  const auto twice = [](std::size_t i, const int* from, int* to) { to[i] = 2 * from[i]; };
  q.launch(hawser::range{2}, twice, in(b.slice(0, 2)), out(b.slice(2, 2))).wait();
  CHECK(log.take() == "begin rw 0+32, end rw 8+8, end r 0+8");

  const auto own = hawser::allocate<int>(hawser::device<hawser::host_backend>{}, 4, hawser::device_local);
  q.copy(b.slice(0, 4), own).wait();
  CHECK(log.take() == "begin r 0+16, end r 0+16");
  CHECK(contents(own) == std::vector{5, 5, 10, 10});
}

TEST_CASE_FIXTURE(with_host_queue, "a command that fails still ends what it began") {
  SUBCASE("when it throws") {
    CHECK(failure_of(q.call([](const int*) { throw_boom(); }, in(b))) == "boom");
    CHECK(THROWN_BY(q.finish()) == "boom");
    CHECK(log.take() == "begin r 0+32, end r 0+32");
  }
  SUBCASE("when a later begin fails") {
    log.refuse("begin r ");
    const auto other = hawser::allocate<int>(dev, 8, hawser::cached);
    CHECK(failure_of(q.call([](const int*, int*) {}, in(other), out(b))) == "refused begin r 0+32");
    CHECK(THROWN_BY(q.finish()) == "refused begin r 0+32");
    CHECK(log.take() == "begin rw 0+32, end rw 0+32");
  }
}

TEST_SUITE_END();
