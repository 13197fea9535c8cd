#include <linux/dma-buf.h>
#include <sys/eventfd.h>

#include <set>
#include <string>

#include "guest/fixture.hpp"
#include "support/gate.hpp"

TYPE_TO_STRING(hawser::host_backend);
TYPE_TO_STRING(hawser::dma_heap_backend);

namespace {

/// Has imported a dma-buf whose exporter records its syncs.
template <class B>
struct with_import : in_guest {
  [[nodiscard]] std::string syncs() const {
    std::string all;
    for (const spy_sync& each : take_syncs()) {
      all += all.empty() ? "" : ", ";
      all += (each.flags & DMA_BUF_SYNC_END) != 0 ? "end " : "begin ";
      all += (each.flags & DMA_BUF_SYNC_READ) != 0 ? "r" : "";
      all += (each.flags & DMA_BUF_SYNC_WRITE) != 0 ? "w" : "";
    }
    return all;
  }

  hawser::device<B> dev;
  hawser::buffer<int, B, hawser::cached_t> b = hawser::import_dma_buf<int>(dev, make_recording_dma_buf().get(), cached);
  hawser::queue<hawser::host_backend> q{hawser::device<hawser::host_backend>{}};
};

using importers = std::tuple<hawser::host_backend, hawser::dma_heap_backend>;

}  // namespace

TEST_SUITE_BEGIN("dma-bufs");

TEST_CASE_TEMPLATE_DEFINE("each begin that reaches the exporter has exactly one end", B, balanced) {
  with_import<B> test;
  auto& b = test.b;
  SUBCASE("from guards and host copies") {
    CHECK(b.read()[0] == 0);
    b.write()[0] = 1;
    b.overwrite()[0] = 1;
    CHECK(contents(b)[0] == 1);
    CHECK(test.syncs() == "begin r, end r, begin rw, end rw, begin w, end w, begin r, end r");
  }
  SUBCASE("through an exception, a move and an assignment") {
    CHECK(THROWN_BY(b.read().empty() ? void() : throw_boom()) == "boom");
    auto first = b.read();
    auto second = std::move(first);
    second = b.read();
    second.close();
    CHECK(test.syncs() == "begin r, end r, begin r, begin r, end r, end r");
  }
  SUBCASE("from manual syncs that do not pair up") {
    b.sync_for_device();
    b.sync_for_cpu();
    b.sync_for_cpu();
    b = {};
    CHECK(test.syncs() == "begin w, end w, begin rw, end rw, begin rw, end rw");
  }
  SUBCASE("from commands") {
    test.q.fill(b, 3);
    CHECK(failure_of(test.q.call([](const int*) { throw_boom(); }, in(b))) == "boom");
    CHECK(THROWN_BY(test.q.finish()) == "boom");
    CHECK(test.syncs() == "begin w, end w, begin r, end r");
  }
  SUBCASE("but not from one that is cancelled") {
    const gate held{test.q};
    test.q.fill(b, 3);
    test.q.cancel();
    held.open();
    CHECK(THROWN_BY(test.q.finish()) == errc::cancelled);
  }
  SUBCASE("and a begin that fails has none") {
    test.fail_syncs(2);
    refused(THROWN_BY(b.read()), errc::device_failed, "exporter refused the sync: Input/output error");
    CHECK(failure_of(test.q.fill(b, 3)) == errc::device_failed);
    CHECK(b.data()[0] == 0);
  }
  CHECK(test.syncs().empty());
}
TEST_CASE_TEMPLATE_APPLY(balanced, importers);

TEST_CASE_TEMPLATE_DEFINE("only a dma-buf that can be written is imported", B, bad_imports) {
  const with_import<B> test;
  const holdings before = holdings::now();
  const auto import = [&](const hawser::unique_fd& file) {
    return THROWN_BY(hawser::import_dma_buf<int>(test.dev, file.get(), cached));
  };
  refused(import({}), errc::bad_handle, "not open");
  refused(import(hawser::unique_fd{::eventfd(0, EFD_CLOEXEC)}), errc::bad_handle, "not a dma-buf");
  refused(import(hawser::detail::make_sealed_file("test", "test", page)), errc::bad_handle, "not a dma-buf");
  refused(import(test.make_recording_dma_buf(O_RDONLY)), errc::bad_handle, "O_RDWR");
  CHECK(holdings::now() == before);
}
TEST_CASE_TEMPLATE_APPLY(bad_imports, importers);

TEST_CASE_TEMPLATE_DEFINE("a read-only dma-buf is imported as const", B, const_imports) {
  const with_import<B> test;
  const auto b = hawser::import_dma_buf<const int>(test.dev, test.make_recording_dma_buf(O_RDONLY).get(), cached);
  CHECK(b.read()[b.size() - 1] == 0);
}
TEST_CASE_TEMPLATE_APPLY(const_imports, importers);

TEST_CASE_TEMPLATE_DEFINE("an uncached import is bracketed too, as its exporter expects", B, uncached_imports) {
  const with_import<B> test;
  const auto b = hawser::import_dma_buf<int>(test.dev, test.make_recording_dma_buf().get(), uncached);
  b.copy_from_host(std::vector<int>(b.size(), 5));
  CHECK(b.read()[7] == 5);
  CHECK(test.syncs() == "begin w, end w, begin r, end r");
}
TEST_CASE_TEMPLATE_APPLY(uncached_imports, importers);

