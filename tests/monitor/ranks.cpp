// Reductions of known figures, under mpirun on one machine. Any rank that finds a wrong one ends the run.

#include <mpi.h>

#include <cstdio>
#include <exception>
#include <string>

#include <hawser/interop/mpi.hpp>

#include "monitor/fixture.hpp"
#include "support/peer.hpp"

namespace {

using hawser::activity_kind;

/// Every rank has a device of its own, and runs a kernel on a shared one that overlaps the next rank's by half.
hawser::region_report reduce_script(int rank, std::size_t trace_records) {
  const scripted_source script;
  const hawser::monitor m{{.trace_records = trace_records}, script};
  {
    const auto visit = m.region("work");
    MPI_Barrier(MPI_COMM_WORLD);
    time_point start = let_pass(nanoseconds{10'000});
    MPI_Bcast(&start, sizeof start, MPI_BYTE, 0, MPI_COMM_WORLD);
    script.add("shared", activity_kind::kernel, start, 50 * rank, (50 * rank) + 100);
    script.add("shared", activity_kind::memory, start, 0, 1000);
    script.add("own " + std::to_string(rank), activity_kind::kernel, start, 0, 10 + rank);
    static_cast<void>(m.in_runtime());
  }
  return hawser::mpi::reduce(m, "work", MPI_COMM_WORLD);
}

template <class Work>
bool is_refused(Work work) try {
  work();
  return false;
} catch (const hawser::error& refusal) {
  return refusal.code() == hawser::errc::invalid_argument;
}

}  // namespace

int main(int argc, char** argv) try {
  const hawser::monitor m;
  expect(is_refused([&m] { static_cast<void>(hawser::mpi::reduce(m, "total", MPI_COMM_WORLD)); }));
  int granted = 0;
  int rank = 0;
  int ranks = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  const auto count = static_cast<std::size_t>(ranks);

  const hawser::region_report all = reduce_script(rank, 100);
  const nanoseconds kernels{50 * (ranks + 1)};
  expect(all.processes == count && all.threads == count && all.runtime_calls == count);
  expect(all.devices.size() == count + 1 && all.devices[0].exact);
  expect(all.devices[0].time == hawser::device_time{kernels, nanoseconds{1000} - kernels});
  expect(all.devices.back().time.kernel == nanoseconds{10 + ranks - 1});

  const hawser::region_report rough = reduce_script(rank, rank == 1 ? 0 : 100);
  expect(!rough.devices[0].exact && rough.devices[0].time.kernel == nanoseconds{100 * ranks});
  expect(rough.devices[2].exact && rough.devices[2].time.kernel == nanoseconds{11});

  if (rank == 1) static_cast<void>(m.region("one rank's"));
  const hawser::region_report lone = hawser::mpi::reduce(m, "one rank's", MPI_COMM_WORLD);
  expect(lone.visits == 1 && lone.process_balance == 1.0 / ranks);
  expect(is_refused([&m] { static_cast<void>(hawser::mpi::reduce(m, "nobody's", MPI_COMM_WORLD)); }));
  return MPI_Finalize();
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
