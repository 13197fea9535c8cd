#pragma once

#include <mpi.h>

#include <algorithm>
#include <array>
#include <climits>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <span>
#include <string_view>
#include <vector>

#include <hawser/base/detail/internals.hpp>
#include <hawser/base/error.hpp>
#include <hawser/monitor/detail/rank_report.hpp>
#include <hawser/monitor/monitor.hpp>

namespace hawser::detail::mpi {

inline constexpr const char* call = "mpi::reduce";

inline void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  ::MPI_Error_string(status, text.data(), &length);
  throw_error(errc::peer_failed, call, ": ", text.data());
}

/// Every rank's report. A rank that has failed sends nothing, and then all throw, so that none is left waiting.
[[nodiscard]] inline std::vector<monitoring::rank_report> gather(std::span<const std::byte> own, MPI_Comm ranks) {
  int count = 0;
  check(::MPI_Comm_size(ranks, &count));
  const std::uint64_t own_size = own.size();
  std::vector<std::uint64_t> wide_sizes(static_cast<std::size_t>(count));
  check(::MPI_Allgather(&own_size, 1, MPI_UINT64_T, wide_sizes.data(), 1, MPI_UINT64_T, ranks));
  std::vector<int> sizes;
  std::vector<int> starts;
  std::uint64_t total = 0;
  for (const std::uint64_t each : wide_sizes) {
    if (each == 0) throw_error(errc::peer_failed, call, ": rank ", sizes.size(), " could not make its report");
    if (each > INT_MAX - total)
      throw_error(errc::out_of_resources, call, ": the reports pass 2 GiB; lower trace_records");
    sizes.push_back(static_cast<int>(each));
    starts.push_back(static_cast<int>(total));
    total += each;
  }
  std::vector<std::byte> bytes(total);
  check(::MPI_Allgatherv(own.data(), static_cast<int>(own.size()), MPI_BYTE, bytes.data(), sizes.data(), starts.data(),
                         MPI_BYTE, ranks));
  std::vector<monitoring::rank_report> all;
  for (std::span<const std::byte> rest = bytes; const std::uint64_t each : wide_sizes) {
    all.push_back(monitoring::rank_report::decode(call, rest.first(each)));
    rest = rest.subspan(each);
  }
  return all;
}

}  // namespace hawser::detail::mpi

namespace hawser::mpi {

/// One report of a region over all ranks, the same on each. Collective.
///
/// A device that ranks share counts once, and so does the time in which several keep it busy. That takes their traces:
/// if one has dropped records, the times are only summed, and marked as not exact. Throws `errc::invalid_argument` on
/// every rank if none has the region.
template <monitor_source... Sources>
[[nodiscard]] region_report reduce(const monitor<Sources...>& source, std::string_view region, MPI_Comm ranks) {
  using detail::monitoring::rank_report;
  int started = 0;
  int ended = 0;
  ::MPI_Initialized(&started);
  ::MPI_Finalized(&ended);
  if (started == 0 || ended != 0 || ranks == MPI_COMM_NULL) {
    detail::throw_error(errc::invalid_argument, detail::mpi::call,
                        ": it needs a communicator, between MPI_Init and MPI_Finalize");
  }

  rank_report own;
  std::vector<std::byte> brief;
  try {
    own = detail::internals::read_records(
        source, [region](const auto& all, auto now) { return rank_report::of(all, region, now); });
    brief = own.encode([](const device_info& /*device*/) { return false; });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): gather tells every rank
  }
  const std::vector<rank_report> briefs = detail::mpi::gather(brief, ranks);
  if (std::ranges::none_of(briefs, &rank_report::has_region)) {
    detail::throw_error(errc::invalid_argument, detail::mpi::call, ": no rank has a region named ",
                        detail::monitoring::json_string(region));
  }

  const auto is_shared = [&briefs](const device_info& device) {
    return std::ranges::count_if(briefs, [&device](const rank_report& rank) {
             return std::ranges::any_of(
                 rank.totals.devices, [&device](const device_report& each) { return each.device.uuid == device.uuid; });
           }) > 1;
  };
  std::vector<rank_report> all = detail::mpi::gather(own.encode(is_shared), ranks);
  return detail::monitoring::merge(region, all);
}

}  // namespace hawser::mpi
