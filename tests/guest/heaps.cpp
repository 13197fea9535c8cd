#include <sys/stat.h>

#include <optional>
#include <string>
#include <vector>

#include "guest/edu.hpp"
#include "guest/fixture.hpp"

namespace {

using heap = hawser::device<hawser::dma_heap_backend>;
using heap_buffer = hawser::buffer<std::uint8_t, hawser::dma_heap_backend, hawser::cached_t>;

heap_buffer from_heap(const heap& dev, std::size_t size) { return hawser::allocate<std::uint8_t>(dev, size, cached); }

std::uint64_t cma_free() { return hawser::detail::memory_figure("CmaFree:").value_or(0); }

}  // namespace

TEST_SUITE_BEGIN("heaps");

TEST_CASE_FIXTURE(in_guest, "the default heap is CMA, under each of its names") {
  const std::string uuid = heap{}.uuid();
  for (const std::string name :
       {"reserved", "default_cma_region", "linux,cma", "default-pool", "cma", "vidbuf_cached"}) {
    const renamed node{"/dev/dma_heap/reserved", "/dev/dma_heap/" + name};
    CHECK(heap::count() == 1);
    CHECK(heap{}.name() == name);
    CHECK(heap{name}.uuid() == uuid);
    CHECK(as_a_driver_sees(export_dma_buf(from_heap(heap{}, (8 * mebibyte) + page))).pieces == 1);
  }
}

TEST_CASE_FIXTURE(in_guest, "no other heap stands in for CMA") {
  const renamed node{"/dev/dma_heap/reserved", "/dev/dma_heap/camera"};
  std::filesystem::create_symlink("system", "/dev/dma_heap/vidbuf_cached");
  CHECK(heap::count() == 0);
  refused(THROWN_BY(heap{}), errc::no_device,
          "no CMA heap; the heaps are 'camera', 'system', 'udmabuf', 'vidbuf_cached'");
  CHECK(hawser::with_backend<hawser::dma_heap_backend, hawser::host_backend>(
            []<class B>(const hawser::device<B>&) { return B::name; }) == "host");
  CHECK(from_heap(heap{"camera"}, 1).size() == 1);
  CHECK(heap{"vidbuf_cached"}.uuid() == heap{"system"}.uuid());
  std::filesystem::remove("/dev/dma_heap/vidbuf_cached");
}

TEST_CASE_FIXTURE(in_guest, "a missing heap lists those that exist") {
  CHECK(hawser::dma_heap_backend::heaps() == std::vector<std::string>{"reserved", "system", "udmabuf"});
  for (const std::string name : {"nonesuch", "", ".", "../null"}) {
    refused(THROWN_BY(heap{name}), errc::no_device,
            "no heap '" + name + "'; the heaps are 'reserved', 'system', 'udmabuf'");
  }
  const renamed folder{"/dev/dma_heap", "/dev/hidden"};
  const renamed node{"/dev/udmabuf", "/dev/hidden/udmabuf"};
  refused(THROWN_BY(heap{}), errc::no_device, "CONFIG_DMABUF_HEAPS");
}

TEST_CASE_FIXTURE(in_guest, "a permission error names the node") {
  refused(as_user([] { heap{}; }), errc::permission_denied, "user 1000 may not open /dev/dma_heap/reserved");
  refused(as_user([] { heap{"udmabuf"}; }), errc::permission_denied, "/dev/udmabuf");
  REQUIRE(::chmod("/dev/dma_heap/system", 0644) == 0);
  CHECK(as_user([] { from_heap(heap{"system"}, 1).write()[0] = 1; }) == "nothing was thrown");
}

TEST_CASE_FIXTURE(in_guest, "every heap gives cached pages, which export and import as themselves") {
  for (const std::string& name : hawser::dma_heap_backend::heaps()) {
    const heap dev{name};
    CHECK(dev.ordinal() == -1);
    CHECK((dev.uuid() == heap{}.uuid()) == (name == "reserved"));
    const heap_buffer b = from_heap(dev, 5000);
    CHECK(b.capacity_bytes() == 2 * page);
    CHECK(memory_type(b.data()) == "cached");
    b.copy_from_host(pattern(5000));

    const hawser::dma_buf exported = export_dma_buf(b.slice(4000, 200));
    CHECK(::fcntl(exported.fd.get(), F_GETFD) == FD_CLOEXEC);
    const auto again = hawser::import_dma_buf<std::uint8_t>(heap{}, exported.fd.get(), cached);
    CHECK(again.size() == 2 * page);
    CHECK(contents(again.slice(exported.offset, exported.size)) == contents(b.slice(4000, 200)));
    again.write()[7] = 0;
    CHECK(b.read()[7] == 0);
    CHECK(count_inheritable() == 3);
  }
}

TEST_CASE_FIXTURE(in_guest, "a device reaches a slice of a CMA buffer at the offset that its export gives") {
  const heap_buffer part = from_heap(heap{}, mebibyte).slice(5001, 900'000);
  const hawser::dma_buf exported = export_dma_buf(part);
  const std::uint64_t start = as_a_driver_sees(exported).address + exported.offset;
  const std::uint64_t tail = start + exported.size - edu::probe_size;
  CHECK(edu{}.reaches(part, start, tail));
  CHECK_FALSE(edu{}.reaches(part, start, tail - page));
}

TEST_CASE_FIXTURE(in_guest, "exhaustion gives the size and CmaFree, and the heap goes on working") {
  const heap dev;
  std::vector<heap_buffer> held;
  const outcome result = thrown_by([&] {
    for (;;) held.push_back(from_heap(dev, 24 * mebibyte));
  });
  CHECK(held.size() >= 3);
  refused(result, errc::out_of_memory, "the heap 'reserved' cannot supply 25165824 bytes; CmaFree is ");
  CHECK(result.mentions(" bytes of 134217728"));
  held.pop_back();
  CHECK(from_heap(dev, 24 * mebibyte).size() == 24 * mebibyte);
}

TEST_CASE_FIXTURE(in_guest, "more than the other heaps can give is an error, and nothing is killed for it") {
  refused(THROWN_BY(from_heap(heap{"system"}, 1500 * mebibyte)), errc::out_of_memory, "MemAvailable is");
  refused(THROWN_BY(from_heap(heap{"udmabuf"}, 65 * mebibyte)), errc::invalid_argument, "size_limit_mb is 64");
}

TEST_CASE_FIXTURE(in_guest, "with no descriptor to spare, an allocation says so") {
  for (const std::string& name : hawser::dma_heap_backend::heaps()) {
    const heap dev{name};
    refused(limited(RLIMIT_NOFILE, 0, [&] { from_heap(dev, 1); }), errc::out_of_resources, "ulimit -n");
  }
}

TEST_CASE_FIXTURE(in_guest, "1,000 changes between three large frames and six small ones leak nothing") {
  const heap dev;
  const holdings before = holdings::now();
  const std::uint64_t free_before = cma_free();
  for (std::size_t cycle = 0; cycle < 1000; ++cycle) {
    std::vector<heap_buffer> frames(cycle % 2 == 0 ? 3 : 6);
    for (heap_buffer& each : frames) each = from_heap(dev, cycle % 2 == 0 ? 300'000 : 20'000);
    frames[0].write()[0] = 1;
    static_cast<void>(export_dma_buf(frames[1]));
  }
  CHECK(holdings::now() == before);
  CHECK(cma_free() + mebibyte >= free_before);  // the kernel lends idle CMA pages to others
}

TEST_SUITE_END();
