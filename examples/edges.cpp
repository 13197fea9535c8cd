// edges [--trace FILE] IN.y4m OUT.y4m: a Sobel filter over the luma of a Y4M video. "-" is a pipe. With no video it
// filters a moving pattern. --trace writes a timeline for Perfetto, and says where the time went.
//
//   g++ -std=c++20 -O2 -Iinclude examples/edges.cpp -o edges
//   ffmpeg -i clip.mp4 -f yuv4mpegpipe - | ./edges - edges.y4m
//
// Several frames are in flight, each in a lane of buffers. The main thread reads. Four queues upload, filter, download
// and write. Each step says which buffers it reads and writes, and that is all that orders them.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cmath>
#include <csignal>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <optional>
#include <ostream>
#include <span>
#include <stdexcept>
#include <streambuf>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <hawser/hawser.hpp>
#include <hawser/monitor.hpp>

namespace {

using pixel = std::uint8_t;
using backend = hawser::default_backend;

// The filter

/// min(255, trunc(sqrt(square))), a bit at a time. Unlike std::sqrt this vectorises, and in 16-bit lanes.
HAWSER_FN inline pixel root(std::uint16_t square) {
  std::uint16_t result = 0;
  const auto try_bit = [&](unsigned bit) {
    const auto trial = static_cast<std::uint16_t>(result | bit);
    result = static_cast<std::uint16_t>(trial * trial) <= square ? trial : result;
  };
  try_bit(128), try_bit(64), try_bit(32), try_bit(16), try_bit(8), try_bit(4), try_bit(2), try_bit(1);
  return static_cast<pixel>(result);
}

/// The gradient squared, of which only 255 matters.
HAWSER_FN inline std::uint16_t capped_square(int gradient) {
  const auto narrow = static_cast<std::int16_t>(gradient);
  const auto size = static_cast<std::int16_t>(narrow < 0 ? -narrow : narrow);
  const auto capped = static_cast<std::uint16_t>(size < 255 ? size : 255);
  return static_cast<std::uint16_t>(capped * capped);
}

/// The strength of the edge at column `x` of `row`.
HAWSER_FN inline pixel sobel(const pixel* above, const pixel* row, const pixel* below, std::size_t left, std::size_t x,
                             std::size_t right) {
  const std::uint16_t across =
      capped_square(above[right] - above[left] + (2 * (row[right] - row[left])) + below[right] - below[left]);
  const std::uint16_t down =
      capped_square(below[left] - above[left] + (2 * (below[x] - above[x])) + below[right] - above[right]);
  const auto room = static_cast<std::uint16_t>(UINT16_MAX - across);
  return root(static_cast<std::uint16_t>(across + (down < room ? down : room)));
}

/// Every pixel that has eight neighbours. With no test for the border, the loop over x vectorises.
struct filter_interior {
  /// All that it calls is inline, so the host may build it for AVX2. Other backends do not ask.
  [[maybe_unused]] static constexpr bool wide_vectors = true;

  HAWSER_FN void operator()(std::size_t x, std::size_t y, const pixel* in, pixel* out, std::size_t width) const {
    const pixel* above = in + (y * width);
    out[((y + 1) * width) + x + 1] = sobel(above, above + width, above + (2 * width), x, x + 1, x + 2);
  }
};

// As in ffmpeg, coordinate -1 reads as 1 and coordinate n as n - 1.
HAWSER_FN inline std::size_t after(std::size_t i, std::size_t n) { return i + 1 < n ? i + 1 : i; }
HAWSER_FN inline std::size_t before(std::size_t i, std::size_t n) { return i != 0 ? i - 1 : after(0, n); }

/// The top row, the bottom row, and then the two ends of each row between them.
struct filter_border {
  static std::size_t count(std::size_t width, std::size_t height) {
    return width <= 2 || height <= 2 ? width * height : 2 * (width + height - 2);
  }

  HAWSER_FN void operator()(std::size_t i, const pixel* in, pixel* out, std::size_t width, std::size_t height) const {
    std::size_t x = i % width;
    std::size_t y = i / width;
    if (width > 2 && height > 2 && y == 1) {
      y = height - 1;
    } else if (width > 2 && height > 2 && y > 1) {
      x = (i % 2) * (width - 1);
      y = (i / 2) - width + 1;
    }
    out[(y * width) + x] = sobel(in + (before(y, height) * width), in + (y * width), in + (after(y, height) * width),
                                 before(x, width), x, after(x, width));
  }
};

struct frame_size {
  std::size_t width = 0;
  std::size_t height = 0;
  unsigned bits = 8;  ///< Of a sample. One with more than 8 takes two bytes, the low one first.

