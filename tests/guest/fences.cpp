// The kernel's own sync_files, and the fences inside dma-bufs.

#include <linux/dma-buf.h>

#include <cstdint>

#include "guest/fixture.hpp"
#include "support/threads.hpp"

namespace {

/// One fence, on a timeline of Linux's sw_sync.
struct with_fence : in_guest {
  with_fence() {
    struct {
      std::uint32_t value;
      char name[32];
      int fence;
    } request{.value = 1, .name = "test", .fence = -1};
    REQUIRE(::ioctl(timeline.get(), _IOWR('W', 0, request), &request) == 0);
    fence = hawser::unique_fd{request.fence};
  }

  void signal_fence() const {
    std::uint32_t steps = 1;
    REQUIRE(::ioctl(timeline.get(), _IOW('W', 1, steps), &steps) == 0);
  }

  hawser::unique_fd timeline{::open("/sys/kernel/debug/sync/sw_sync", O_RDWR | O_CLOEXEC)};
  hawser::unique_fd fence;
};

}  // namespace

TEST_SUITE_BEGIN("fences");

TEST_CASE_FIXTURE(with_fence, "a sync_file's point follows its fence") {
  const hawser::point done = hawser::point_from_fd(fence.get());
  CHECK(pending(done));
  SUBCASE("that signals") {
    signal_fence();
    CHECK(reached(done));
  }
  SUBCASE("that fails") {
    timeline = {};
    refused(failure_of(done), errc::device_failed, "is a fence that has failed: No such file");
    CHECK(failed(hawser::point_from_fd(fence.get())));
  }
}

TEST_CASE_FIXTURE(with_fence, "a guard waits for a dma-buf's implicit fence before it syncs") {
  const hawser::unique_fd file = make_recording_dma_buf();
  const auto b = hawser::import_dma_buf<int>(hawser::device<hawser::dma_heap_backend>{}, file.get(), cached);
  bool device_writes = true;
  SUBCASE("to read after a write") {}
  SUBCASE("to write after a read") { device_writes = false; }
  dma_buf_import_sync_file request{.flags = device_writes ? 2U : 1U, .fd = fence.get()};
  REQUIRE(::ioctl(file.get(), DMA_BUF_IOCTL_IMPORT_SYNC_FILE, &request) == 0);
  if (!device_writes) CHECK(b.read()[0] == 0);
  static_cast<void>(take_syncs());

  sleeping_thread cpu{[&] { device_writes ? b.read().close() : b.write().close(); }};
  CHECK(take_syncs().empty());
  signal_fence();
  cpu.join();
  CHECK(take_syncs().size() == 2);
}

TEST_SUITE_END();
