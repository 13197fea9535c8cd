#pragma once

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <exception>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "file.hpp"
#include "y4m.hpp"

// The command line, around any `pipeline(size, read, write)`. That takes frames from `read(luma, line)` until it
// returns false, and hands each result to `write(line, edges)`.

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