  [[nodiscard]] std::size_t pixels() const { return width * height; }
  [[nodiscard]] std::size_t sample_bytes() const { return bits > 8 ? 2 : 1; }
  [[nodiscard]] std::size_t bytes() const { return pixels() * sample_bytes(); }
};

/// Every pixel of a frame with 9 to 16 bits. It works in floats, as ffmpeg does, and so rounds as that does.
struct filter_deep {
  HAWSER_FN void operator()(std::size_t x, std::size_t y, const pixel* in, pixel* out, frame_size size) const {
    const auto at = [&](std::size_t column, std::size_t row) {
      const pixel* const sample = in + (2 * ((row * size.width) + column));
      return sample[0] | (sample[1] << 8);
    };
    const std::size_t left = before(x, size.width);
    const std::size_t right = after(x, size.width);
    const std::size_t above = before(y, size.height);
    const std::size_t below = after(y, size.height);
    const auto column = [&](std::size_t i) { return at(i, above) + (2 * at(i, y)) + at(i, below); };
    const auto row = [&](std::size_t i) { return at(left, i) + (2 * at(x, i)) + at(right, i); };
    const auto across = static_cast<float>(column(right) - column(left));
    const auto down = static_cast<float>(row(below) - row(above));
    const auto strength = static_cast<unsigned>(std::sqrt((across * across) + (down * down)));
    const unsigned most = (1U << size.bits) - 1;
    const unsigned capped = strength < most ? strength : most;
    out[2 * ((y * size.width) + x)] = static_cast<pixel>(capped);
    out[(2 * ((y * size.width) + x)) + 1] = static_cast<pixel>(capped >> 8);
  }
};

// Files

class file {
 public:
  static file open_input(const std::string& path) {
    return path == "-" ? file{"standard input", ::dup(STDIN_FILENO)} : file{path, ::open(path.c_str(), O_RDONLY)};
  }

  /// Leaves what is in it, until `replace`. That may only be JSON, lest a slip in the arguments cost a video.
  static file open_trace(const std::string& path) {
    if (std::array<pixel, 1> first{};
        std::filesystem::is_regular_file(path) && open_input(path).read(first) != 0 && first[0] != '{') {
      throw std::runtime_error{path +
                               ": is not a trace, so it is not replaced; the trace's name comes first after --trace"};
    }
    return {path, ::open(path.c_str(), O_WRONLY | O_CREAT, 0666)};
  }

  /// `print(stream)` gives the new contents, in large pieces.
  template <class Print>
  void replace(Print print) {
    struct pieces : std::streambuf {
      explicit pieces(file& target) : to{&target} {}
      std::streamsize xsputn(const char* text, std::streamsize size) override {
        to->write(std::string_view{text, static_cast<std::size_t>(size)});
        return size;
      }
      file* to;
    } sink{*this};
    std::ostream stream{&sink};
    stream.exceptions(std::ios::badbit);
    if (regular()) check(::ftruncate(fd_.get(), 0));
    print(stream);
    close();
  }

  /// Empties the file only after checking that it is not the input under another name.
  static file open_output(const std::string& path, const file& input) {
    file output = path == "-" ? file{"standard output", ::dup(STDOUT_FILENO)}
                              : file{path, ::open(path.c_str(), O_WRONLY | O_CREAT, 0666)};
    const bool same = output.status_.st_dev == input.status_.st_dev && output.status_.st_ino == input.status_.st_ino;
    if (same && !S_ISSOCK(input.status_.st_mode)) output.refuse("is the same file as the input; name another");
    if (path != "-" && output.regular()) output.check(::ftruncate(output.fd_.get(), 0));
    return output;
  }

  /// Returns how many bytes there were: all that were asked for, unless the file ended.
  [[nodiscard]] std::size_t read(std::span<pixel> bytes) const {
    std::size_t done = 0;
    while (done < bytes.size()) {
      const std::size_t got = check(::read(fd_.get(), bytes.data() + done, bytes.size() - done));
      if (got == 0) break;
      done += got;
    }
    return done;
  }

