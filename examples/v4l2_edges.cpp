// v4l2_edges [CAMERA [FRAMES [OUT.y4m]]]: the edge filter on a camera's frames, by default 30 from /dev/video0.
//
//   aarch64-linux-gnu-g++ -std=c++20 -O2 -Iinclude examples/v4l2_edges.cpp -o v4l2_edges
//
// The camera writes straight into CMA buffers, which it gets as dma-bufs. A host queue filters each where it lies,
// between the syncs that it needs, and then gives it back to the camera. Meanwhile the camera fills the others.

#include <linux/videodev2.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <optional>

#include <hawser/backend/dma_heap.hpp>

#define EDGES_WITHOUT_MAIN
#include "edges.cpp"  // NOLINT(bugprone-suspicious-include): the filter, and files

namespace {

using cma_buffer = hawser::buffer<pixel, hawser::dma_heap_backend, hawser::cached_t>;

/// Where the luma is in a camera's frame.
struct frame_layout {
  frame_size size;
  std::size_t pixel_step = 1;
  std::size_t row_step = 0;
  std::size_t bytes = 0;
};

/// A V4L2 capture device, with the single-planar or the multi-planar interface, that fills dma-bufs.
class camera {
 public:
  explicit camera(std::string path) : path_{std::move(path)}, fd_{::open(path_.c_str(), O_RDWR | O_CLOEXEC)} {
    if (!fd_) refuse("cannot open it");
    v4l2_capability offer{};
    request(VIDIOC_QUERYCAP, offer, "it is no V4L2 device");
    if ((offer.device_caps & V4L2_CAP_VIDEO_CAPTURE_MPLANE) != 0) type_ = V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
  }

  /// Keeps the camera's size, and its format too if the filter can read that.
  frame_layout choose_format() {
    v4l2_format format{};
    format.type = type_;
    request(VIDIOC_G_FMT, format, "it cannot capture");
    for (const std::uint32_t next : usable) {
      if (layout_of(format)) break;
      format.fmt.pix.pixelformat = next;  // at the same place in both interfaces
      request(VIDIOC_S_FMT, format, "cannot set a format");
    }
    if (const std::optional<frame_layout> found = layout_of(format)) return *found;
    throw std::runtime_error{path_ + ": it offers none of GREY, NV12, YU12 and YUYV"};
  }

  /// Returns how many it wants, which may be more.
  std::uint32_t ask_for_buffers(std::uint32_t count) {
    v4l2_requestbuffers wish{};
    wish.count = count;
    wish.type = type_;
    wish.memory = V4L2_MEMORY_DMABUF;
    request(VIDIOC_REQBUFS, wish, "cannot capture into dma-bufs");
    return wish.count;
  }

  void give(std::uint32_t index, const hawser::dma_buf& target) const {
    v4l2_plane plane{};
    v4l2_buffer slot = describe(plane);
    slot.index = index;
    (planar() ? plane.m.fd : slot.m.fd) = target.fd.get();
    request(VIDIOC_QBUF, slot, "cannot queue a buffer");
  }

  void start() { request(VIDIOC_STREAMON, type_, "cannot start"); }

  /// The index of the next full buffer.
  [[nodiscard]] std::uint32_t take() const {
    constexpr int patience_ms = 10'000;
    pollfd full{.fd = fd_.get(), .events = POLLIN, .revents = 0};
    if (::poll(&full, 1, patience_ms) == 0) throw std::runtime_error{path_ + ": no frame came in 10 seconds"};
    v4l2_plane plane{};
    v4l2_buffer slot = describe(plane);
    request(VIDIOC_DQBUF, slot, "cannot take a frame");
    return slot.index;
  }

 private:
  static constexpr std::array<std::uint32_t, 4> usable{V4L2_PIX_FMT_GREY, V4L2_PIX_FMT_NV12, V4L2_PIX_FMT_YUV420,
                                                       V4L2_PIX_FMT_YUYV};

  [[nodiscard]] bool planar() const { return type_ == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE; }

  [[nodiscard]] std::optional<frame_layout> layout_of(const v4l2_format& format) const {
    const auto read = [](const auto& picture, const auto& plane) -> std::optional<frame_layout> {
      if (std::ranges::count(usable, std::uint32_t{picture.pixelformat}) == 0) return std::nullopt;
      return frame_layout{.size = {.width = picture.width, .height = picture.height},
                          .pixel_step = picture.pixelformat == V4L2_PIX_FMT_YUYV ? 2U : 1U,
                          .row_step = plane.bytesperline,
                          .bytes = plane.sizeimage};
    };
    return planar() ? read(format.fmt.pix_mp, format.fmt.pix_mp.plane_fmt[0]) : read(format.fmt.pix, format.fmt.pix);
  }

  [[nodiscard]] v4l2_buffer describe(v4l2_plane& plane) const {
    v4l2_buffer slot{};
    slot.type = type_;
    slot.memory = V4L2_MEMORY_DMABUF;
    if (planar()) {
      slot.m.planes = &plane;
      slot.length = 1;
    }
    return slot;
  }

  void request(unsigned long code, auto& argument, const char* failure) const {
    while (::ioctl(fd_.get(), code, &argument) != 0) {
      if (errno != EINTR) refuse(failure);
    }
  }

  [[noreturn]] void refuse(const char* reason) const {
    throw std::system_error{errno, std::generic_category(), path_ + ": " + reason};
  }

  std::string path_;
  hawser::unique_fd fd_;
  std::uint32_t type_ = V4L2_BUF_TYPE_VIDEO_CAPTURE;
};

/// For frames with chroma between the luma, or with padded rows.
struct gather_luma {
  HAWSER_FN void operator()(std::size_t x, std::size_t y, const pixel* frame, pixel* luma, frame_layout from) const {
    luma[(y * from.size.width) + x] = frame[(y * from.row_step) + (x * from.pixel_step)];
  }
};

void filter_camera(const std::string& path, std::size_t frames, const char* output_path) {
  camera source{path};
  const frame_layout layout = source.choose_format();
  const std::size_t width = layout.size.width;
  const std::size_t height = layout.size.height;

  const hawser::device<hawser::dma_heap_backend> cma;
  std::vector<cma_buffer> captured(source.ask_for_buffers(4));
  std::vector<hawser::dma_buf> exported;
  for (std::uint32_t i = 0; i < captured.size(); ++i) {
    captured[i] = hawser::allocate<pixel>(cma, layout.bytes, hawser::cached);
    source.give(i, exported.emplace_back(hawser::export_dma_buf(captured[i])));
  }

  const hawser::device<backend> cpu;
  const auto luma = hawser::allocate<pixel>(cpu, width * height, hawser::cached);
  const auto edges = hawser::allocate<pixel>(cpu, width * height, hawser::cached);
  progress meter;
  hawser::queue q{cpu};

  source.start();
  std::optional<file> output;
  if (output_path != nullptr) {
    output = file::open_output(output_path, file::open_input(path));
    output->write("YUV4MPEG2 W" + std::to_string(width) + " H" + std::to_string(height) + " F30:1 Cmono\n");
  }

  hawser::point given_back;
  for (std::size_t frame = 0; frame < frames; ++frame) {
    given_back.wait();  // so that the camera has buffers, and a failure ends the loop
    const std::uint32_t i = source.take();
    if (layout.row_step == width) {
      launch_filter(q, layout.size, captured[i], edges);
    } else {
      q.launch(hawser::range{width, height}, gather_luma{}, in(captured[i]), out(luma), layout);
      launch_filter(q, layout.size, luma, edges);
    }
    given_back = q.call([&, i] { source.give(i, exported[i]); });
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
