#pragma once

// The camera and the accelerator, played on the checked backend. They see only what a device would.

#include <sys/eventfd.h>
#include <unistd.h>

#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <span>
#include <stdexcept>
#include <utility>
#include <vector>

#include <hawser/backend/checked.hpp>

#include "v4l2_camera.hpp"

/// Its n-th picture has the luma n + x + y. On this backend, writing to a dma-buf's descriptor is the device's write.
class played_camera {
 public:
  [[nodiscard]] const frame_layout& layout() const { return layout_; }
  static std::uint32_t ask_for_buffers(std::uint32_t count) { return count; }
  static void start() {}
  static void stop() noexcept {}

  void give(std::uint32_t index, int dma_buf) {
    const std::lock_guard lock{mutex_};
    given_.emplace_back(index, dma_buf);
  }

  [[nodiscard]] captured_frame take() {
    const std::lock_guard lock{mutex_};
    if (given_.empty()) throw std::runtime_error{"the camera has no buffer"};
    const auto [index, dma_buf] = given_.front();
    given_.pop_front();
    std::vector<std::uint8_t> picture(layout_.buffer_bytes);
    for (std::size_t i = 0; i < picture.size(); ++i)
      picture[i] = static_cast<std::uint8_t>(taken_ + (i % layout_.row_step) + (i / layout_.row_step));
    ++taken_;
    if (::pwrite(dma_buf, picture.data(), picture.size(), 0) != std::ssize(picture)) return {index, {}};
    return {index, 0};
  }

 private:
  frame_layout layout_{.width = 320, .height = 180, .row_step = 384, .buffer_bytes = 384 * 180 * 3 / 2};
  std::mutex mutex_;
  std::deque<std::pair<std::uint32_t, int>> given_;
  std::size_t taken_ = 0;
};

/// It does what `edu_device` does, with an eventfd for the interrupt.
class played_accelerator {
 public:
  explicit played_accelerator(const hawser::device<hawser::checked_backend>& bus) : bus_{bus} {}

  int load(std::uint64_t address, std::size_t size) {
    hawser::read_physical(bus_, address, std::span{memory_}.first(size));
    return finish(true);
  }

  int store(std::uint64_t address, std::size_t size, bool is_announced) {
    hawser::write_physical(bus_, address, std::span{memory_}.first(size));
    return finish(is_announced);
  }

  static void stop() {}

 private:
  int finish(bool is_announced) {
    interrupt_ = hawser::unique_fd{::eventfd(is_announced ? 1 : 0, EFD_CLOEXEC)};
    return interrupt_.get();
  }

  hawser::device<hawser::checked_backend> bus_;
  std::vector<std::byte> memory_ = std::vector<std::byte>(4096);
  hawser::unique_fd interrupt_;
};
