#include <fstream>
#include <optional>
#include <string>
#include <vector>

#include <hawser/backend/u_dma_buf.hpp>

#include "guest/edu.hpp"
#include "guest/fixture.hpp"

namespace {

struct with_u_dma_buf : in_guest {
  using device = hawser::device<hawser::u_dma_buf_backend>;

  template <class Kind, class... Shareable>
  [[nodiscard]] auto take(std::size_t size, Kind kind, Shareable... tag) const {
    return hawser::allocate<std::uint8_t>(dev, size, kind, tag...);
  }

  /// Those that reached the module, as offsets from `base`.
  [[nodiscard]] std::string syncs(std::uint64_t base) const {
    std::string all;
    for (const spy_sync& each : take_syncs()) {
      CHECK((each.flags == 1 || each.flags == 6));  // to the device for the device, or from it for the CPU
      all += hawser::detail::concat(all.empty() ? "" : ", ", each.flags == 1 ? "device " : "cpu ", each.address - base,
                                    "+", each.size);
    }
    return all;
  }

  static void set_mode(int mode) {
    REQUIRE((std::ofstream{"/sys/class/u-dma-buf/udmabuf1/sync_mode"} << mode << std::flush).good());
  }

  static constexpr std::size_t room = 16 * page;
  device dev{"udmabuf1"};
};

}  // namespace

TEST_SUITE_BEGIN("u-dma-buf");

TEST_CASE_FIXTURE(with_u_dma_buf, "each node is a device") {
  CHECK(hawser::u_dma_buf_backend::nodes() == std::vector<std::string>{"udmabuf0", "udmabuf1"});
  CHECK(device{}.name() == "udmabuf0");
  CHECK(device{1}.uuid() == dev.uuid());
  CHECK(device{}.uuid() != dev.uuid());
  refused(THROWN_BY(device{"../udmabuf0"}), errc::no_device, "the nodes are 'udmabuf0', 'udmabuf1'");
  refused(as_user([] { static_cast<void>(device{}); }), errc::permission_denied, "/dev/udmabuf0");
  refused(as_user([&] { static_cast<void>(take(1, cached)); }), errc::permission_denied, "udmabuf1/sync_for_cpu");
  const renamed node{"/dev/udmabuf0", "/dev/hidden"};
  refused(THROWN_BY(device{}), errc::no_device, "cannot open /dev/udmabuf0");
}

TEST_CASE_FIXTURE(with_u_dma_buf, "each kind is mapped as what it says, or is refused") {
  CHECK(memory_type(take(1, cached).data()) == "cached");
  CHECK(memory_type(take(1, uncached).data()) == "Device");
  set_mode(2);
  CHECK(memory_type(take(1, uncached).data()) == "Normal-NC");
  set_mode(0);
  refused(THROWN_BY(take(1, uncached)), errc::not_supported, "sync_mode is 0, which maps everything cached");
  set_mode(5);
  refused(THROWN_BY(take(1, cached)), errc::not_supported, "sync_mode is 5, which maps everything uncached");
  set_mode(1);
}

TEST_CASE_FIXTURE(with_u_dma_buf, "a device reaches a slice of a node at its physical address") {
  const auto before = take(1, cached);
  const auto check = [](const auto& part) {
    CHECK(edu{}.reaches(part, part.physical_address(), part.physical_address(part.size() - edu::probe_size)));
  };
  check(take(3 * page, cached).slice(1001, 9000));
  check(take(3 * page, uncached).slice(1001, 9000));
}

TEST_CASE_FIXTURE(with_u_dma_buf, "a sync covers its range, in the module's units") {
  const auto before = take(1, cached);
  const auto b = take(10'000, cached);
  CHECK(b.read(4100, 30).size() == 30);
  b.overwrite(128, 256)[0] = 1;
  b.write(9990, 10)[0] = 1;
  take(100, uncached).write()[0] = 1;
  CHECK(syncs(b.physical_address()) == "cpu 4096+48, device 128+256, cpu 9984+128, device 9984+16");
}

TEST_CASE_FIXTURE(with_u_dma_buf, "no two devices or processes get the same pages, and a death frees them") {
  peer other{[](const hawser::channel& link) {
    const auto held = hawser::allocate<char>(device{"udmabuf1"}, 5 * page, cached);
    meet(link);
    static_cast<void>(receive_text(link));
  }};
  meet(other.link);
  const std::uint64_t start = std::stoull(read_text("/sys/class/u-dma-buf/udmabuf1/phys_addr"), nullptr, 0);
  const auto second = hawser::allocate<char>(device{1}, page, uncached);
  CHECK(second.physical_address() == start + (5 * page));
  CHECK(take(1, cached).physical_address() == start + (6 * page));
  CHECK(dev.memory().free_bytes == room - (6 * page));
  refused(THROWN_BY(take(11 * page, cached)), errc::out_of_memory,
          "cannot supply 45056 bytes; 40960 are free of 65536");
  other.kill();
  refused(THROWN_BY(take(11 * page, cached)), errc::out_of_memory, "but not in one piece");
  CHECK(take(5 * page, cached).physical_address() == start);
}

TEST_CASE_FIXTURE(with_u_dma_buf, "a handle keeps its pages") {
  std::optional handle = share(take(room, cached, hawser::shareable));
  CHECK(dev.memory().free_bytes == 0);
  CHECK(hawser::attach_buffer<char>(device{1}, *handle, cached).size() == room);
  handle.reset();
  CHECK(dev.memory().free_bytes == room);
}

TEST_CASE_FIXTURE(with_u_dma_buf, "a buffer is a dma-buf of its own, where the module has that") {
  const auto before = take(1, cached);
  const auto b = take(2 * page, cached);
  b.copy_from_host(pattern(2 * page));
  const hawser::dma_buf exported = export_dma_buf(b.slice(100, 50));
  CHECK(as_a_driver_sees(exported).address + exported.offset == b.physical_address(100));
  const auto again =
      hawser::import_dma_buf<std::uint8_t>(hawser::device<hawser::host_backend>{}, exported.fd.get(), cached);
  CHECK(contents(again) == pattern(2 * page));
  {
    const auto part = b.write(0, 128);
    refused(THROWN_BY(again.read(page, 1)), errc::invalid_argument, "would discard the 128 bytes");
  }

  set_parameter("u_dma_buf_exports", "0");
  refused(THROWN_BY(export_dma_buf(before)), errc::not_supported, "lacks U_DMA_BUF_IOCTL_EXPORT");
  const hawser::loan lent = lend(before, hawser::access_mode::write);
  CHECK(!lent.range().dma_buf);
  CHECK(lent.range().address == before.physical_address());
  set_parameter("u_dma_buf_exports", "1");
}

TEST_SUITE_END();
