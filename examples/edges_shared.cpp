// edges_shared IN.y4m OUT.y4m: `edges` as two processes. One reads and writes the video, and the other filters it.
//
//   g++ -std=c++20 -O2 -Iinclude examples/edges_shared.cpp -o edges_shared
//
// They share a few pairs of buffers, once. Frames are read straight into those and written straight out of them, so
// handing one over is only a step of a signal. Each process makes the signal that it advances and shares it wait_only:
// if either dies, the other's wait ends with an error.

#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <span>
#include <string>

#include <hawser/hawser.hpp>

#include "video/program.hpp"
#include "video/progress.hpp"
#include "video/sobel.hpp"

namespace {

using backend = hawser::default_backend;

constexpr std::size_t frames_in_flight = 3;

using frame_buffer = hawser::buffer<pixel, backend, hawser::cached_t>;

struct shared_lane {
  frame_buffer picture;
  frame_buffer edges;
};

/// The second process. The video ends when the first drops its signal.
void serve_filter(const hawser::channel& link, frame_size size) {
  const hawser::device<backend> dev;
  const hawser::signal filtered{dev, hawser::shareable};
  link.send(hawser::share(filtered, hawser::wait_only));
  const hawser::signal loaded = hawser::attach_signal(dev, link.receive());
  std::array<shared_lane, frames_in_flight> lanes;
  for (shared_lane& each : lanes) {
    each.picture = hawser::attach_buffer<pixel>(dev, link.receive(), hawser::cached);
    each.edges = hawser::attach_buffer<pixel>(dev, link.receive(), hawser::cached);
  }

  hawser::queue kernels{dev};
  for (std::uint64_t frame = 1;; ++frame) {
    loaded.at(frame).wait();
    const shared_lane& next = lanes[frame % lanes.size()];
    launch_filter(kernels, size, next.picture, next.edges);
    kernels.signal(filtered, frame);
  }
}

/// Forks before any device is open, as GPU runtimes require, and reaps the child in the end.
class filter_process {
 public:
  explicit filter_process(frame_size size) {
    auto [near, far] = hawser::channel::pair();
    id_ = ::fork();
    if (id_ < 0) throw std::system_error{errno, std::generic_category(), "fork"};
    if (id_ == 0) {
      near.close();
      ::_exit(serve(far, size));
    }
    link = std::move(near);
  }

  filter_process(const filter_process&) = delete;
  filter_process& operator=(const filter_process&) = delete;

  ~filter_process() {
    link.close();
    ::waitpid(id_, nullptr, 0);
  }

  hawser::channel link;

 private:
  static int serve(const hawser::channel& far, frame_size size) noexcept {
    try {
      serve_filter(far, size);
    } catch (const std::exception& failure) {
      const auto* known = dynamic_cast<const hawser::error*>(&failure);
      if (known != nullptr && known->code() == hawser::errc::abandoned) return 0;
      std::fprintf(stderr, "edges: the filter process: %s\n", failure.what());
    }
    return 1;
  }

  pid_t id_ = -1;
};

/// The first process.
template <class Read, class Write>
void filter_elsewhere(frame_size size, Read read, Write write) {
  const filter_process other{size};
  const hawser::device<backend> dev;
  const hawser::signal loaded{dev, hawser::shareable};
  other.link.send(hawser::share(loaded, hawser::wait_only));
  const hawser::signal filtered = hawser::attach_signal(dev, other.link.receive());
  const auto shared_frame = [&] {
    frame_buffer made = hawser::allocate<pixel>(dev, size.bytes(), hawser::cached, hawser::shareable);
    other.link.send(hawser::share(made));
    return made;
  };
  std::array<shared_lane, frames_in_flight> lanes;
  for (shared_lane& each : lanes) each = {.picture = shared_frame(), .edges = shared_frame()};

  progress meter;
  hawser::queue writes{dev};
  std::array<hawser::point, frames_in_flight> written;
  for (std::uint64_t frame = 1;; ++frame) {
    const std::size_t next = frame % lanes.size();
    written[next].wait();
    std::string line;
    try {
      if (!read(lanes[next].picture.overwrite(), line)) break;
    } catch (...) {
      writes.finish();  // keep the frames before the bad one, which unwinding would cancel
      throw;
    }
    loaded.advance_to(frame);

    writes.wait(filtered.at(frame));
    written[next] = writes.call([&write, &meter, line, result = lanes[next].edges] {
      write(line, result.read());
      meter.count_frame();
    });
  }
  writes.finish();
  meter.show("\n");
}

}  // namespace

int main(int argc, char** argv) {
  return run(argc, argv, [](frame_size size, auto read, auto write) { filter_elsewhere(size, read, write); });
}
