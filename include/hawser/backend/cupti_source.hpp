#pragma once

// Link with -lcupti, and with what the CUDA backend needs.

#include <cupti.h>

#include <array>
#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <exception>
#include <memory>
#include <mutex>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include <hawser/backend/cuda.hpp>
#include <hawser/base/detail/process_wide.hpp>
#include <hawser/base/error.hpp>
#include <hawser/device/device_info.hpp>
#include <hawser/monitor/source.hpp>

namespace hawser::detail::cupti {

// The layouts of CUDA 12.8. Those of 13.0 have the members that are read here in the same places.
using kernel_record = CUpti_ActivityKernel9;
using copy_record = CUpti_ActivityMemcpy6;
using peer_copy_record = CUpti_ActivityMemcpyPtoP4;
using fill_record = CUpti_ActivityMemset4;

inline void check(CUptiResult result, const char* call) {
  if (result == CUPTI_SUCCESS) return;
  const char* text = nullptr;
  ::cuptiGetResultString(result, &text);
  throw_error(errc::not_supported, "cupti: ", call, ": ", text != nullptr ? text : "failed");
}

/// The buffers that CUPTI has filled. Its callbacks take no argument of ours, so this is process-wide, and never
/// destroyed. Thread-safe.
class [[gnu::visibility("default")]] inbox {
 public:
  struct free_bytes {
    void operator()(std::uint8_t* bytes) const noexcept { std::free(bytes); }
  };

  struct buffer {
    std::unique_ptr<std::uint8_t, free_bytes> bytes;
    std::size_t filled = 0;
  };

  [[nodiscard]] static inbox& get() { return process_wide<inbox>(); }

  static void CUPTIAPI lend(std::uint8_t** bytes, std::size_t* size, std::size_t* most_records) noexcept {
    constexpr std::size_t usual = std::size_t{1} << 20;
    *bytes = static_cast<std::uint8_t*>(std::malloc(usual));
    *size = *bytes != nullptr ? usual : 0;
    *most_records = 0;
  }

  static void CUPTIAPI take_back(CUcontext context, std::uint32_t stream, std::uint8_t* bytes, std::size_t /*size*/,
                                 std::size_t filled) noexcept try {
    buffer full{decltype(buffer::bytes){bytes}, filled};
    get().count_dropped(context, stream);
    const std::lock_guard lock{get().mutex_};
    if (get().claimed) get().buffers_.push_back(std::move(full));
  } catch (const std::exception&) {
    ++get().dropped;  // at least
  }

  [[nodiscard]] std::vector<buffer> take_all() {
    const std::lock_guard lock{mutex_};
    return std::exchange(buffers_, {});
  }

  /// Asking resets CUPTI's own count.
  void count_dropped(CUcontext context, std::uint32_t stream) noexcept {
    if (std::size_t count = 0; ::cuptiActivityGetNumDroppedRecords(context, stream, &count) == CUPTI_SUCCESS)
      dropped += count;
  }

  std::atomic<bool> claimed{false};
  std::atomic<std::uint64_t> dropped{0};  ///< Since it was claimed.

 private:
  std::mutex mutex_;
  std::vector<buffer> buffers_;
};

}  // namespace hawser::detail::cupti

namespace hawser {

/// Sees every CUDA kernel, copy and fill of the process, through CUPTI's activity records. One monitor may use it at a
/// time, and no other profiler meanwhile.
class cupti_source {
 public:
  static constexpr std::string_view name = "cupti";  ///< Its name, for `monitor_options` and `sources()`.

  /// Begins to record CUDA's activity, or throws.
  void start() {
    using detail::cupti::check;
    using detail::cupti::inbox;
    static_cast<void>(device<cuda_backend>{});  // says why, if there is no GPU
    devices_ = list_devices<cuda_backend>();
    if (inbox::get().claimed.exchange(true))
      detail::throw_error(errc::not_supported, "cupti: another monitor is using it");
    std::unique_ptr<inbox, stop> claim{&inbox::get()};
    claim->dropped = 0;
    check(::cuptiActivityRegisterCallbacks(inbox::lend, inbox::take_back), "cuptiActivityRegisterCallbacks");
    for (const CUpti_ActivityKind each : kinds) check(::cuptiActivityEnable(each), "cuptiActivityEnable");
    inbox_ = std::move(claim);
  }

  /// Hands the sink the activities that have ended, and returns a time before which no later one starts. That time is
  /// ten seconds ago, since CUPTI holds records back while a kernel runs, and does not say for how long.
  [[nodiscard]] std::chrono::steady_clock::time_point collect(const activity_sink& sink) const {
    using namespace detail::cupti;  // NOLINT(google-build-using-namespace)
    check(::cuptiActivityFlushAll(0), "cuptiActivityFlushAll");
    inbox_->count_dropped(nullptr, 0);
    std::uint64_t stamp = 0;
    check(::cuptiGetTimestamp(&stamp), "cuptiGetTimestamp");
    const std::chrono::steady_clock::time_point now = std::chrono::steady_clock::now();
    const auto hand_over = [&](const auto& done, activity_kind kind, const char* label) {
      const auto time_at = [&](std::uint64_t time) {
        return now + std::chrono::nanoseconds{static_cast<std::int64_t>(time - stamp)};
      };
      if (done.start == 0 || done.deviceId >= devices_.size()) return static_cast<void>(++inbox_->dropped);
      sink({&devices_[done.deviceId],
            done.streamId,
            kind,
            label != nullptr ? label : "kernel",
            {time_at(done.start), time_at(done.end)}});
    };
    for (const inbox::buffer& each : inbox_->take_all()) {
      for (CUpti_Activity* next = nullptr;
           ::cuptiActivityGetNextRecord(each.bytes.get(), each.filled, &next) == CUPTI_SUCCESS;) {
        if (next->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL) {
          const auto& kernel = *reinterpret_cast<const kernel_record*>(next);
          hand_over(kernel, activity_kind::kernel, kernel.name);
        } else if (next->kind == CUPTI_ACTIVITY_KIND_MEMCPY) {
          hand_over(*reinterpret_cast<const copy_record*>(next), activity_kind::memory, "copy");
        } else if (next->kind == CUPTI_ACTIVITY_KIND_MEMCPY2) {
          hand_over(*reinterpret_cast<const peer_copy_record*>(next), activity_kind::memory, "peer copy");
        } else if (next->kind == CUPTI_ACTIVITY_KIND_MEMSET) {
          hand_over(*reinterpret_cast<const fill_record*>(next), activity_kind::memory, "fill");
        }
      }
    }
    return now - std::chrono::seconds{10};
  }

  /// How many records CUPTI has had no room or no time stamps for.
  [[nodiscard]] std::uint64_t dropped() const noexcept { return inbox_ ? inbox_->dropped.load() : 0; }

  /// The kinds of activity that it enables.
  [[nodiscard]] static std::span<const CUpti_ActivityKind> native() noexcept { return kinds; }

 private:
  static constexpr std::array kinds{CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
                                    CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET};

  struct stop {
    void operator()(detail::cupti::inbox* claimed) const noexcept {
      for (const CUpti_ActivityKind each : kinds) ::cuptiActivityDisable(each);
      ::cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
      static_cast<void>(claimed->take_all());
      claimed->claimed = false;
    }
  };

  std::vector<device_info> devices_;
  std::unique_ptr<detail::cupti::inbox, stop> inbox_;
};

static_assert(activity_source<cupti_source>);

}  // namespace hawser
