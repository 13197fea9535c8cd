#pragma once

#include <dirent.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include <hawser/os/large_files.hpp>

namespace hawser::detail {

/// The names in a folder that do not start with a dot, in alphabetical order; none if it cannot be read.
[[nodiscard]] inline std::vector<std::string> list_folder(const char* path) {
  std::vector<std::string> names;
  const auto close = [](DIR* entries) { ::closedir(entries); };
  if (const std::unique_ptr<DIR, decltype(close)> entries{::opendir(path), close}) {
    while (const auto* const entry = large::readdir(entries.get())) {
      if (entry->d_name[0] != '.') names.emplace_back(entry->d_name);
    }
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace hawser::detail
