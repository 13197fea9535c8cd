#pragma once

#include <unistd.h>

#include <chrono>
#include <cstddef>
#include <cstdio>

/// Shows the rate of frames on standard error.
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
