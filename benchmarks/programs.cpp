// Measurements of whole programs: `edges` beside ffmpeg, and instruction counts under callgrind.

#include <unistd.h>

#include <array>
#include <cstddef>
#include <cstdio>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <stdexcept>
#include <string>

#include "../examples/video/y4m.hpp"
#include "support.hpp"

namespace {

namespace fs = std::filesystem;

std::string quoted(const fs::path& path) {
  std::string text = "'";
  for (const char each : path.string()) text += each == '\'' ? std::string{"'\\''"} : std::string{each};
  return text + "'";
}

std::string output_of(const std::string& command) {
  std::FILE* const pipe = ::popen(command.c_str(), "re");  // NOLINT(cert-env33-c): the commands are ours
  if (pipe == nullptr) throw std::runtime_error{"cannot start: " + command};
  std::string text;
  for (int next = std::fgetc(pipe); next != EOF; next = std::fgetc(pipe)) text += static_cast<char>(next);
  if (::pclose(pipe) != 0) throw std::runtime_error{"failed: " + command};
  return text;
}

/// A path beside this program in the build folder.
std::string built(const char* relative) { return quoted(fs::read_symlink("/proc/self/exe").parent_path() / relative); }

/// The test clip at some size, as a 4:2:0 file that is made on first use and removed at exit.
class clip {
 public:
  clip(std::string size, std::size_t frames) : size_{std::move(size)}, frames_{frames} {}
  clip(const clip&) = delete;
  clip& operator=(const clip&) = delete;
  ~clip() { ::unlink(path_.c_str()); }

  [[nodiscard]] std::size_t frames() const { return frames_; }

  [[nodiscard]] const fs::path& path() {
    if (path_.empty()) {
      path_ = fs::temp_directory_path() / ("hawser-" + std::to_string(::getpid()) + "-" + size_ + ".y4m");
      output_of("ffmpeg -nostdin -v error -stream_loop -1 -i " + std::string{source} + " -frames:v " +
                std::to_string(frames_) + " -s " + size_ + " -pix_fmt yuv420p " + quoted(path_) + " && sync " +
                quoted(path_));
    }
    return path_;
  }

 private:
  static constexpr const char* source = "/usr/lib/python3/dist-packages/imageio/resources/images/cockatoo.mp4";

  std::string size_;
  std::size_t frames_;
  fs::path path_;
};

/// Registers a measurement that runs once for each round, and fails if it throws.
template <class Measure>
void once(const std::string& name, const Measure& measure) {
  const auto guarded = [measure](benchmark::State& state) {
    try {
      measure(state);
    } catch (const std::exception& failure) {
      state.SkipWithError(failure.what());
    }
  };
  contender(name, 1, guarded);
}

/// The programs read a file in the page cache and write to /dev/null, on all CPUs.
void compare_filters(const std::string& size, const std::shared_ptr<clip>& video) {
  const auto add = [&](const std::string& name, const std::string& before, const std::string& after) {
    once(name, [=](benchmark::State& state) {
      const std::string command = before + quoted(video->path()) + after;
      while (state.KeepRunning()) output_of(command);
      report_time_each(state, video->frames());
    });
  };
  const std::string quietly = " - >/dev/null 2>&1";
  add("edges " + size + "/hawser", built("../examples/edges") + " ", quietly);
  if (size == "720p") {
    add("monitor edges/without", built("../examples/edges") + " ", quietly);
    add("monitor edges/with --trace", built("../examples/edges") + " --trace /dev/zero ", quietly);
  }
  add("checked " + size + "/host", built("../examples/edges") + " ", quietly);
  add("checked " + size + "/checked", "HAWSER_CHECKED_EXIT_STATUS=9 " + built("../examples/edges_checked") + " ",
      quietly);
  add("edges " + size + "/ffmpeg", "ffmpeg -nostdin -v error -filter_threads $(nproc) -i ",
      " -vf extractplanes=y,sobel -f yuv4mpegpipe - >/dev/null");
}

/// The same bytes as `edges` reads and writes, through one buffer.
void only_read_and_write(const std::string& name, const std::shared_ptr<clip>& video) {
  once(name, [video](benchmark::State& state) {
    const std::string path = video->path();
    while (state.KeepRunning()) {
      file input = file::open_input(path);
      y4m_reader reader{input};
      const file output = file::open_output("/dev/null", input);
      std::vector<pixel> luma(reader.size().bytes());
      for (std::string line; reader.read(luma, line);) output.write(std::as_bytes(std::span{luma}));
    }
    report_time_each(state, video->frames());
  });
}

/// In KiB. The frames are small, so that any growth of the checks' own records stands out.
void measure_peak(const std::string& name, std::size_t frames) {
  once(name, [frames](benchmark::State& state) {
    while (state.KeepRunning()) {
      state.counters["figure"] =
          std::stod(output_of("ffmpeg -nostdin -v error -f lavfi -i testsrc=64x48 -pix_fmt gray -frames:v " +
                              std::to_string(frames) + " -f yuv4mpegpipe - | /usr/bin/time -f %M " +
                              built("../examples/edges_checked") + " - /dev/null 2>&1 | tail -n 1"));
    }
  });
}

double instructions_of(const std::string& queue, std::size_t launches) {
  const std::string log = output_of("valgrind --tool=callgrind --callgrind-out-file=/dev/null " +
                                    built("instructions") + " " + queue + " " + std::to_string(launches) + " 2>&1");
  const std::string label = "Collected : ";
  const std::size_t found = log.find(label);
  if (found == std::string::npos) throw std::runtime_error{"callgrind printed no total"};
  return std::stod(log.substr(found + label.size()));
}

/// The difference between a long run and a short one leaves out starting and stopping.
void count_instructions(const std::string& name, const std::string& queue) {
  once(name, [queue](benchmark::State& state) {
    constexpr std::size_t few = 100'000;
    constexpr std::size_t many = 500'000;
    while (state.KeepRunning()) {
      state.counters["figure"] = (instructions_of(queue, many) - instructions_of(queue, few)) / (many - few);
    }
  });
}

}  // namespace

void register_programs() {
  count_instructions("interceptor/concurrent pass-through", "proxy");
  count_instructions("interceptor/plain queue", "plain");
  measure_peak("checked growth/after 100,000 frames", 100'000);
  measure_peak("checked growth/after 10,000", 10'000);
  for (const auto& [size, video] :
       {std::pair<std::string, std::shared_ptr<clip>>{"720p", std::make_shared<clip>("1280x720", 840)},
        {"4K", std::make_shared<clip>("3840x2160", 100)}}) {
    compare_filters(size, video);
    only_read_and_write("edges " + size + "/only reading and writing", video);
  }
}
