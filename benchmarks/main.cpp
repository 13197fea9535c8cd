// The jobs of the host backend, and their targets.

#include <vector>

#include "report.hpp"
#include "support.hpp"

namespace {

std::vector<job> jobs() {
  const std::vector<row> against_openmp{{"hawser"}, {"OpenMP", 0.95}};
  const std::vector<row> against_ffmpeg{{"hawser"}, {"ffmpeg", 5}, {"only reading and writing"}};
  const std::vector<row> against_the_host{{"checked"}, {"host", 1 / 10.0}};
  const std::vector<row> by_queues{{"1 queue"}, {"1 of 200"}, {"2 in turn"}, {"20 in turn"}, {"200 in turn"}};
  const std::vector<row> against_memcpy{{"hawser"}, {"memcpy", 0.8}};
  const std::vector<row> against_mlock{{"a hit in the cache"}, {"mlock and munlock", 10}, {"mlock_pinner"}};
  const std::vector<row> tenfold{{"ten times"}, {"usual", 1 / 3.0}};
  return {
      {"streamed",
       "Streamed small launches, each with a buffer",
       nanoseconds,
       31,
       {{"hawser"},
        {"hawser, 64 items and 3 buffers"},
        {"bare ring"},
        {"moodycamel"},
        {"moodycamel, bulk dequeue", 3},
        {"TBB"},
        {"OpenMP tasks"},
        {"StarPU"},
        {"PoCL", 50}}},
      {"crowded", "The same, beside a busy process", nanoseconds, 31, {{"hawser"}, {"moodycamel, bulk dequeue", 2}}},
      {"replay",
       "A chain of 100 small launches as a graph, for each",
       nanoseconds,
       31,
       {{"hawser"}, {"hawser, streamed"}, {"bare ring", 0.5}, {"Taskflow", 10}, {"TBB's flow graph", 10}}},
      {"solver",
       "Conjugate gradients for 200 unknowns",
       {"us", 1e6},
       31,
       {{"hawser"}, {"OpenMP", 1}, {"plain loops on one thread"}}},
      {"ring of slices",
       "A producer and a consumer over 8 slices, for each task",
       nanoseconds,
       31,
       {{"hawser"}, {"hawser, with hand-placed waits", 1}, {"OpenMP tasks", 8}, {"StarPU", 8}}},
      {"slices", "A launch on one of so many slices in use", nanoseconds, 5, {{"1,000"}, {"10,000"}, {"100,000"}}},
      {"round trip", "Launch and wait", nanoseconds, 31, {{"hawser"}, {"two spinning words", 1 / 1.1}, {"PoCL"}}},
      {"one core", "Launch and wait, all on one core", nanoseconds, 31, {{"hawser"}, {"condition variable", 1 / 1.5}}},
      {"queues streamed", "Streamed launches, by queues", nanoseconds, 31, by_queues},
      {"queues round trip", "Launch and wait, by queues", nanoseconds, 31, by_queues},
      {"copy", "Copy, 256 MiB an array", milliseconds, 31, against_openmp},
      {"scale", "Scale", milliseconds, 31, against_openmp},
      {"add", "Add", milliseconds, 31, against_openmp},
      {"triad", "Triad", milliseconds, 31, against_openmp},
      {"dot", "Dot", milliseconds, 31, against_openmp},
      {"ordered dot", "Dot, with the terms kept in order", milliseconds, 31, {{"hawser"}, {"OpenMP"}}},
      {"histogram", "A histogram of 16 MiB, in bins for each tile", milliseconds, 21, against_openmp},
      {"atomics", "The same, in shared bins", milliseconds, 5, against_openmp},
      {"transpose", "A tiled transpose of 4000 x 4000 floats", milliseconds, 21, against_openmp},
      {"product", "A tiled product of 608 x 608 floats", milliseconds, 21, against_openmp},
      {"plane",
       "A strided copy of a 1080p plane",
       {"us", 1e6},
       21,
       {{"hawser, a command"}, {"cv::Mat::copyTo", 0.95}, {"hawser, a host copy"}}},
      {"strided", "A kernel on 500 x 200 floats", {"us", 1e6}, 21, {{"strided"}, {"pointers", 1 / 1.05}}},
      {"uncached write 4 KiB", "An uncached write of 4 KiB", nanoseconds, 31, against_memcpy},
      {"uncached write 150 KiB", "An uncached write of 150 KiB", nanoseconds, 31, against_memcpy},
      {"uncached write 3 MiB", "An uncached write of 3 MiB", nanoseconds, 31, against_memcpy},
      {"uncached write 64 MiB", "An uncached write of 64 MiB", nanoseconds, 31, against_memcpy},
      {"uncached read 4 KiB", "An uncached read of 4 KiB", nanoseconds, 31, against_memcpy},
      {"uncached read 150 KiB", "An uncached read of 150 KiB", nanoseconds, 31, against_memcpy},
      {"uncached read 3 MiB", "An uncached read of 3 MiB", nanoseconds, 31, against_memcpy},
      {"uncached read 64 MiB", "An uncached read of 64 MiB", nanoseconds, 31, against_memcpy},
      {"pin 4 KiB", "Pinning and releasing 4 KiB", nanoseconds, 31, against_mlock},
      {"pin 64 KiB", "Pinning and releasing 64 KiB", nanoseconds, 31, against_mlock},
      {"interceptor",
       "A launch, on both threads",
       {"instructions", 1},
       1,
       {{"concurrent pass-through"}, {"plain queue", 1 / 1.02}}},
      {"edges 720p", "edges, a 720p frame", milliseconds, 5, against_ffmpeg},
      {"edges 4K", "edges, a 4K frame", milliseconds, 5, against_ffmpeg},
      {"checked 720p", "edges on the checked backend, a 720p frame", milliseconds, 5, against_the_host},
      {"checked 4K", "The same, a 4K frame", milliseconds, 5, against_the_host},
      {"checked growth", "Its peak memory", {"MiB", 1.0 / 1024}, 1, {{"after 100,000 frames"}, {"after 10,000", 0.95}}},
      {"monitor",
       "Monitoring a streamed launch",
       nanoseconds,
       31,
       {{"added by a monitor"}, {"the same, with no trace"}, {"moodycamel", 1 / 1.5}}},
      {"monitor off", "A streamed launch", nanoseconds, 31, {{"switched off"}, {"no monitor", 1 / 1.1}}},
      {"monitor edges", "edges, a 720p frame", milliseconds, 31, {{"with --trace"}, {"without", 1 / 1.02}}},
      {"efficiency",
       "efficiency_of n records, over n log2 n",
       nanoseconds,
       5,
       {{"10,000"}, {"100,000"}, {"1,000,000"}, {"10,000,000"}}},
      {"process round trip",
       "A round trip between two processes",
       nanoseconds,
       31,
       {{"hawser"},
        {"two spinning words", 1 / 1.1},
        {"POSIX semaphore", 100},
        {"eventfd", 100},
        {"hawser, to a queue"},
        {"hawser, to a pollable"}}},
      {"process one core",
       "The same, all on one core",
       nanoseconds,
       31,
       {{"hawser"}, {"POSIX semaphore", 1 / 1.5}, {"eventfd"}}},
      {"frame", "Handing over a frame that is attached already", nanoseconds, 31, {{"4 KiB"}, {"64 MiB"}}},
      {"new frame",
       "Handing over a frame with its handle",
       nanoseconds,
       31,
       {{"4 KiB"}, {"64 MiB"}, {"4 KiB, reading both ends"}, {"64 MiB, reading both ends"}}},
      {"death",
       "From killing a peer to knowing it, the worst of 10",
       milliseconds,
       3,
       {{"a thread", {}, 100},
        {"a queue", {}, 100},
        {"a pollable", {}, 100},
        {"a thread; the peer has 1 GiB"},
        {"that peer's socket closing"}}},
      {"idle",
       "Doing nothing",
       {"% of a core", 100},
       3,
       {{"a queue after its last command", {}, 1},
        {"a thread and a queue, waiting", {}, 1},
        {"a thread, on a shared signal", {}, 1},
        {"pollables, on 100 of them", {}, 1}}},
      {"tenfold pool", "An allocation that waits, beside 10,000 live blocks", nanoseconds, 5, tenfold},
      {"tenfold token", "A turn of a token among 10 checked queues", nanoseconds, 5, tenfold},
      {"tenfold queues", "A command on one of 30 busy checked queues", nanoseconds, 5, tenfold},
      {"tenfold regions", "A visit to one of 2,000 open regions", nanoseconds, 5, tenfold},
      {"tenfold signals", "One of 2,000 signals on a cancelled queue", nanoseconds, 5, tenfold},
      {"tenfold wait", "One of 200 points of a wait_all, reached in turn", nanoseconds, 5, tenfold},
      {"tenfold idle", "Pollables on 500 idle shared signals", {"% of a core", 100}, 1, tenfold},
      {"growth", "Memory gained over 100 million commands", {"KiB", 1.0 / 1024}, 1, {{"hawser", {}, 1024}}},
  };
}

}  // namespace

int main(int argc, char** argv) {
  register_launches();
  register_launch_peers();
  register_graphs();
  register_graph_peers();
  register_order();
  register_order_peers();
  register_opencl();
  register_arrays();
  register_tiles();
  register_memory();
  register_monitoring();
  register_resources();
  register_tenfold();
  register_programs();
  register_processes();
  register_process_peers();
  return report(argc, argv, jobs());
}
