#pragma once

#include <algorithm>
#include <climits>
#include <cstdlib>
#include <string>
#include <string_view>

#include <hawser/os/cpu_mask.hpp>
#include <hawser/os/machine.hpp>

namespace hawser::detail {

/// The CPUs' worth of time, rounded up, that the control group at `path` in a hierarchy and its ancestors allow.
[[nodiscard, gnu::cold]] inline unsigned cpu_quota_in(std::string_view hierarchy, std::string_view path) {
  unsigned least = UINT_MAX;
  for (;; path = path.substr(0, std::min(path.rfind('/'), path.size() - 1))) {
    const auto line = [&](const char* file) { return read_line(join({hierarchy, path, file}).c_str()); };
    const std::string both = join({line("/cpu.max"), line("/cpu.cfs_quota_us"), " ", line("/cpu.cfs_period_us")});
    char* rest = nullptr;
    const long long quota = std::strtoll(both.c_str(), &rest, 10);  // "max" or -1 if there is none
    if (const long long period = std::strtoll(rest, nullptr, 10); quota > 0 && period > 0)
      least = static_cast<unsigned>(std::min<long long>(least, ((quota - 1) / period) + 1));
    if (path.empty()) return least;
  }
}

/// How many threads the process can keep running: its CPUs, or fewer under a container's quota.
[[nodiscard, gnu::cold]] inline unsigned usable_cpus() {
  const char* const groups = "/proc/self/cgroup";
  const std::string version_1 =
      join({read_line(groups, ":cpu:"), read_line(groups, ":cpu,cpuacct:"), read_line(groups, ":cpuacct,cpu:")});
  const unsigned quota = version_1.empty() ? cpu_quota_in("/sys/fs/cgroup", read_line(groups, "0::"))
                                           : cpu_quota_in("/sys/fs/cgroup/cpu", version_1);
  return std::min(quota, cpu_mask::of_process().count());
}

}  // namespace hawser::detail
