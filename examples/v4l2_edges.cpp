// v4l2_edges [CAMERA [FRAMES [OUT.y4m]]]: the edge filter on a camera's frames, by default 30 from /dev/video0.
//
//   aarch64-linux-gnu-g++ -std=c++20 -O2 -Iinclude examples/v4l2_edges.cpp -o v4l2_edges
//
// The camera writes straight into CMA buffers, which it gets as dma-bufs. A host queue filters each where it lies,
// between the syncs that it needs, and then gives it back to the camera. Meanwhile the camera fills the others.

#include <algorithm>
#include <charconv>
#include <csignal>
#include <optional>

#include <hawser/backend/dma_heap.hpp>

#include "board/frame_source.hpp"
#include "board/v4l2_camera.hpp"
#include "video/file.hpp"
#include "video/progress.hpp"
#include "video/sobel.hpp"

namespace {

/// For frames with chroma between the luma, or with padded rows.
struct gather_luma {
  HAWSER_FN void operator()(std::size_t x, std::size_t y, const pixel* frame, pixel* luma, frame_layout from) const {
    luma[(y * from.width) + x] = frame[(y * from.row_step) + (x * from.pixel_step)];
  }
};

void filter_camera(const std::string& path, std::size_t frames, const char* output_path) {
  v4l2_camera camera{path, {V4L2_PIX_FMT_GREY, V4L2_PIX_FMT_NV12, V4L2_PIX_FMT_YUV420, V4L2_PIX_FMT_YUYV}};
  const frame_layout layout = camera.layout();
  const std::size_t width = layout.width;
  const std::size_t height = layout.height;
  frame_source source{camera, hawser::device<hawser::dma_heap_backend>{}};

  const hawser::device<hawser::host_backend> cpu;
  const auto luma = hawser::allocate<pixel>(cpu, width * height, hawser::cached);
  const auto edges = hawser::allocate<pixel>(cpu, width * height, hawser::cached);
  progress meter;

  std::optional<file> output;
  if (output_path != nullptr) {
    output = file::open_output(output_path, file::open_input(path));
    output->write("YUV4MPEG2 W" + std::to_string(width) + " H" + std::to_string(height) + " F30:1 Cmono\n");
  }

  hawser::queue q{cpu};
  hawser::point filtered;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    filtered.wait();  // so that a failure ends the loop
    const auto captured = source.next();
    if (layout.row_step == width) {
      launch_filter(q, {.width = width, .height = height}, captured, edges);
    } else {
      q.launch(hawser::range{width, height}, gather_luma{}, in(captured), out(luma), layout);
      launch_filter(q, {.width = width, .height = height}, luma, edges);
    }
    filtered = q.last_point();
    q.call([&] {
      if (output) {
        const auto result = edges.read();
        output->write("FRAME\n");
        output->write(std::as_bytes(std::span{result}));
      }
      meter.count_frame();
    });
  }
  q.finish();
  if (output) output->close();
  meter.show("\n");
  std::fprintf(stderr, "%td pixels of the last %zux%zu frame lie on edges.\n",
               std::ranges::count_if(edges.read(), [](pixel strength) { return strength >= 64; }), width, height);
}

}  // namespace

int main(int argc, char** argv) try {
  std::size_t frames = 0;
  const std::string_view count = argc > 2 ? argv[2] : "30";
  if (argc > 4 || std::from_chars(count.begin(), count.end(), frames).ptr != count.end() || frames == 0) {
    std::fputs("usage: v4l2_edges [CAMERA [FRAMES [OUT.y4m]]]    (- is standard output)\n", stderr);
    return 2;
  }
  std::signal(SIGPIPE, SIG_IGN);
  filter_camera(argc > 1 ? argv[1] : "/dev/video0", frames, argc > 3 ? argv[3] : nullptr);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "v4l2_edges: %s\n", failure.what());
  return 1;
}
