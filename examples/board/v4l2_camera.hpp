#pragma once

// A V4L2 camera that fills dma-bufs. It knows nothing of who allocates them.

#include <fcntl.h>
#include <linux/videodev2.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <cerrno>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <stdexcept>
#include <string>
#include <system_error>
#include <utility>

#include <hawser/memory.hpp>

/// Where the luma is in a camera's picture.
struct frame_layout {
  /// From the first row's start to the last row's end.
  [[nodiscard]] std::size_t luma_bytes() const { return ((height - 1) * row_step) + (width * pixel_step); }

  std::size_t width = 0;
  std::size_t height = 0;
  std::size_t pixel_step = 1;
  std::size_t row_step = 0;
  std::size_t buffer_bytes = 0;
};

/// A buffer that the camera has given back.
struct captured_frame {
  std::uint32_t index = 0;
  std::optional<std::size_t>
      offset;  ///< Of the picture in the buffer; nothing if the picture is damaged or incomplete.
};

/// It takes the single-planar and the multi-planar interface. One thread may `give` while another does `take`.
class v4l2_camera {
 public:
  /// Keeps the camera's size, and its format too if that is among `formats`: any of GREY, NV12, YU12 and YUYV.
  v4l2_camera(std::string path, std::initializer_list<std::uint32_t> formats)
      : path_{std::move(path)}, fd_{::open(path_.c_str(), O_RDWR | O_CLOEXEC)} {
    if (!fd_) refuse("cannot open it");
    v4l2_capability offer{};
    request(VIDIOC_QUERYCAP, offer, "it is no V4L2 device");
    if ((offer.device_caps & V4L2_CAP_VIDEO_CAPTURE_MPLANE) != 0) type_ = V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
    choose_format(formats);
  }

  [[nodiscard]] const frame_layout& layout() const { return layout_; }

  /// Returns how many it wants, which may be more.
  std::uint32_t ask_for_buffers(std::uint32_t count) {
    v4l2_requestbuffers wish{};
    wish.count = count;
    wish.type = type_;
    wish.memory = V4L2_MEMORY_DMABUF;
    request(VIDIOC_REQBUFS, wish, "cannot capture into dma-bufs");
    return wish.count;
  }

  void give(std::uint32_t index, int dma_buf) const {
    v4l2_plane plane{};
    v4l2_buffer slot = describe(plane);
    slot.index = index;
    (is_planar() ? plane.m.fd : slot.m.fd) = dma_buf;
    request(VIDIOC_QBUF, slot, "cannot queue a buffer");
  }

  void start() { request(VIDIOC_STREAMON, type_, "cannot start"); }

  /// Afterwards the camera has no buffers.
  void stop() noexcept { ::ioctl(fd_.get(), VIDIOC_STREAMOFF, &type_); }

  [[nodiscard]] captured_frame take() const {
    constexpr int patience_ms = 10'000;
    pollfd full{.fd = fd_.get(), .events = POLLIN, .revents = 0};
    if (::poll(&full, 1, patience_ms) == 0) throw std::runtime_error{path_ + ": no frame came in 10 seconds"};
    v4l2_plane plane{};
    v4l2_buffer slot = describe(plane);
    request(VIDIOC_DQBUF, slot, "cannot take a frame");
    return frame_in(slot, layout_);
  }

  /// A driver may put metadata ahead of the picture, and counts that as used too.
  [[nodiscard]] static captured_frame frame_in(const v4l2_buffer& slot, const frame_layout& layout) {
    const bool has_planes = slot.type == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
    const std::size_t offset = has_planes ? slot.m.planes[0].data_offset : 0;
    const std::size_t used = has_planes ? slot.m.planes[0].bytesused : slot.bytesused;
    const bool is_whole = (slot.flags & V4L2_BUF_FLAG_ERROR) == 0 && used >= offset + layout.luma_bytes();
    return {.index = slot.index, .offset = is_whole ? std::optional{offset} : std::nullopt};
  }

 private:
  [[nodiscard]] bool is_planar() const { return type_ == V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE; }

  void choose_format(std::initializer_list<std::uint32_t> usable) {
    v4l2_format format{};
    format.type = type_;
    request(VIDIOC_G_FMT, format, "it cannot capture");
    v4l2_pix_format& picture = format.fmt.pix;  // its size and format are at the same place in both interfaces
    for (const auto* next = usable.begin(); std::ranges::count(usable, picture.pixelformat) == 0; ++next) {
      if (next == usable.end()) throw std::runtime_error{path_ + ": it offers no format that this program reads"};
      picture.pixelformat = *next;
      request(VIDIOC_S_FMT, format, "cannot set a format");
    }
    const v4l2_plane_pix_format& plane = format.fmt.pix_mp.plane_fmt[0];
    layout_ = {.width = picture.width,
               .height = picture.height,
               .pixel_step = picture.pixelformat == V4L2_PIX_FMT_YUYV ? 2U : 1U,
               .row_step = is_planar() ? plane.bytesperline : picture.bytesperline,
               .buffer_bytes = is_planar() ? plane.sizeimage : picture.sizeimage};
  }

  [[nodiscard]] v4l2_buffer describe(v4l2_plane& plane) const {
    v4l2_buffer slot{};
    slot.type = type_;
    slot.memory = V4L2_MEMORY_DMABUF;
    if (is_planar()) {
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
  frame_layout layout_;
};
