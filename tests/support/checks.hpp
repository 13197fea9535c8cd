#pragma once

#include <exception>
#include <stdexcept>
#include <string>
#include <string_view>
#include <system_error>
#include <vector>

#include <doctest/doctest.h>

#include <hawser/error.hpp>
#include <hawser/sync/point.hpp>

/// What a function threw, for comparing with a code or searching for a text.
struct outcome {
  std::error_code code;
  std::string message = "nothing was thrown";

  [[nodiscard]] bool mentions(std::string_view text) const { return message.find(text) != std::string::npos; }

  friend bool operator==(const outcome& self, hawser::errc expected) { return self.code == expected; }
  friend bool operator==(const outcome& self, const char* expected) { return self.message == expected; }
  friend doctest::String toString(const outcome& self) { return self.message.c_str(); }  // NOLINT(*-naming)
};

template <class Function>
outcome thrown_by(Function function) {
  try {
    function();
  } catch (const hawser::error& failure) {
    return {.code = failure.code(), .message = failure.what()};
  } catch (const std::exception& failure) {
    return {.code = {}, .message = failure.what()};
  }
  return {};
}

#define THROWN_BY(...) thrown_by([&] { static_cast<void>(__VA_ARGS__); })

inline outcome failure_of(const hawser::point& target) { return THROWN_BY(target.wait()); }

inline outcome failure_of(const std::exception_ptr& error) {
  return error ? THROWN_BY(std::rethrow_exception(error)) : outcome{};
}

inline std::exception_ptr boom(const char* text = "boom") { return std::make_exception_ptr(std::runtime_error{text}); }

[[noreturn]] inline void throw_boom() { std::rethrow_exception(boom()); }

template <class Buffer>
std::vector<typename Buffer::value_type> contents(const Buffer& source) {
  std::vector<typename Buffer::value_type> values(source.size());
  source.copy_to_host(values);
  return values;
}

inline bool reached(const hawser::point& target) { return target.status() == hawser::wait_status::reached; }
inline bool pending(const hawser::point& target) { return target.status() == hawser::wait_status::pending; }
inline bool failed(const hawser::point& target) { return target.status() == hawser::wait_status::failed; }
