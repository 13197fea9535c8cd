wanted = programs['benchmarks']
google_benchmark = dependency('benchmark', required: wanted)
tbb = dependency('tbb', required: wanted)
opencl = dependency('OpenCL', required: wanted)
starpu = dependency('starpu-1.3', include_type: 'system', required: wanted)
moodycamel = cpp.has_header('concurrentqueue/blockingconcurrentqueue.h', required: wanted)
taskflow = declare_dependency(compile_args: get_option('taskflow') == '' ? [] : ['-isystem', get_option('taskflow') / 'include'])
has_taskflow = cpp.has_header('taskflow/taskflow.hpp', dependencies: taskflow, required: wanted)
has_openmp = cpp.has_header('omp.h', args: '-fopenmp', required: wanted)
wanted = wanted.require(opencv.found(), error_message: 'the benchmarks need the core of OpenCV')
if not (wanted.allowed() and google_benchmark.found() and tbb.found() and opencl.found() and starpu.found() and moodycamel and has_taskflow and has_openmp)
  subdir_done()
endif

# Meson 1.0's own dependency does not recognise the OpenMP of Clang 19.
openmp = declare_dependency(compile_args: '-fopenmp', link_args: '-fopenmp')

# The peers get the best flags that there are. Hawser gets the plain -O2 of the build type, as a user's program would.
best_flags = ['-O3', '-DNDEBUG'] + cpp.get_supported_arguments('-march=native')
peers = static_library(
  'peers',
  'graph_peers.cpp',
  'launch_peers.cpp',
  'opencl.cpp',
  'openmp.cpp',
  'order_peers.cpp',
  'process_peers.cpp',
  cpp_args: best_flags,
  dependencies: [hawser_dep, google_benchmark, tbb, opencl, openmp, starpu, taskflow],
)

executable('instructions', 'instructions.cpp', dependencies: [hawser_host_dep, google_benchmark])

executable('small_jobs', 'small_jobs.cpp', dependencies: hawser_host_dep)

executable('traces', 'traces.cpp', include_directories: '../tests', dependencies: hawser_host_dep)

report = static_library('report', 'registered.cpp', 'report.cpp', dependencies: google_benchmark)
executable(
  'benchmarks',
  'arrays.cpp',
  'graphs.cpp',
  'launches.cpp',
  'main.cpp',
  'memory.cpp',
  'monitoring.cpp',
  'order.cpp',
  'processes.cpp',
  'programs.cpp',
  'resources.cpp',
  'tenfold.cpp',
  'tiles.cpp',
  link_with: [peers, report],
  dependencies: [hawser_host_dep, google_benchmark, opencv, openmp],
)

executable('pools', 'pools.cpp', link_with: report, dependencies: [hawser_host_dep, google_benchmark, dependency('dl')])

if hsa_runtime.found() and hipcc.found()
  subdir('hsa')
  if hip_runtime.found()
    subdir('gpu')
  endif
endif
