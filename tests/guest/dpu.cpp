#include <optional>
#include <string>
#include <vector>

#include "guest/edu.hpp"
#include "guest/fixture.hpp"

TYPE_TO_STRING(hawser::cached_t);
TYPE_TO_STRING(hawser::uncached_t);

namespace {

using dpu = hawser::device<hawser::dpu_backend>;
using dpu_kinds = std::tuple<hawser::cached_t, hawser::uncached_t>;

template <class Kind, class... Shareable>
auto from_dpu(const dpu& dev, std::size_t size, Kind kind, Shareable... tag) {
  return hawser::allocate<std::uint8_t>(dev, size, kind, tag...);
}

struct with_driver : in_guest {
  /// Runs the test once for each, so the test can have no subcases of its own.
  with_driver() {
    for (const char* const each : {"earlier", "later", "dpcma"}) {
      DOCTEST_SUBCASE(each) edition = each;
    }
    set_parameter("dpu", edition);
  }

  /// Those that reached the driver, as offsets from `base`.
  [[nodiscard]] std::string syncs(std::uint64_t base) const {
    std::string all;
    for (const spy_sync& each : take_syncs()) {
      all += hawser::detail::concat(all.empty() ? "" : ", ", each.flags == 0 ? "device " : "cpu ", each.address - base,
                                    "+", each.size);
    }
    return all;
  }

  std::string edition;
};

bool has_strict_devmem() { return environment("HAWSER_TEST_STRICT_DEVMEM") != nullptr; }

}  // namespace

TEST_SUITE_BEGIN("dpu");

TEST_CASE_FIXTURE(with_driver, "each kind is mapped as what it says, with the driver's capacity") {
  const dpu dev;
  CHECK(dev.name() == (edition == "dpcma" ? "/dev/dpcma" : "/dev/dpu"));
  const auto fast = from_dpu(dev, 5000, cached);
  const auto direct = from_dpu(dev, 5000, uncached);
  CHECK(memory_type(fast.data() + 4999) == "cached");
  CHECK(memory_type(direct.data() + 4999) == "Normal-NC");
  CHECK(fast.capacity_bytes() == (edition == "later" ? 5000 : 2 * page));
  CHECK(fast.device_address(3) == fast.physical_address(3));
  CHECK(dpu_buffers() == 2);
  CHECK(count_inheritable() == 3);
}

