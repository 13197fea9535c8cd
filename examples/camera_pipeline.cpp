// camera_pipeline [FRAMES [LOST]]: a camera's frames, cropped by the CPU and passed through an accelerator. The
// interrupt of frame number LOST never comes, and a watchdog recovers.
//
//   aarch64-linux-gnu-g++ -std=c++20 -O2 -Iinclude examples/camera_pipeline.cpp -o camera_pipeline
//   g++ -std=c++20 -Iinclude -DPLAY_THE_BOARD examples/camera_pipeline.cpp -o camera_pipeline   # on any machine
//
// The camera fills dma-bufs from the CMA heap. The accelerator takes bus addresses, so its memory is u-dma-buf's. Each
// step says what it reads and writes, and the program has no sync of its own.

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <exception>
#include <numeric>
#include <string>
#include <utility>

#include <hawser/backend/dma_heap.hpp>
#include <hawser/backend/u_dma_buf.hpp>
#include <hawser/hawser.hpp>

#include "board/edu_device.hpp"
#include "board/frame_source.hpp"
#include "board/v4l2_camera.hpp"
#ifdef PLAY_THE_BOARD
#include "board/played.hpp"
#endif

namespace {

#ifdef PLAY_THE_BOARD
struct board {
  hawser::device<hawser::checked_backend> frame_memory{hawser::checked_options{.whole_syncs = true, .exit_status = 1}};
  hawser::device<hawser::checked_backend> tensor_memory{hawser::checked_options{.exit_status = 1}};
  played_camera camera;
  played_accelerator accelerator{tensor_memory};
};
#else
struct board {
  hawser::device<hawser::dma_heap_backend> frame_memory;
  hawser::device<hawser::u_dma_buf_backend> tensor_memory;
  v4l2_camera camera{"/dev/video0", {V4L2_PIX_FMT_NV12}};
  edu_device accelerator;
};
#endif

using tensor = hawser::buffer<std::uint8_t, decltype(board::tensor_memory)::backend_type, hawser::cached_t>;

constexpr hawser::range crop_size{64, 56};
constexpr std::chrono::seconds watchdog{2};

/// A frame on its way. It keeps the tensors, so that they outlast a device that has not finished.
struct job {
  std::size_t number = 0;
  tensor input;
  tensor result;
  hawser::point done;
};

void run(std::size_t frames, std::size_t lost) {
  board hardware;
  const frame_layout layout = hardware.camera.layout();
  frame_source source{hardware.camera, hardware.frame_memory};
  const hawser::pool tensors{
      hardware.tensor_memory, hawser::cached, {.block_bytes = crop_size.size(), .block_count = 4}};
  hawser::queue q{hawser::device<hawser::host_backend>{}};

  const auto start = [&](std::size_t number) {
    job made{.number = number,
             .input = hawser::allocate<std::uint8_t>(tensors, crop_size.size()),
             .result = hawser::allocate<std::uint8_t>(tensors, crop_size.size()),
             .done = {}};
    const auto luma = source.next().view(hawser::range{layout.width, layout.height}, layout.row_step);
    q.copy(luma.crop({100, 120}, crop_size), made.input);
    q.call_device(
        [&](hawser::device_range from) {
          return hawser::point_from_fd(hardware.accelerator.load(from.address.value(), from.size_bytes));
        },
        in(made.input));
    made.done = q.call_device(
        [&, is_announced = number != lost](hawser::device_range to) {
          return hawser::point_from_fd(hardware.accelerator.store(to.address.value(), to.size_bytes, is_announced));
        },
        out(made.result));
    return made;
  };

  const auto finish = [&](const job& last) {
    if (last.done.wait_for(watchdog) == hawser::wait_status::pending) {
      q.cancel();  // it ends the wait for the interrupt, and the frames that were queued go back to the camera
      q.reset();
      hardware.accelerator.stop();
    }
    try {
      const auto result = last.result.read();
      std::printf("frame %zu: from %d to %d, in sum %zu\n", last.number, result[0], result[result.size() - 1],
                  std::accumulate(result.begin(), result.end(), std::size_t{0}));
    } catch (const hawser::error& failure) {
      if (failure.code() != hawser::errc::cancelled) throw;
      std::printf("frame %zu: dropped\n", last.number);
    }
  };

  // Two frames are in flight.
  job earlier = start(0);
  for (std::size_t number = 1; number < frames; ++number) finish(std::exchange(earlier, start(number)));
  finish(earlier);
  std::printf("The camera has %zu of its %zu buffers.\n", source.with_camera(), source.size());
}

}  // namespace

int main(int argc, char** argv) try {
  run(argc > 1 ? std::stoul(argv[1]) : 12, argc > 2 ? std::stoul(argv[2]) : SIZE_MAX);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "camera_pipeline: %s\n", failure.what());
  return 1;
}
