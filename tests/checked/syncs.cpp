// The cache, and the hazards of missing syncs.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "checked/fixture.hpp"
#include "support/threads.hpp"

TEST_SUITE_BEGIN("hazards");

TEST_CASE_FIXTURE(with_checks, "the device sees a raw write only after a sync") {
  AT(first, b.data())[20] = -5;
  AT(second, q.copy(b, result)).wait();
  CHECK(result.read()[20] == 1);
  b.sync_for_device();
  q.copy(b, result).wait();
  CHECK(result.read()[20] == -5);
  expect_only(hazard_kind::missing_sync_for_device, {80, 4});
}

TEST_CASE_FIXTURE(with_checks, "dirty lines under the device's write overwrite its results later") {
  std::fill_n(AT(first, b.data()), 16, -1);
  AT(second, q.fill(b, 7)).wait();
  b.sync_for_device();
  CHECK(b.read()[15] == -1);
  CHECK(b.read()[16] == 7);
  expect_only(hazard_kind::missing_sync_for_device, {0, 64});
}

TEST_CASE_FIXTURE(with_checks, "a fetch discards a raw write that was not synced") {
  AT(first, b.data())[0] = -5;
  CHECK(AT(second, b.read())[0] == 1);
  expect_only(hazard_kind::missing_sync_for_device, {0, 4});
}

TEST_CASE_FIXTURE(with_checks, "a raw read of results is stale without a sync") {
  AT(first, q.fill(b, 7)).wait();
  CHECK(AT(second, b.data())[3] == 1);
  expect_only(hazard_kind::missing_sync_for_cpu, {0, 256});
}

TEST_CASE_FIXTURE(with_checks, "a pointer may be taken before its sync, and a sync may cover part") {
  q.fill(b, 7).wait();
  const int* const early = b.data();
  b.sync_for_cpu(17, 1);
  CHECK(ints{early[15], early[16], b.data()[31], early[32]} == ints{1, 7, 7, 1});
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "a write through a pointer that outlived its guard does not reach the device") {
  int* const kept = AT(first, b.write()).begin();
  kept[1] = -5;
  SUBCASE("the next command finds it") {
    AT(second, q.copy(b, result)).wait();
    CHECK(result.read()[1] == 1);
    b.write()[1] = 6;
    q.copy(b, result).wait();
    CHECK(result.read()[1] == 6);
  }
  SUBCASE("so does asking") {}
  SUBCASE("so does freeing") { b = {}; }
  expect_only(hazard_kind::write_after_guard, {4, 4});
}

TEST_CASE_FIXTURE(with_checks, "a guard that is open when a command is submitted is found, whenever that runs") {
  for (const bool late : {false, true}) {
    for (const bool writes : {false, true}) {
      with_checks test;
      const gate held{test.q};
      const auto submit_inside = [&](auto guard) {
        const hawser::point done = AT(test.second, test.q.fill(test.b, 2));
        if (!late) held.open(), done.wait();
        guard.close();
      };
      writes ? submit_inside(AT(test.first, test.b.write())) : submit_inside(AT(test.first, test.b.read()));
      held.open();
      test.q.finish();
      test.expect_only(writes ? hazard_kind::missing_sync_for_device : hazard_kind::missing_sync_for_cpu, {0, 256});
    }
  }
}

TEST_CASE_FIXTURE(with_checks,
                  "a write under a guard after a command that reads it was submitted is found, whenever that runs") {
  for (const bool late : {false, true}) {
    with_checks test;
    hawser::queue inferring{test.dev};
    const gate held{inferring};
    auto guard = test.b.write();
    guard[0] = 2;
    const hawser::point done = inferring.copy(test.b, test.result);
    if (!late) held.open(), let_run(done);
    CHECK(test.report().empty());
    guard[1] = 3;
    guard.close();
    held.open();
    inferring.finish();
    CHECK(test.dev.hazards().size() == 1);
  }
}

