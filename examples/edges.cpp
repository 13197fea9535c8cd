// edges [--trace FILE] IN.y4m OUT.y4m: a Sobel filter over the luma of a Y4M video. "-" is a pipe. With no video it
// filters a moving pattern. --trace writes a timeline for Perfetto, and says where the time went.
//
//   g++ -std=c++20 -O2 -Iinclude examples/edges.cpp -o edges
//   ffmpeg -i clip.mp4 -f yuv4mpegpipe - | ./edges - edges.y4m
//
// Several frames are in flight, each in a lane of buffers. The main thread reads. Four queues upload, filter, download
// and write. Each step says which buffers it reads and writes, and that is all that orders them.

#include <array>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

#include "video/program.hpp"
#include "video/progress.hpp"
#include "video/sobel.hpp"

namespace {

using backend = hawser::default_backend;

/// One frame's buffers.
struct lane {
  lane(const hawser::device<backend>& dev, std::size_t bytes)
      : staging{hawser::allocate<pixel>(dev, bytes, hawser::cached)},
        picture{hawser::allocate<pixel>(dev, bytes, hawser::device_local)},
        edges{hawser::allocate<pixel>(dev, bytes, hawser::device_local)} {}

  hawser::buffer<pixel, backend, hawser::cached_t> staging;  ///< The frame on its way in, and then on its way out.
  hawser::buffer<pixel, backend, hawser::device_local_t> picture;
  hawser::buffer<pixel, backend, hawser::device_local_t> edges;
  hawser::point written;  ///< Fails if the frame could not be written.
};

/// Filters frames from `read(luma, line)` until it returns false, and hands each to `write(line, edges)`. It has all
/// its memory before it first calls `read`.
template <class Read, class Write>
void filter_video(hawser::monitor<>& monitor, frame_size size, Read read, Write write) {
  const hawser::device<backend> dev;
  monitor.watch(dev);
  progress meter;
  hawser::proxy_queue uploads{hawser::queue{dev}, monitor.interceptor("uploads")};
  hawser::proxy_queue kernels{hawser::queue{dev}, monitor.interceptor("kernels")};
  hawser::proxy_queue downloads{hawser::queue{dev}, monitor.interceptor("downloads")};
  hawser::proxy_queue writes{hawser::queue{dev}, monitor.interceptor("writes")};
  std::array lanes{lane{dev, size.bytes()}, lane{dev, size.bytes()}, lane{dev, size.bytes()}};

  for (std::size_t frame = 0;; ++frame) {
    lane& next = lanes[frame % lanes.size()];
    next.written.wait();  // stop at a failure, which overwriting the lane would pass over
    std::string line;
    try {
      if (!read(next.staging.overwrite(), line)) break;
    } catch (...) {
      writes.finish();  // keep the frames before the bad one, which unwinding would cancel
      throw;
    }

    uploads.copy(next.staging, next.picture);
    launch_filter(kernels, size, next.picture, next.edges);
    downloads.copy(next.edges, next.staging);
    const auto write_frame = [&write, &meter, line, size](const pixel* edges) {
      write(line, std::span{edges, size.bytes()});
      meter.count_frame();
    };
    next.written = writes.call(write_frame, in(next.staging));
  }
  writes.finish();
  meter.show("\n");
}

/// Neither need exist yet.
bool is_same_file(const std::filesystem::path& first, const std::filesystem::path& second) {
  std::error_code missing;
  const std::filesystem::path resolved = weakly_canonical(absolute(first), missing);
  return equivalent(first, second, missing) ||
         (!resolved.empty() && resolved == weakly_canonical(absolute(second), missing));
}

}  // namespace

int main(int argc, char** argv) try {
  const bool traced = argc >= 3 && std::string_view{argv[1]} == "--trace";
  hawser::monitor monitor{{.enabled = traced}};
  std::optional<file> trace;
  const auto open_trace = [&] {
    for (int i = 3; i < argc; ++i) {
      const char* const stream = i == 3 ? "/dev/stdin" : "/dev/stdout";
      if (is_same_file(argv[2], std::string_view{argv[i]} == "-" ? stream : argv[i]))
        throw std::runtime_error{std::string{argv[2]} + ": is the same file as a video; name another"};
    }
    trace = file::open_trace(argv[2]);
  };
  const auto pipeline = [&](frame_size size, auto read, auto write) {
    const auto open_and_read = [&](const auto& luma, std::string& line) {
      if (traced && !trace) open_trace();
      return read(luma, line);
    };
    filter_video(monitor, size, open_and_read, write);
  };
  const int skipped = traced ? 2 : 0;
  const int status = run(argc - skipped, argv + skipped, pipeline, "[--trace FILE] ");
  if (trace && status == 0) std::fputs(to_string(monitor.report()).c_str(), stderr);
  if (trace) trace->replace([&monitor](std::ostream& stream) { monitor.write_trace(stream); });
  return status;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "edges: %s\n", failure.what());
  return 1;
}
