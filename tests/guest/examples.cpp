#include <linux/videodev2.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <iterator>
#include <sstream>
#include <string>
#include <vector>

#include <hawser/os/file.hpp>

#include "../../examples/board/frame_source.hpp"
#include "../../examples/board/v4l2_camera.hpp"
#include "guest/fixture.hpp"

namespace {

struct ending {
  [[nodiscard]] bool said(const std::string& text) const { return output.find(text) != std::string::npos; }

  int status = 0;
  std::string output;
};

ending run_example(std::vector<const char*> arguments, std::vector<const char*> variables = {}) {
  arguments.push_back(nullptr);
  variables.push_back(nullptr);
  const pid_t child = fork_to([&] {
    const hawser::unique_fd output{::open("/tmp/output", O_WRONLY | O_CREAT | O_TRUNC, 0600)};
    ::dup2(output.get(), STDOUT_FILENO);
    ::dup2(output.get(), STDERR_FILENO);
    expect(::execve(arguments[0], const_cast<char**>(arguments.data()), const_cast<char**>(variables.data())) == 0);
  });
  int status = 0;
  ::waitpid(child, &status, 0);
  return {.status = WIFEXITED(status) ? WEXITSTATUS(status) : -1, .output = read_text("/tmp/output")};
}

/// Leaves the camera in a format, at 320 by 180, with rows `padded` or not.
void set_format(const char* path, std::uint32_t code, bool padded) {
  const hawser::unique_fd camera{::open(path, O_RDWR | O_CLOEXEC)};
  v4l2_format format{};
  format.type = std::string{path} == "/dev/video1" ? V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE : V4L2_BUF_TYPE_VIDEO_CAPTURE;
  format.fmt.pix.width = 320;
  format.fmt.pix.height = 180;
  format.fmt.pix.pixelformat = code;
  if (padded) format.fmt.pix.bytesperline = 384;
  REQUIRE(::ioctl(camera.get(), VIDIOC_S_FMT, &format) == 0);
  REQUIRE(format.fmt.pix.pixelformat == code);
}

/// What a pipeline that has counted.cpp asks for in each further frame: buffers, mappings, syncs, synced bytes and
/// blocks of the heap.
std::array<std::size_t, 5> counts_of_a_frame(const char* program) {
  std::array<std::size_t, 5> counts{};
  for (const char* const frames : {"4", "8"}) {
    const ending end = run_example({program, frames});
    REQUIRE_MESSAGE(end.said("counted:"), end.output);
    std::istringstream line{end.output.substr(end.output.find("counted:") + 8)};
    for (std::size_t& each : counts) each = *std::istream_iterator<std::size_t>{line} - each;
  }
  for (std::size_t& each : counts) each /= 4;
  std::printf("%s, for each frame: %zu buffers, %zu mappings, %zu syncs of %zu bytes, %zu blocks of the heap\n",
              program, counts[0], counts[1], counts[2], counts[3], counts[4]);
  return counts;
}

/// Has vivid mark its next frame as damaged.
void damage_next_frame() {
  const hawser::unique_fd camera{::open("/dev/video0", O_RDWR | O_CLOEXEC)};
  v4l2_queryctrl control{};
  do {
    control.id |= V4L2_CTRL_FLAG_NEXT_CTRL;
    REQUIRE(::ioctl(camera.get(), VIDIOC_QUERYCTRL, &control) == 0);
  } while (std::string{reinterpret_cast<const char*>(control.name)} != "Inject V4L2_BUF_FLAG_ERROR");
  v4l2_control press{.id = control.id, .value = 1};
  REQUIRE(::ioctl(camera.get(), VIDIOC_S_CTRL, &press) == 0);
}

}  // namespace

TEST_SUITE_BEGIN("examples");

TEST_CASE_FIXTURE(in_guest, "dpu_input's kind follows BUFFER_OBJECT_CACHE") {
  set_parameter("dpu", "earlier");
  CHECK(run_example({"./dpu_input"}).said("of cached memory"));
  CHECK(take_syncs().size() == 4);

  const ending direct = run_example({"./dpu_input"}, {"BUFFER_OBJECT_CACHE=0"});
  CHECK(direct.status == 0);
  CHECK(direct.said("of uncached memory"));
  CHECK(take_syncs().empty());

  const ending logged = run_example({"./dpu_input"}, {"BUFFER_OBJECT_CACHE=1", "DEBUG_BUFFER_OBJECT=1"});
  CHECK(logged.status == 0);
  const hawser::detail::hexadecimal address{take_syncs().at(0).address};
  CHECK(logged.said(
      hawser::detail::concat("hawser: sync_for_device address=", address, " offset=150528 size=150528 mode=write\n")));
  CHECK(logged.said(hawser::detail::concat("image 0 is at physical address ", address)));
  CHECK(run_example({"./dpu_input"}, {"BUFFER_OBJECT_CACHE=yes"}).status == 1);
}