TEST_CASE_FIXTURE(with_checks,
                  "a thread that goes ahead of a held command is reported, unless a signal orders the two") {
  for (const bool ordered : {false, true}) {
    with_checks test;
    hawser::queue inferring{test.dev};
    const hawser::signal ready{test.dev};
    inferring.wait(ready.at(1));
    const hawser::point done = inferring.copy(test.b, test.result);
    on_threads(1, [&](std::size_t /*thread*/) {
      if (ordered) test.b.write()[0] = 2;
      auto late = test.b.write(32, ordered ? 0 : 1);
      ready.advance_to(1);
    });
    done.wait();
    CHECK(test.report().empty() == ordered);
  }
}

TEST_CASE_FIXTURE(with_checks, "the CPU and the device may not own parts of one line") {
  const gate held{q};
  const hawser::point done = AT(first, q.fill(b.slice(0, 20), 7));
  SUBCASE("the device first") { held.open(), let_run(done); }
  SUBCASE("the CPU first") {}
  AT(second, b.write(20, 44))[0] = 3;
  held.open();
  q.finish();
  expect_only(hazard_kind::shared_cache_line, {64, 64});
}

TEST_CASE_FIXTURE(with_checks, "fetching a slice discards what a raw pointer has written beside it, but not a guard") {
  {
    const auto view = b.slice(0, 10).write();
    view[0] = 3;
    CHECK(b.slice(10, 10).read()[0] == 1);
    b.slice(10, 10).sync_for_cpu();
  }
  AT(first, b.slice(0, 10).data())[1] = 4;
  AT(second, b.slice(10, 10).sync_for_cpu());
  CHECK(contents(b.slice(0, 2)) == ints{3, 1});
  expect_only(hazard_kind::shared_cache_line, {0, 64});
}

TEST_CASE_FIXTURE(with_checks, "the end of a read discards too") {
  auto view = AT(second, b.read());
  AT(first, b.data())[0] = -5;
  view.close();
  CHECK(b.data()[0] == 1);
  expect_only(hazard_kind::missing_sync_for_device, {0, 4});
}

TEST_CASE_FIXTURE(with_checks, "parts of a line may be used in turn, and different lines at once") {
  q.fill(b.slice(0, 20), 7).wait();
  b.overwrite(20, 1)[0] = 3;
  q.fill(b.slice(0, 16), 8);
  other.fill(b.slice(48, 8), 9);
  q.fill(b.slice(56, 8), 9);
  b.write(32, 16)[0] = 4;
  hawser::wait_all({q.last_point(), other.last_point()});
  const auto view = b.read();
  CHECK(ints{view[0], view[19], view[20], view[32], view[55], view[56]} == ints{8, 7, 3, 4, 9, 9});
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "writing the bytes that the CPU's copy had already still reaches the device") {
  int* const raw = b.data();
  q.fill(b, 7).wait();
  SUBCASE("by a guard") { std::ranges::fill(b.overwrite(), 1); }
  SUBCASE("by hand") { std::fill_n(raw, 64, 1), b.sync_for_device(); }
  CHECK(contents(b) == ints(64, 1));
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "a sync for the device leaves clean lines alone") {
  q.fill(b, 7).wait();
  b.sync_for_device();
  b.sync_for_cpu(0, 1);
  b.data()[0] = 3;
  b.sync_for_device();
  CHECK(ints{b.read()[0], b.read()[1], b.read()[16]} == ints{3, 7, 7});
  CHECK(report().empty());
}

TEST_CASE("a whole sync moves all of the allocation, and a pool then splits none") {
  with_checks test{{.whole_syncs = true}};
  const int* const raw = test.b.data();
  test.q.fill(test.b, 7).wait();
  CHECK(test.b.read(0, 1)[0] == 7);
  CHECK(raw[63] == 7);
  const hawser::pool p{test.dev, hawser::cached};
  const std::array blocks{hawser::allocate<int>(p, 1), hawser::allocate<int>(p, 1)};
  CHECK(p.stats().reserved_bytes == 512);

  AT(test.first, test.b.slice(48, 16).data())[0] = -1;
  CHECK(AT(test.second, test.b.read(0, 1))[0] == 7);
  test.expect_only(hazard_kind::missing_sync_for_device, {192, 4});
}

