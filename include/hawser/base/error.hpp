#pragma once

#include <exception>
#include <initializer_list>
#include <string>
#include <system_error>
#include <type_traits>

#include <hawser/base/detail/text.hpp>

namespace hawser {

/// Why a call failed. Compare with `error::code()`. The numbers never change.
enum class errc {          // NOLINT(performance-enum-size): an error_code holds an int
  out_of_range = 1,        ///< An offset or a count reaches outside a buffer.
  out_of_memory = 2,       ///< The device cannot supply the memory.
  invalid_argument = 3,    ///< The call makes no sense as written.
  no_device = 4,           ///< No such device, or its driver is absent.
  bad_handle = 5,          ///< A handle or a message from another process cannot be used.
  peer_lost = 6,           ///< A process that could advance the signal died, or the last one left.
  abandoned = 7,           ///< Nothing is left that could advance the signal.
  cancelled = 8,           ///< The queue was cancelled before the command started.
  would_deadlock = 9,      ///< Nothing could ever end the wait.
  out_of_resources = 10,   ///< The system refused a thread or a descriptor, or a signal has too many holders.
  bad_packet = 11,         ///< An AQL packet is malformed.
  packet_failed = 12,      ///< An AQL packet, or one that it depends on, did not complete.
  peer_failed = 13,        ///< Another process failed the signal, with an exception that has no code.
  channel_closed = 14,     ///< The other end of the channel has gone.
  no_listener = 15,        ///< Nothing listens at the path.
  path_in_use = 16,        ///< A live socket, or another kind of file, is at the path.
  permission_denied = 17,  ///< The system refused access to a file.
  device_failed = 18,      ///< A kernel trapped, the device faulted, or its runtime failed in some other way.
  bad_code_object = 19,    ///< A code object is damaged or is for another device.
  not_supported = 20,      ///< The installed runtime or driver cannot do this.
  ambiguous_order = 21,    ///< The host writes bytes that an earlier command, which waits for a signal, also uses.
};

}  // namespace hawser

template <>
struct std::is_error_code_enum<hawser::errc> : std::true_type {};

// Categories compare by address and exceptions by type, so both stay visible across shared libraries.
#pragma GCC visibility push(default)

namespace hawser {
namespace detail {

class errc_category final : public std::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "hawser"; }

  [[nodiscard]] std::string message(int code) const override {
    switch (static_cast<errc>(code)) {
      case errc::out_of_range: return "out of range";
      case errc::out_of_memory: return "out of memory";
      case errc::invalid_argument: return "invalid argument";
      case errc::no_device: return "no device";
      case errc::bad_handle: return "bad handle";
      case errc::peer_lost: return "peer lost";
      case errc::abandoned: return "abandoned";
      case errc::cancelled: return "cancelled";
      case errc::would_deadlock: return "would deadlock";
      case errc::out_of_resources: return "out of resources";
      case errc::bad_packet: return "bad packet";
      case errc::packet_failed: return "packet failed";
      case errc::peer_failed: return "peer failed";
      case errc::channel_closed: return "channel closed";
      case errc::no_listener: return "no listener";
      case errc::path_in_use: return "path in use";
      case errc::permission_denied: return "permission denied";
      case errc::device_failed: return "device failed";
      case errc::bad_code_object: return "bad code object";
      case errc::not_supported: return "not supported";
      case errc::ambiguous_order: return "ambiguous order";
    }
    return concat("unknown error ", code);
  }
};

}  // namespace detail

/// The category of every `errc`. It is never destroyed, so destructors of static objects may use it.
[[nodiscard]] inline const std::error_category& error_category() noexcept {
  static const union immortal {
    constexpr immortal() : category{} {}
    ~immortal() {}  // NOLINT(modernize-use-equals-default): a defaulted one would be deleted
    detail::errc_category category;
  } instance;
  return instance.category;
}

/// The code as a `std::error_code`, in Hawser's category.
[[nodiscard]] inline std::error_code make_error_code(errc code) noexcept {
  return {static_cast<int>(code), error_category()};
}

/// What the library throws. The message names the call, the numbers and, where one is known, the remedy.
class error : public std::system_error {
 public:
  /// An error with that code, whose `what()` starts with the message.
  error(errc code, const std::string& message) : std::system_error{make_error_code(code), message} {}
};

}  // namespace hawser

#pragma GCC visibility pop

namespace hawser::detail {

[[noreturn, gnu::cold, gnu::noinline]] inline void throw_joined(errc code, std::initializer_list<text_part> parts) {
  throw error{code, join(parts)};
}

/// Throws `error`. Out of line, so that a check costs its caller one branch.
template <class... Parts>
// NOLINTNEXTLINE(performance-unnecessary-value-param): a reference would force the caller's numbers into memory
[[noreturn, gnu::cold, gnu::noinline]] void throw_error(errc code, Parts... parts) {
  throw_joined(code, {"hawser: ", parts...});
}

[[nodiscard, gnu::cold, gnu::noinline]] inline std::exception_ptr make_joined(
    errc code, std::initializer_list<text_part> parts) noexcept {
  try {
    return std::make_exception_ptr(error{code, join(parts)});
  } catch (...) {
    return std::current_exception();
  }
}

/// An `error` as a value; `std::bad_alloc` if there is no memory for its text.
template <class... Parts>
[[nodiscard]] std::exception_ptr make_error(errc code, const Parts&... parts) noexcept {
  return make_joined(code, {"hawser: ", parts...});
}

/// Whether `cause`, which must not be null, is a `std::system_error` with that code.
[[nodiscard, gnu::cold]] inline bool has_code(const std::exception_ptr& cause, errc code) noexcept {
  try {
    std::rethrow_exception(cause);
  } catch (const std::system_error& found) {
    return found.code() == code;
  } catch (...) {
    return false;
  }
}

/// Gives an error to a user's callback, if there is one. What that throws has nowhere to go.
template <class Callback>
void report(const Callback& on_error, const std::exception_ptr& cause) noexcept {
  try {
    if (on_error) on_error(cause);
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

[[nodiscard]] inline std::string errno_text(int number) { return std::generic_category().message(number); }

}  // namespace hawser::detail
