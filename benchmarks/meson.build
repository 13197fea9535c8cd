wanted = programs['benchmarks']
google_benchmark = dependency('benchmark', required: wanted)
tbb = dependency('tbb', required: wanted)
opencl = dependency('OpenCL', required: wanted)
openmp = dependency('openmp', required: wanted)
moodycamel = cpp.has_header('concurrentqueue/blockingconcurrentqueue.h', required: wanted)
if not (google_benchmark.found() and tbb.found() and opencl.found() and openmp.found() and moodycamel)
  subdir_done()
endif

# The peers get the best flags that there are. Hawser gets the plain -O2 of the build type, as a user's program would.
peers = static_library(
  'peers',
  'launch_peers.cpp',
  'opencl.cpp',
  'openmp.cpp',
  cpp_args: ['-O3', '-DNDEBUG'] + cpp.get_supported_arguments('-march=native'),
  dependencies: [hawser_dep, google_benchmark, tbb, opencl, openmp],
)

executable('instructions', 'instructions.cpp', dependencies: [hawser_host_dep, google_benchmark])

executable(
  'benchmarks',
  'arrays.cpp',
  'launches.cpp',
  'programs.cpp',
  'report.cpp',
  'resources.cpp',
  link_with: peers,
  dependencies: [hawser_host_dep, google_benchmark, openmp],
)
