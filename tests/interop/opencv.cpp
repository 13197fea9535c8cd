#include <cstdint>
#include <opencv2/core.hpp>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/backend/checked.hpp>
#include <hawser/hawser.hpp>
#include <hawser/interop/opencv.hpp>

#include "support/checks.hpp"

TEST_SUITE("opencv") {
  TEST_CASE("a matrix holds its guard until its last part goes, on memory that is not coherent") {
    const hawser::device<hawser::checked_backend> dev;
    hawser::queue q{dev};
    const hawser::pool frames{dev, hawser::cached};
    auto frame = hawser::allocate<std::uint8_t>(frames, 40);
    const auto copy = hawser::allocate<std::uint8_t>(dev, 40, hawser::cached);
    q.fill(frame, 2);

    cv::Mat corner;
    {
      const cv::Mat pixels = hawser::to_mat(frame.view(hawser::range{6, 4}, 10).write(), 3);
      CHECK((pixels.type() == CV_8UC3 && pixels.cols == 2 && pixels.rows == 4 && pixels.step[0] == 10));
      CHECK(cv::sum(pixels) == cv::Scalar{16, 16, 16});
      corner = pixels(cv::Rect{1, 3, 1, 1});
    }
    CHECK(THROWN_BY(q.fill(frame, 0)).mentions("opencv.cpp"));
    corner.setTo(cv::Scalar{7, 8, 9});
    corner.create(5, 5, CV_32F);
    q.copy(frame, copy).wait();
    CHECK(contents(copy.slice(32, 5)) == std::vector<std::uint8_t>{2, 7, 8, 9, 2});

    cv::Mat last = hawser::to_mat(frame.view(hawser::range{10, 4}).read());
    frame = {};
    CHECK(frames.stats().live_blocks == 1);
    last.release();
    CHECK(frames.stats().live_blocks == 0);
    CHECK(dev.hazards().empty());
  }

  TEST_CASE("a row must be whole pixels, and may be empty") {
    const hawser::device<hawser::checked_backend> dev;
    const auto cells = hawser::allocate<float>(dev, 8, hawser::cached);
    CHECK(THROWN_BY(hawser::to_mat(cells.view(hawser::range{4, 2}).write(), 3)).mentions("4 x 2 elements"));
    CHECK(hawser::to_mat(cells.view(hawser::range{0, 2}).write()).empty());
  }
}
