#pragma once

#include <cstddef>
#include <source_location>
#include <string>
#include <string_view>

#include <hawser/base/detail/text.hpp>

namespace hawser::detail::monitoring {

/// Turns the compiler's spelling of a functor's type into a name for a timeline. An unnamed namespace is left out. A
/// lambda has no name, and is called after the line that submitted it.
class command_names {
 public:
  /// The result is valid until the next call.
  [[nodiscard]] std::string_view shown(std::string_view type, std::source_location where) {
    if (type.find_first_of("({<") == std::string_view::npos) return type;
    if (!lambda_in(type).empty()) {
      const std::string_view path = where.file_name();
      return text_ = where.line() == 0 ? "lambda"
                                       : concat("lambda at ", path.substr(path.rfind('/') + 1), ":", where.line());
    }
    text_ = type;
    for (const std::string_view unnamed : {"{anonymous}::", "(anonymous namespace)::"}) {
      for (std::size_t at = text_.find(unnamed); at != std::string::npos; at = text_.find(unnamed, at))
        text_.erase(at, unnamed.size());
    }
    return text_;
  }

 private:
  std::string text_;
};

}  // namespace hawser::detail::monitoring
