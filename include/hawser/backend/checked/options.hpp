#pragma once

#include <charconv>
#include <cstdlib>
#include <string_view>

#include <hawser/base/error.hpp>

namespace hawser {

/// For `device<checked_backend>{options}`. What is left at its default is read from the environment.
struct checked_options {
  /// Whether a sync covers the whole allocation, as on a dma-heap. `HAWSER_CHECKED_WHOLE_SYNCS=1`.
  bool whole_syncs = false;

  /// If it is not 0, what the process exits with after a hazard on this device. `HAWSER_CHECKED_EXIT_STATUS=N`.
  int exit_status = 0;
};

namespace detail::checked {

/// 0 if it is unset or empty.
[[nodiscard]] inline int number_from_environment(const char* name, int highest) {
  const char* const found = std::getenv(name);  // NOLINT(concurrency-mt-unsafe): the library never changes it
  const std::string_view text = found != nullptr ? found : "";
  int number = 0;
  const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (text.empty() || (failure == std::errc{} && end == text.data() + text.size() && number >= 0 && number <= highest))
    return number;
  throw_error(errc::invalid_argument, "device: ", name, " is '", printable(text), "', and must be a number from 0 to ",
              highest);
}

[[nodiscard]] inline checked_options completed(checked_options given) {
  constexpr int highest_status = 255;
  if (given.exit_status < 0 || given.exit_status > highest_status) {
    throw_error(errc::invalid_argument, "device: exit_status is ", given.exit_status, ", and must be from 0 to ",
                highest_status);
  }
  if (!given.whole_syncs) given.whole_syncs = number_from_environment("HAWSER_CHECKED_WHOLE_SYNCS", 1) != 0;
  if (given.exit_status == 0) given.exit_status = number_from_environment("HAWSER_CHECKED_EXIT_STATUS", highest_status);
  return given;
}

}  // namespace detail::checked
}  // namespace hawser
