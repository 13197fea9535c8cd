#pragma once

#include <hawser/backend/gpu/api.hpp>

// Both are made on the current device, and may be destroyed while they are busy.

namespace hawser::detail::gpu {

template <class Api>
class owned_stream {
 public:
  explicit owned_stream(stream_style style) {
    check<Api>(Api::create_stream(native_, style), "queue: making a stream");
  }

  owned_stream(const owned_stream&) = delete;
  owned_stream& operator=(const owned_stream&) = delete;
  ~owned_stream() { succeeds<Api>(Api::destroy_stream(native_)); }

  [[nodiscard]] typename Api::stream native() const noexcept { return native_; }

 private:
  typename Api::stream native_{};
};

enum class timing : bool { off, on };

template <class Api>
class event {
 public:
  explicit event(timing mode) : mode_{mode} {
    check<Api>(Api::create_event(native_, mode == timing::on), "queue: making an event");
  }

  event(const event&) = delete;
  event& operator=(const event&) = delete;
  ~event() { succeeds<Api>(Api::destroy_event(native_)); }

  [[nodiscard]] typename Api::event native() const noexcept { return native_; }
  [[nodiscard]] timing mode() const noexcept { return mode_; }

  void record(typename Api::stream stream) const {
    check<Api>(Api::record(native_, stream), "queue: recording an event");
  }

 private:
  typename Api::event native_{};
  timing mode_;
};

}  // namespace hawser::detail::gpu