  /// Returns how many bytes it passed over, which is fewer only at the end of the file.
  [[nodiscard]] std::size_t skip(std::size_t count) {
    if (regular()) {
      const std::size_t end = check(::lseek(fd_.get(), static_cast<off_t>(count), SEEK_CUR));
      check(::fstat(fd_.get(), &status_));
      return count - std::min(count, end - std::min(end, static_cast<std::size_t>(status_.st_size)));
    }
    std::size_t done = 0;
    for (std::size_t got = 1; done != count && got != 0; done += got)
      got = read(std::span{skipped_}.first(std::min(count - done, skipped_.size())));
    return done;
  }

  void write(std::span<const std::byte> bytes) const {
    while (!bytes.empty()) bytes = bytes.subspan(check(::write(fd_.get(), bytes.data(), bytes.size())));
  }

  void write(std::string_view text) const { write(std::as_bytes(std::span{text})); }

  /// Some file systems report a failed write only now.
  void close() { check(::close(fd_.release())); }

  [[noreturn]] void refuse(const std::string& reason) const { throw std::runtime_error{name_ + ": " + reason}; }

 private:
  file(std::string name, int fd) : name_{std::move(name)}, fd_{fd} {
    check(fd);
    // In the place of a standard stream that is closed, it would get the messages.
    if (fd <= STDERR_FILENO) fd_ = hawser::unique_fd{static_cast<int>(check(::fcntl(fd, F_DUPFD, STDERR_FILENO + 1)))};
    check(::fstat(fd_.get(), &status_));
    if (S_ISFIFO(status_.st_mode)) ::fcntl(fd_.get(), F_SETPIPE_SZ, 1 << 20);  // fewer wake-ups, where it is allowed
  }

  [[nodiscard]] bool regular() const { return S_ISREG(status_.st_mode); }

  std::size_t check(ssize_t result) const {  // NOLINT(modernize-use-nodiscard)
    if (result < 0) refuse(std::generic_category().message(errno));
    return static_cast<std::size_t>(result);
  }

  std::string name_;
  hawser::unique_fd fd_;
  struct stat status_{};
  std::vector<pixel> skipped_ = std::vector<pixel>(std::size_t{1} << 18);
};

// Y4M

class y4m_reader {
 public:
  explicit y4m_reader(file& input) : input_{&input} {
    if (input.read(std::span{magic_}) != magic_.size() || !std::ranges::equal(magic_, std::string_view{"YUV4MPEG2 "})) {
      input.refuse("not a Y4M video: it does not start with YUV4MPEG2; try ffmpeg -i FILE -f yuv4mpegpipe");
    }
    std::string colours;
    std::string colours_by_extension = "420";
    for (const std::string& word : read_words("the header")) {
      if (word[0] == 'W') size_.width = parse_size("width", word);
      if (word[0] == 'H') size_.height = parse_size("height", word);
      if (word[0] == 'C') colours = word.substr(1);
      if (word.starts_with("XYSCSS=")) colours_by_extension = word.substr(word.find('=') + 1);
      if (word[0] == 'F' || word[0] == 'I' || word[0] == 'A' || word.starts_with("XCOLORRANGE=")) kept_ += " " + word;
    }
    if (size_.pixels() == 0)
      input.refuse(std::string{"the header gives no "} + (size_.width == 0 ? "width" : "height"));
    if (size_.pixels() > most_pixels) {
      input.refuse("the size " + std::to_string(size_.width) + "x" + std::to_string(size_.height) +
                   " is too large: a frame may have " + std::to_string(most_pixels) + " pixels");
    }
    parse_colours(colours.empty() ? colours_by_extension : colours);
  }

  [[nodiscard]] frame_size size() const { return size_; }

  /// The header of a grey video with this one's size, depth and timing. A depth that Y4M has no grey format for
  /// counts as 16 bits.
  [[nodiscard]] std::string mono_header() const {
    const bool has_a_name = size_.bits <= 10 || size_.bits == 12;
    const std::string depth = size_.bits == 8 ? "" : std::to_string(has_a_name ? size_.bits : 16);
    return "YUV4MPEG2 W" + std::to_string(size_.width) + " H" + std::to_string(size_.height) + kept_ + " Cmono" +
           depth + "\n";
  }

