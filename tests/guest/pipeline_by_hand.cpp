// pipeline_by_hand FRAMES: examples/camera_pipeline.cpp with the drivers' own calls, and the fewest syncs that are
// right.

#include <fcntl.h>
#include <linux/dma-buf.h>
#include <linux/dma-heap.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <array>
#include <cinttypes>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <exception>
#include <fstream>
#include <numeric>
#include <stdexcept>
#include <string>
#include <vector>

#include "../../examples/board/edu_device.hpp"
#include "../../examples/board/v4l2_camera.hpp"

namespace {

constexpr std::size_t crop_width = 64;
constexpr std::size_t crop_height = 56;
constexpr std::size_t crop_bytes = crop_width * crop_height;
constexpr std::size_t result_offset = 4096;

void insist(bool holds) {
  if (!holds) throw std::runtime_error{"a system call failed"};
}

std::uint8_t* map_all(int fd, std::size_t size) {
  void* const start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  insist(start != MAP_FAILED);
  return static_cast<std::uint8_t*>(start);
}

void sync_frame(int dma_buf, std::uint64_t edge) {
  dma_buf_sync request{.flags = edge | DMA_BUF_SYNC_READ};
  insist(::ioctl(dma_buf, DMA_BUF_IOCTL_SYNC, &request) == 0);
}

void sync_tensor(int attribute, std::uint64_t offset, std::uint64_t direction) {
  std::array<char, 24> text{};
  const int length =
      std::snprintf(text.data(), text.size(), "%" PRIu64, (offset << 32U) | crop_bytes | (direction << 2U) | 1U);
  insist(::pwrite(attribute, text.data(), static_cast<std::size_t>(length), 0) == length);
}

void await_interrupt(int node) {
  pollfd request{.fd = node, .events = POLLIN, .revents = 0};
  insist(::poll(&request, 1, 10'000) == 1);
}

void run_by_hand(std::size_t frames) {
  v4l2_camera camera{"/dev/video0", {V4L2_PIX_FMT_NV12}};
  const frame_layout layout = camera.layout();
  const int heap = ::open("/dev/dma_heap/reserved", O_RDONLY | O_CLOEXEC);
  std::vector<int> dma_bufs(camera.ask_for_buffers(4));
  std::vector<const std::uint8_t*> pictures;
  for (std::uint32_t index = 0; index < dma_bufs.size(); ++index) {
    dma_heap_allocation_data request{.len = layout.buffer_bytes, .fd = 0, .fd_flags = O_RDWR, .heap_flags = 0};
    insist(::ioctl(heap, DMA_HEAP_IOCTL_ALLOC, &request) == 0);
    camera.give(index, dma_bufs[index] = static_cast<int>(request.fd));
    pictures.push_back(map_all(dma_bufs[index], layout.buffer_bytes));
  }

  std::uint64_t address = 0;
  std::ifstream{"/sys/class/u-dma-buf/udmabuf0/phys_addr"} >> std::hex >> address;
  std::uint8_t* const input = map_all(::open("/dev/udmabuf0", O_RDWR | O_CLOEXEC), 2 * result_offset);
  const std::uint8_t* const result = input + result_offset;
  const int for_cpu = ::open("/sys/class/u-dma-buf/udmabuf0/sync_for_cpu", O_WRONLY | O_CLOEXEC);
  const int for_device = ::open("/sys/class/u-dma-buf/udmabuf0/sync_for_device", O_WRONLY | O_CLOEXEC);
  edu_device accelerator;

  camera.start();
  for (std::size_t number = 0; number < frames; ++number) {
    const std::uint32_t index = camera.take().index;
    sync_frame(dma_bufs[index], DMA_BUF_SYNC_START);
    for (std::size_t y = 0; y < crop_height; ++y)
      std::memcpy(input + (y * crop_width), pictures[index] + ((120 + y) * layout.row_step) + 100, crop_width);
    sync_frame(dma_bufs[index], DMA_BUF_SYNC_END);
    camera.give(index, dma_bufs[index]);
    sync_tensor(for_device, 0, 1);
    await_interrupt(accelerator.load(address, crop_bytes));
    await_interrupt(accelerator.store(address + result_offset, crop_bytes, true));
    sync_tensor(for_cpu, result_offset, 2);
    std::printf("frame %zu: from %d to %d, in sum %zu\n", number, result[0], result[crop_bytes - 1],
                std::accumulate(result, result + crop_bytes, std::size_t{0}));
  }
}

}  // namespace

int main(int /*argc*/, char** argv) try { run_by_hand(std::stoul(argv[1])); } catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
