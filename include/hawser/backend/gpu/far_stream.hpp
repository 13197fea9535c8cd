#pragma once

#include <hawser/backend/gpu/api.hpp>
#include <hawser/backend/gpu/handles.hpp>

namespace hawser::detail::gpu {

/// A stream on another GPU, which copies that GPU's memory for a queue. On the queue's own stream, HIP does such a copy
/// out of order, or crashes. For one thread at a time, with the queue's device current.
template <class Api>
class far_stream {
 public:
  explicit far_stream(int ordinal) : ordinal_{ordinal} {}

  /// Calls `issue(stream)`. Its work comes after what `own` has been given, and before what `own` is given next.
  template <class Issue>
  void insert(typename Api::stream own, const Issue& issue) const {
    before_.record(own);
    {
      const device_scope<Api> current{ordinal_};
      check<Api>(Api::wait(stream_.native(), before_.native()), "copy");
      issue(stream_.native());
      after_.record(stream_.native());
    }
    check<Api>(Api::wait(own, after_.native()), "copy");
  }

 private:
  template <class Handle, class Setting>
  [[nodiscard]] Handle make_there(Setting setting) const {
    const device_scope<Api> current{ordinal_};
    return Handle{setting};
  }

  int ordinal_;
  event<Api> before_{timing::off};
  owned_stream<Api> stream_ = make_there<owned_stream<Api>>(stream_style{.is_independent = true});
  event<Api> after_ = make_there<event<Api>>(timing::off);
};

}  // namespace hawser::detail::gpu