TEST_CASE_FIXTURE(with_checks, "borrowed memory is the CPU's copy") {
  ints own(101, 4);
  const auto lent = hawser::borrow(dev, &own[1], 100, hawser::cached);
  q.copy(lent.slice(36, 64), result);
  q.fill(lent, 5).wait();
  CHECK(own == ints(101, 4));
  lent.sync_for_cpu();
  CHECK(std::ranges::count(own, 5) == 100);
  CHECK(contents(result) == ints(64, 4));
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "uncached memory needs no sync, and its guards may stay open") {
  const auto direct = hawser::allocate<int>(dev, 64, hawser::uncached);
  std::fill_n(direct.data(), 64, -1);
  const auto view = direct.write(0, 1);
  q.copy(direct, result).wait();
  q.fill(direct, 2).wait();
  CHECK(view[0] == 2);
  CHECK(contents(result) == ints(64, -1));
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "a call and a host queue get the syncs that the CPU needs") {
  hawser::queue on_host{hawser::device<hawser::host_backend>{}, manual()};
  const auto foreign = hawser::allocate<int>(hawser::device<hawser::host_backend>{}, 64, hawser::cached);
  q.fill(b, 2);
  on_host.wait(q.call([](int* values) { values[0] += 1; }, inout(b)));
  q.wait(on_host.copy(b, result));
  q.copy(result, foreign).wait();
  CHECK(ints{foreign.read()[0], foreign.read()[1]} == ints{3, 2});
  CHECK(report().empty());
}

TEST_CASE_FIXTURE(with_checks, "a test plays the accelerator at physical addresses") {
  std::array seen{0, 0};
  hawser::write_physical(dev, b.physical_address(16), std::as_bytes(std::span<const int>{ints{8, 9}}));
  CHECK(b.read()[17] == 9);
  AT(first, b.data())[16] = -1;
  AT(second, hawser::read_physical(dev, b.physical_address(16), std::as_writable_bytes(std::span{seen})));
  CHECK(seen == std::array{8, 9});
  expect_only(hazard_kind::missing_sync_for_device, {64, 4});

  const std::uint64_t freed = holding(dev, ints{1, 2}).physical_address();
  for (const std::uint64_t address : {std::uint64_t{0}, freed, b.physical_address(63), UINT64_MAX}) {
    CHECK(THROWN_BY(hawser::write_physical(dev, address, std::as_bytes(std::span{seen}))) == errc::out_of_range);
  }
}

TEST_CASE_FIXTURE(with_checks, "memory that was never written is poison, and reading it is found") {
  const auto fresh = AT(first, hawser::allocate<float>(dev, 64, hawser::cached));
  std::ranges::fill(fresh.write(0, 48), 1.0F);
  SUBCASE("by a guard") { CHECK(std::isnan(AT(second, fresh.read())[63])); }
  SUBCASE("by a command") { AT(second, q.copy(fresh, hawser::allocate<float>(dev, 64, hawser::device_local))).wait(); }
  expect_only(hazard_kind::uninitialized_read, {192, 64});
}

TEST_CASE_FIXTURE(with_checks, "a pool's block starts unwritten, also on a busy queue") {
  const hawser::pool p{dev, hawser::device_local};
  const auto neighbour = hawser::allocate<int>(p, 1);
  const gate held{q};
  {
    const auto old = hawser::allocate<int>(p, 64);
    q.fill(old, 3);
    q.copy(old, b);
  }
  const auto again = AT(first, hawser::allocate<int>(p, 64, q));
  AT(second, q.copy(again, result));
  held.open();
  q.finish();
  CHECK(contents(b) == ints(64, 3));
  expect_only(hazard_kind::uninitialized_read, {0, 256});
}

TEST_SUITE_END();
