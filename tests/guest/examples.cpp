#include <linux/videodev2.h>
#include <sys/wait.h>

#include <string>
#include <vector>

#include <hawser/os/file.hpp>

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

TEST_SUITE_END();