TEST_CASE_FIXTURE(in_guest, "v4l2_edges finds the edges of vivid's eight colour bars") {
  SUBCASE("grey") { set_format("/dev/video0", V4L2_PIX_FMT_GREY, false); }
  SUBCASE("with padded rows") { set_format("/dev/video0", V4L2_PIX_FMT_GREY, true); }
  SUBCASE("YUYV") { set_format("/dev/video0", V4L2_PIX_FMT_YUYV, false); }
  SUBCASE("from a format that it must change") { set_format("/dev/video0", V4L2_PIX_FMT_RGB24, false); }
  const char* camera = "/dev/video0";
  SUBCASE("multi-planar NV12") { set_format(camera = "/dev/video1", V4L2_PIX_FMT_NV12, false); }

  constexpr std::size_t frames = 6;  // more than it has buffers
  const ending end = run_example({"./v4l2_edges", camera, "6", "/tmp/edges.y4m"});
  REQUIRE_MESSAGE(end.status == 0, end.output);
  const std::vector<std::byte> video = hawser::detail::read_file("test", "/tmp/edges.y4m", errc::bad_handle);
  const std::size_t frame = 6 + (320 * 180);
  REQUIRE(video.size() == std::string{"YUV4MPEG2 W320 H180 F30:1 Cmono\n"}.size() + (frames * frame));

  // The last row is below the camera's text.
  std::vector<std::size_t> columns;
  for (std::size_t x = 0; x < 320; ++x) {
    if (video[video.size() - 320 + x] != std::byte{0}) columns.push_back(x);
  }
  CHECK(columns == std::vector<std::size_t>{39, 40, 79, 80, 119, 120, 159, 160, 199, 200, 239, 240, 279, 280});
}

TEST_CASE_FIXTURE(in_guest, "v4l2_edges says what is wrong with its arguments") {
  CHECK(run_example({"./v4l2_edges", "/dev/video9"}).said("/dev/video9: cannot open it: No such file"));
  CHECK(run_example({"./v4l2_edges", "/dev/null"}).said("/dev/null: it is no V4L2 device"));
  CHECK(run_example({"./v4l2_edges", "/dev/video0", "-3"}).status == 2);
  CHECK(run_example({"./v4l2_edges", "/dev/video0", "3", "/dev/full"}).said("No space left"));
}

TEST_CASE_FIXTURE(in_guest, "camera_pipeline gets the crop of strided frames, and recovers from a lost interrupt") {
  set_format("/dev/video0", V4L2_PIX_FMT_NV12, true);
  const hawser::unique_fd camera{::open("/dev/video0", O_RDWR | O_CLOEXEC)};
  const auto show_text = [&camera](bool shown) {
    v4l2_control text_mode{.id = 0x00F0'F001, .value = shown ? 0 : 2};  // vivid's own
    REQUIRE(::ioctl(camera.get(), VIDIOC_S_CTRL, &text_mode) == 0);
  };
  show_text(false);
  const ending end = run_example({"./camera_pipeline", "9", "2"});
  std::string expected;
  for (int frame = 0; frame < 9; ++frame) {
    // 56 rows, each with 20 of the cyan bar's 130, 40 of the green's 111 and 4 of the magenta's 83.
    expected += hawser::detail::concat("frame ", frame,
                                       frame == 2 || frame == 3 ? ": dropped\n" : ": from 130 to 83, in sum 412832\n");
  }
  CHECK(end.output.starts_with(expected + "The camera has 4 of its 4 buffers.\n"));
  CHECK_MESSAGE(end.status == 0, end.output);
  CHECK_MESSAGE(run_example({"./pipeline_by_hand", "1"}).said(expected.substr(0, expected.find('\n'))), end.output);
  show_text(true);
}

TEST_CASE_FIXTURE(in_guest, "a frame of camera_pipeline asks for no more than one of the same pipeline by hand") {
  set_format("/dev/video0", V4L2_PIX_FMT_NV12, true);
  const std::array by_hand = counts_of_a_frame("./pipeline_by_hand");
  CHECK(by_hand[2] == 4);
  CHECK(counts_of_a_frame("./camera_pipeline") == by_hand);
}

TEST_CASE_FIXTURE(in_guest, "the examples' camera passes no damaged frame on, and finds the picture behind metadata") {
  v4l2_camera camera{"/dev/video0", {V4L2_PIX_FMT_GREY}};
  const frame_layout layout = camera.layout();
  struct counting_camera {
    [[nodiscard]] captured_frame take() { return taken.emplace_back(inner->take()); }
    [[nodiscard]] const frame_layout& layout() const { return inner->layout(); }
    [[nodiscard]] std::uint32_t ask_for_buffers(std::uint32_t count) const { return inner->ask_for_buffers(count); }
    void give(std::uint32_t index, int dma_buf) const { inner->give(index, dma_buf); }
    void start() const { inner->start(); }
    void stop() const { inner->stop(); }

    v4l2_camera* inner;
    std::vector<captured_frame> taken;
  } counting{.inner = &camera, .taken = {}};
  frame_source source{counting, hawser::device<hawser::dma_heap_backend>{}};
  damage_next_frame();
  for (int frame = 0; frame < 6; ++frame) CHECK(source.next().size() == layout.luma_bytes());
  CHECK(counting.taken.size() == 7);
  CHECK(source.with_camera() == source.size());

  v4l2_plane plane{};
  plane.data_offset = 128;
  plane.bytesused = static_cast<std::uint32_t>(128 + layout.luma_bytes());
  v4l2_buffer slot{};
  slot.type = V4L2_BUF_TYPE_VIDEO_CAPTURE_MPLANE;
  slot.m.planes = &plane;
  CHECK(v4l2_camera::frame_in(slot, layout).offset == 128);
  --plane.bytesused;
  CHECK(!v4l2_camera::frame_in(slot, layout).offset);
}

TEST_SUITE_END();