  /// Reads the next frame's luma, and its line for the output. Returns false at the end of the video.
  bool read(std::span<pixel> luma, std::string& line) {
    const std::string frame = "frame " + std::to_string(++frames_);
    std::array<pixel, 5> marker{};
    const std::size_t got = input_->read(marker);
    if (got == 0) return false;
    if (!std::equal(marker.begin(), marker.begin() + got, "FRAME")) {
      input_->refuse(frame + " does not start with FRAME; the header's size or colour format may be wrong");
    }
    line = "FRAME";
    for (const std::string& word : read_words(frame)) line += word[0] == 'I' ? " " + word : "";
    line += '\n';
    const std::size_t found = input_->read(luma) + input_->skip(chroma_bytes_);
    if (found != luma.size() + chroma_bytes_) {
      input_->refuse(frame + " is cut off after " + std::to_string(found) + " of " +
                     std::to_string(luma.size() + chroma_bytes_) + " bytes");
    }
    return true;
  }

 private:
  static constexpr std::size_t most_pixels = std::size_t{1} << 28;
  static constexpr std::size_t longest_line = 4096;

  /// The words up to the end of the line. It reads a byte at a time so that frames can be read straight into place.
  [[nodiscard]] std::vector<std::string> read_words(const std::string& what) const {
    std::vector<std::string> words;
    pixel previous = ' ';
    for (std::size_t length = 0; length < longest_line; ++length) {
      pixel next = 0;
      if (input_->read({&next, 1}) == 0) input_->refuse(what + " is cut off in its first line");
      if (next == '\n') return words;
      if (next != ' ' && previous == ' ') words.emplace_back();
      if (next != ' ') words.back() += next >= ' ' && next <= '~' ? static_cast<char>(next) : '?';
      previous = next;
    }
    input_->refuse(what + " has a line of more than " + std::to_string(longest_line) + " bytes");
  }

  [[nodiscard]] std::size_t parse_size(const std::string& name, const std::string& word) const {
    std::size_t value = 0;
    const char* const end = word.data() + word.size();
    if (std::from_chars(word.data() + 1, end, value).ptr != end || value == 0 || value > most_pixels) {
      input_->refuse("bad size: the " + name + " " + word.substr(1) + " is not a number from 1 to " +
                     std::to_string(most_pixels));
    }
    return value;
  }

  /// A name is a layout and then a siting, a depth or "alpha", as in 420jpeg, 422p10, mono16 and 444alpha.
  void parse_colours(const std::string& name) {
    std::string lower = name;
    for (char& each : lower) each = static_cast<char>(std::tolower(each));
    const std::string layout = lower.substr(0, lower.starts_with("mono") ? 4 : 3);
    std::string rest = lower.substr(layout.size());
    for (unsigned bits = 8; bits <= 16; ++bits) {
      if (rest == (layout == "mono" ? "" : "p") + std::to_string(bits)) size_.bits = bits, rest.clear();
    }
    const auto planes = [this](std::size_t count, std::size_t across, std::size_t down) {
      chroma_bytes_ =
          count * ((size_.width + across - 1) / across) * ((size_.height + down - 1) / down) * size_.sample_bytes();
    };
    if (layout == "420" && (rest.empty() || rest == "jpeg" || rest == "mpeg2" || rest == "paldv"))
      return planes(2, 2, 2);
    if (layout == "444" && rest == "alpha") return planes(3, 1, 1);
    if (layout == "444" && rest.empty()) return planes(2, 1, 1);
    if (layout == "422" && rest.empty()) return planes(2, 2, 1);
    if (layout == "411" && rest.empty()) return planes(2, 4, 1);
    if (layout == "mono" && rest.empty()) return;
    input_->refuse("unsupported colour format or bit depth C" + name +
                   ": mono, 411, 420, 422 and 444 work, with 8 to 16 bits; try ffmpeg -pix_fmt yuv420p");
  }

  file* input_;
  std::array<pixel, 10> magic_{};
  frame_size size_;
  std::string kept_;
  std::size_t chroma_bytes_ = 0;
  std::size_t frames_ = 0;
};

// The pipeline

class progress {
 public:
  void count_frame() {
    ++frames_;
    if (clock::now() - shown_ >= std::chrono::milliseconds{terminal_ ? 200 : 2000}) show(terminal_ ? "\r" : "\n");
  }

