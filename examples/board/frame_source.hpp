#pragma once

// A camera's frames as Hawser's buffers, which go back to the camera by themselves.

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <vector>

#include <hawser/memory.hpp>
#include <hawser/pool.hpp>

/// Each buffer is on loan to the camera, except from `next` until the program and its queues have finished with it.
/// So this must outlive those queues, and the frames.
template <class Camera, hawser::memory_backend Memory>
class frame_source {
 public:
  using frame = hawser::buffer<std::uint8_t, Memory, hawser::cached_t>;

  frame_source(Camera& camera, const hawser::device<Memory>& memory)
      : camera_{&camera}, slots_(camera.ask_for_buffers(4)) {
    const std::size_t size = camera.layout().buffer_bytes;
    const hawser::pool blocks{memory, hawser::cached, {.block_bytes = size, .block_count = slots_.size()}};
    for (std::uint32_t index = 0; index < slots_.size(); ++index) {
      slots_[index].memory = hawser::allocate<std::uint8_t>(blocks, size);
      give(index);
    }
    camera.start();
  }

  frame_source(const frame_source&) = delete;
  frame_source& operator=(const frame_source&) = delete;

  /// The loans end only after the camera has let go.
  ~frame_source() { camera_->stop(); }

  /// The luma of the next whole picture. Damaged ones go straight back.
  [[nodiscard]] frame next() {
    for (int tries = 0; tries < 100; ++tries) {
      const auto [index, offset] = camera_->take();
      slots_[index].loan.close();
      --with_camera_;
      const frame whole = hawser::on_release(slots_[index].memory, [this, slot = index] { give(slot); });
      if (offset) return whole.slice(*offset, camera_->layout().luma_bytes());
    }
    throw std::runtime_error{"the camera gave 100 damaged frames in a row"};
  }

  [[nodiscard]] std::size_t size() const { return slots_.size(); }
  [[nodiscard]] std::size_t with_camera() const { return with_camera_; }

 private:
  struct slot_state {
    frame memory;
    hawser::loan loan;
  };

  void give(std::uint32_t index) {
    slot_state& own = slots_[index];
    own.loan = hawser::lend(own.memory, hawser::access_mode::write);
    ++with_camera_;
    camera_->give(index, own.loan.range().dma_buf.value());  // NOLINT(*-optional-access): it is meant to throw
  }

  Camera* camera_;
  std::vector<slot_state> slots_;
  std::atomic<std::size_t> with_camera_{0};
};