TEST_CASE_TEMPLATE_DEFINE("a device reaches a slice at its physical address", Kind, dma) {
  const with_driver test;
  const auto part = from_dpu(dpu{}, mebibyte, Kind{}).slice(5001, 900'000);
  const std::uint64_t tail = part.physical_address(part.size() - edu::probe_size);
  CHECK(edu{}.reaches(part, part.physical_address(), tail));
  CHECK_FALSE(edu{}.reaches(part, part.physical_address(), tail - page));
}
TEST_CASE_TEMPLATE_APPLY(dma, dpu_kinds);

TEST_CASE_FIXTURE(with_driver, "the syncs that reach the driver cover the range, or on the later one the buffer") {
  const auto b = from_dpu(dpu{}, 10'000, cached);
  static_cast<void>(take_syncs());
  const auto expect_syncs = [&](const char* exact, const char* from_start) {
    CHECK(syncs(b.physical_address()) == (edition == "later" ? from_start : exact));
  };
  CHECK(b.read(4096, 64).size() == 64);
  expect_syncs("cpu 4096+64", "cpu 0+10000");
  b.write(0, 10)[0] = 1;
  expect_syncs("cpu 0+128, device 0+10", "cpu 0+10000, device 0+10000");
  b.slice(1024, 1000).overwrite(128, 256)[0] = 1;
  expect_syncs("device 1152+256", "cpu 0+10000, device 0+10000");
  b.copy_from_host(bytes(10'000));
  expect_syncs("device 0+10000", "device 0+10000");
  b.sync_for_device(9000, 1000);
  expect_syncs("device 9000+1000", "device 0+10000");
  hawser::queue{hawser::device<hawser::host_backend>{}}.fill(b.slice(256, 128), 1).wait();
  expect_syncs("device 256+128", "cpu 0+10000, device 0+10000");

  // These share a cache line with bytes that a device may have written.
  b.copy_from_host(bytes(128), 10);
  expect_syncs("cpu 0+256, device 10+128", "cpu 0+10000, device 0+10000");

  CHECK(THROWN_BY(b.sync_for_cpu(9999, 2)) == errc::out_of_range);
  from_dpu(dpu{}, 100, uncached).write()[0] = 1;
  expect_syncs("", "");
}

TEST_CASE_FIXTURE(with_driver, "a pool does not split what the later driver syncs together") {
  const hawser::pool blocks{dpu{}, cached};
  const std::array two{hawser::allocate<char>(blocks, 1000), hawser::allocate<char>(blocks, 1000)};
  CHECK(dpu_buffers() == (edition == "later" ? 2 : 1));
}

TEST_CASE_FIXTURE(with_driver, "threads take turns in a driver that has no lock") {
  on_threads(3, [dev = dpu{}](std::size_t /*thread*/) {
    for (int cycle = 0; cycle < 50; ++cycle) from_dpu(dev, 100, cached).write()[0] = 1;
  });
  CHECK(dpu_buffers() == 0);  // and the fixture finds no misuse
}

TEST_CASE_FIXTURE(in_guest, "another runtime's memory is borrowed with its physical address, and synced by the CPU") {
  set_parameter("dpu", "earlier");
  const auto theirs = from_dpu(dpu{}, 3 * page, cached);
  const auto ours = hawser::borrow(dpu{}, theirs.data() + 100, 9000, cached, theirs.physical_address(100));
  CHECK(edu{}.reaches(ours, ours.physical_address(), ours.physical_address(ours.size() - edu::probe_size)));
  CHECK(take_syncs().empty());
  CHECK(lend(ours.slice(7, 1), hawser::access_mode::read).range().address == theirs.physical_address(107));
  refused(THROWN_BY(hawser::borrow(dpu{}, theirs.data(), 1, cached, theirs.physical_address(1))),
          errc::invalid_argument, "cannot be that of the pointer");
}

TEST_CASE_TEMPLATE_DEFINE("exhaustion gives the size and CmaFree on every driver", Kind, exhaustion) {
  const with_driver test;
  const dpu dev;
  refused(THROWN_BY(from_dpu(dev, 200 * mebibyte, Kind{})), errc::out_of_memory,
          dev.name() + " cannot supply 209715200 bytes; CmaFree is ");
  CHECK(from_dpu(dev, 100 * mebibyte, Kind{}).physical_address() != 0);
}
TEST_CASE_TEMPLATE_APPLY(exhaustion, dpu_kinds);

TEST_CASE_FIXTURE(with_driver, "1,000 cycles of allocation leak nothing") {
  const dpu dev;
  const holdings before = holdings::now();
  for (std::size_t cycle = 0; cycle < 1000; ++cycle) {
    from_dpu(dev, 20'000 + cycle, cached).write()[0] = 1;
    from_dpu(dev, 20'000 + cycle, uncached).write()[0] = 1;
    static_cast<void>(share(from_dpu(dev, 20'000, cached, hawser::shareable)));
  }
  CHECK(dpu_buffers() == 0);
  CHECK(holdings::now() == before);
}

TEST_CASE_FIXTURE(with_driver, "a forked child that drops a buffer leaves its parent's alone") {
  std::optional plain = from_dpu(dpu{}, 100, cached);
  std::optional shared = from_dpu(dpu{}, 100, uncached, hawser::shareable);
  CHECK(succeeds(fork_to([&] {
    plain.reset();
    shared.reset();
  })));
  CHECK(dpu_buffers() == 2);
}

TEST_CASE_FIXTURE(with_driver, "a shared buffer lasts until its last holder has gone") {
  const auto hold = [](const hawser::channel& link) {
    const auto part = hawser::attach_buffer<std::uint8_t>(dpu{}, link.receive(), uncached);
    meet(link);
    expect(receive_text(link) == std::to_string(part.physical_address()) && contents(part) == pattern(100));
  };
  peer doomed{hold};
  peer last{hold};
  std::optional b = from_dpu(dpu{}, 2 * page, uncached, hawser::shareable).slice(5000, 100);
  b->copy_from_host(pattern(100));
  const std::uint64_t address = b->physical_address();
  for (const peer* const each : {&doomed, &last}) {
    each->link.send(share(*b));
    meet(each->link);
  }
  b.reset();
  CHECK(doomed.kill());
  CHECK(dpu_buffers() == 1);
  send_text(last.link, std::to_string(address));
  CHECK(last.succeeds());
  CHECK(dpu_buffers() == 0);
}

TEST_CASE_FIXTURE(with_driver, "a handle to a buffer that has gone is stale only where closing would not free it") {
  const dpu dev;
  const hawser::ipc_handle handle = share(from_dpu(dpu{}, 2 * page, cached, hawser::shareable));
  const auto successor = from_dpu(dev, 2 * page, cached, hawser::shareable);
  if (edition == "earlier") {
    refused(THROWN_BY(hawser::attach_buffer<std::uint8_t>(dev, handle, cached)), errc::bad_handle, "stale");
  } else {
    CHECK(hawser::attach_buffer<std::uint8_t>(dev, handle, cached).physical_address() != successor.physical_address());
  }
}

TEST_CASE_FIXTURE(with_driver, "a handle with another file, or a damaged address, is refused") {
  const auto b = from_dpu(dpu{}, page, cached, hawser::shareable);
  const hawser::ipc_handle good = share(b);
  const auto attach = [&](std::size_t flipped, int fd) {
    std::vector<std::byte> text{good.bytes().begin(), good.bytes().end()};
    if (flipped != 0) text[text.size() - flipped] ^= std::byte{0x10};
    std::vector<hawser::unique_fd> files;
    files.emplace_back(::dup(fd));
    return THROWN_BY(hawser::attach_buffer<std::uint8_t>(dpu{}, {std::move(text), std::move(files)}, cached));
  };
  CHECK(attach(0, good.native()) == "nothing was thrown");
  refused(attach(0, STDIN_FILENO), errc::bad_handle, "the handle's file is not /dev/dp");
  refused(attach(38, good.native()), errc::bad_handle, "damaged");
}

TEST_CASE_FIXTURE(with_driver, "the kind that needs /dev/mem is refused without it, and the other still works") {
  const dpu dev;
  const auto through_dev_mem = [&] {
    return edition == "later" ? from_dpu(dev, 1, cached).size() : from_dpu(dev, 1, uncached).size();
  };
  const auto through_driver = [&] {
    return edition == "later" ? from_dpu(dev, 1, uncached).size() : from_dpu(dev, 1, cached).size();
  };
  if (has_strict_devmem()) refused(thrown_by(through_dev_mem), errc::permission_denied, "CONFIG_STRICT_DEVMEM");
  refused(as_user(through_dev_mem), errc::permission_denied, "may not open /dev/mem");
  const renamed node{"/dev/mem", "/dev/hidden"};
  refused(thrown_by(through_dev_mem), errc::not_supported, "CONFIG_DEVMEM");
  CHECK(as_user(through_driver) == "nothing was thrown");
  refused(as_user([] { dpu{}; }), errc::permission_denied, "may not open " + dev.name());
}

TEST_CASE_FIXTURE(in_guest, "behind an IOMMU, /dev/mem is never mapped") {
  set_parameter("dpu", "iommu");
  const dpu dev;
  refused(THROWN_BY(from_dpu(dev, 100, cached)), errc::not_supported, "IOMMU; allocate them uncached");
  const auto b = from_dpu(dev, 100, uncached);
  b.copy_from_host(pattern(100));
  CHECK(contents(b) == pattern(100));
  CHECK(memory_type(b.data()) == "Normal-NC");
}

TEST_CASE_FIXTURE(in_guest, "DNNDK's driver is refused before anything could start the accelerator") {
  set_parameter("dpu", "dnndk");
  refused(THROWN_BY(dpu{}), errc::no_device, "DNNDK");
}

TEST_CASE_FIXTURE(in_guest, "without a driver there is no device") {
  set_parameter("dpu", "none");
  CHECK(dpu::count() == 0);
  refused(THROWN_BY(dpu{}), errc::no_device, "neither a /dev/dpu nor a /dev/dpcma");
}

TEST_SUITE_END();