  void show(const char* end) {
    shown_ = clock::now();
    const double seconds = std::chrono::duration<double>{shown_ - start_}.count();
    std::fprintf(stderr, "edges: %zu frames in %.2f s, %.1f fps  %s", frames_, seconds,
                 static_cast<double>(frames_) / seconds, end);
  }

 private:
  using clock = std::chrono::steady_clock;

  clock::time_point start_ = clock::now();
  clock::time_point shown_ = start_;
  std::size_t frames_ = 0;
  bool terminal_ = ::isatty(STDERR_FILENO) != 0;
};

template <class Picture, class Edges>
void launch_filter(hawser::any_queue auto& q, frame_size size, const Picture& picture, const Edges& edges) {
  const auto [width, height, bits] = size;
  if (bits > 8) {
    q.launch(hawser::range{width, height}, filter_deep{}, in(picture), out(edges), size);
    return;
  }
  if (width > 2 && height > 2) {
    q.launch(hawser::range{width - 2, height - 2}, filter_interior{}, in(picture), out(edges), width);
  }
  q.launch(hawser::range{filter_border::count(width, height)}, filter_border{}, in(picture), out(edges), width, height);
}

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

// The program, around any `pipeline` that does what `filter_video` does

template <class Pipeline>
void filter_file(Pipeline pipeline, const std::string& from, const std::string& to) {
  file input = file::open_input(from);
  y4m_reader video{input};
  std::optional<file> opened;
  const auto output = [&]() -> file& {
    if (!opened) opened.emplace(file::open_output(to, input)).write(video.mono_header());
    return *opened;
  };
  pipeline(
      video.size(), [&](const auto& luma, std::string& line) { return output(), video.read(luma, line); },
      [&output](const std::string& line, const auto& edges) {
        output().write(line);
        output().write(std::as_bytes(std::span{edges}));
      });
  output().close();
}

/// Ten seconds of a chequerboard that drifts to the left.
template <class Pipeline>
void filter_pattern(Pipeline pipeline) {
  constexpr frame_size size{.width = 1280, .height = 720};
  constexpr std::size_t frames = 600;
  constexpr std::size_t square = 80;
  std::vector<pixel> stripes(size.width + (3 * square));
  for (std::size_t x = 0; x < stripes.size(); ++x) stripes[x] = (x / square) % 2 == 0 ? 40 : 200;

  std::size_t frame = 0;
  const auto draw = [&](const auto& luma, std::string& /*line*/) {
    for (std::size_t y = 0; y < size.height; ++y) {
      const std::size_t shift = (frame % (2 * square)) + ((y / square) % 2 * square);
      std::copy_n(&stripes[shift], size.width, &luma[y * size.width]);
    }
    return frame++ < frames;
  };
  std::size_t written = 0;
  std::ptrdiff_t on_edges = 0;
  pipeline(size, draw, [&](const std::string& /*line*/, const auto& edges) {
    if (++written == frames) on_edges = std::ranges::count(edges, 255);
  });
  std::printf(
      "Filtered a moving %zux%zu pattern: %td pixels of its last frame lie on edges.\n"
      "For a video of your own: edges IN.y4m OUT.y4m\n",
      size.width, size.height, on_edges);
}

template <class Pipeline>
int run(int argc, char** argv, Pipeline pipeline, const char* options = "") try {
  std::signal(SIGPIPE, SIG_IGN);  // a closed pipe is reported like any other failed write
  if (argc == 1) {
    filter_pattern(pipeline);
  } else if (argc == 3) {
    filter_file(pipeline, argv[1], argv[2]);
  } else {
    std::fprintf(stderr, "usage: edges %s[IN.y4m OUT.y4m]    (- is standard input or output)\n", options);
    return argc == 2 && std::string_view{argv[1]} == "--help" ? 0 : 2;
  }
  return 0;
} catch (const std::exception& failure) {
  std::fprintf(stderr, "edges: %s\n", failure.what());
  return 1;
}

}  // namespace

#ifndef EDGES_WITHOUT_MAIN
namespace {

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
#endif