TEST_CASE_TEMPLATE_DEFINE("a dma-buf that is imported for each plane is one allocation", B, planes) {
  const with_import<B> test;
  const hawser::dma_buf plane = export_dma_buf(test.b);
  const holdings before = holdings::now();
  const auto again = hawser::import_dma_buf<int>(test.dev, plane.fd.get(), cached);
  CHECK(again == test.b);
  CHECK(holdings::now() == before);

  const auto elsewhere = hawser::import_dma_buf<int>(hawser::device<B>{}, plane.fd.get(), cached);
  const auto luma = test.b.write(0, 512);
  CHECK(elsewhere.read(512, 512)[0] == 0);
  CHECK(test.syncs() == "begin rw");
}
TEST_CASE_TEMPLATE_APPLY(planes, importers);

TEST_CASE_FIXTURE(in_guest, "each fixed block is a dma-buf of its own, which an export keeps") {
  const hawser::pool frames{
      hawser::device<hawser::dma_heap_backend>{}, cached, {.block_bytes = 270'000, .block_count = 4}};
  const std::string reserved = dma_bufs();
  std::vector<hawser::dma_buf> exported;
  std::set<std::uint64_t> addresses;
  while (exported.size() < 4) {
    addresses.insert(
        as_a_driver_sees(exported.emplace_back(export_dma_buf(hawser::allocate<char>(frames, 270'000)))).address);
  }
  CHECK(addresses.size() == 4);
  CHECK(dma_bufs() == reserved);
  CHECK(!hawser::try_allocate<char>(frames, 1));
}

TEST_CASE_FIXTURE(in_guest, "a pool's reserve serves it after others have taken the rest of CMA") {
  const hawser::device<hawser::dma_heap_backend> cma;
  const hawser::pool frames{cma, cached, {.reserve_bytes = 4 * mebibyte, .limit_bytes = 4 * mebibyte}};
  std::vector<hawser::buffer<char, hawser::dma_heap_backend, hawser::cached_t>> held;
  CHECK(thrown_by([&] {
          for (;;) held.push_back(hawser::allocate<char>(cma, mebibyte, cached));
        }) == errc::out_of_memory);
  for (int frame = 0; frame < 4; ++frame) held.push_back(hawser::allocate<char>(frames, mebibyte));
  CHECK(frames.stats().live_blocks == 4);
}

TEST_CASE_FIXTURE(in_guest, "a shareable host buffer is exported through udmabuf, and synced from then on") {
  const hawser::device<hawser::logged<hawser::host_backend>> dev;
  int syncs = 0;
  set_log(dev, [&](const hawser::memory_event& event) {
    syncs += event.operation == hawser::memory_operation::sync_for_device ? 1 : 0;
  });
  auto b = hawser::allocate<std::uint8_t>(dev, 3 * page, cached, hawser::shareable);
  b.copy_from_host(pattern(3 * page));
  CHECK(syncs == 0);

  const hawser::dma_buf exported = export_dma_buf(b.slice(5000, 100));
  const std::string with_one = dma_bufs();
  const hawser::dma_buf second = export_dma_buf(b);
  CHECK(dma_bufs() == with_one);
  CHECK(as_a_driver_sees(exported).pieces >= 1);
  hawser::queue{dev}.fill(b.slice(5000, 2), 0).wait();
  b.write()[5002] = 0;
  CHECK(syncs == 2);

  const bytes expected = contents(b.slice(5000, 100));
  b = {};
  const auto again =
      hawser::import_dma_buf<std::uint8_t>(hawser::device<hawser::dma_heap_backend>{}, exported.fd.get(), cached);
  CHECK(contents(again.slice(exported.offset, exported.size)) == expected);
}

TEST_CASE_FIXTURE(in_guest, "a host buffer that was attached can be exported too") {
  const hawser::device<hawser::host_backend> dev;
  const hawser::device<hawser::host_backend> other;
  const auto made = hawser::allocate<int>(other, 1, cached, hawser::shareable);
  made.write()[0] = 7;
  const auto attached = hawser::attach_buffer<int>(dev, share(made), cached);
  CHECK(hawser::import_dma_buf<int>(dev, export_dma_buf(attached).fd.get(), cached).read()[0] == 7);
}

TEST_CASE_FIXTURE(in_guest, "a host buffer that cannot be exported says why") {
  const hawser::device<hawser::host_backend> dev;
  refused(THROWN_BY(export_dma_buf(hawser::allocate<int>(dev, 1, cached))), errc::invalid_argument, "shareable");
  const auto b = hawser::allocate<int>(dev, 1, cached, hawser::shareable);
  refused(as_user([&] { static_cast<void>(export_dma_buf(b)); }), errc::permission_denied, "/dev/udmabuf");
  const renamed node{"/dev/udmabuf", "/dev/hidden"};
  refused(THROWN_BY(export_dma_buf(b)), errc::not_supported, "CONFIG_UDMABUF");
}

TEST_SUITE_END();
