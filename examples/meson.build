wanted = programs['examples'].allowed()
names = ['custom_backend', 'custom_interceptor', 'edges', 'edges_shared', 'epoll_server', 'first_kernel']
names += ['histogram', 'matrix_product', 'recovering_server', 'solver', 'stencil', 'dpu_input', 'v4l2_edges', 'camera_pipeline']
examples = {}
foreach name : names
  built = wanted or (name == 'edges' and programs['benchmarks'].allowed())
  level = name.contains('edges') ? optimised : {}
  examples += {name: executable(name, name + '.cpp', dependencies: hawser_host_dep, build_by_default: built, kwargs: level)}
endforeach

# The same sources on the checked backend. The short ones are not worth optimising.
checked_examples = {}
foreach name : ['custom_interceptor', 'edges', 'edges_shared', 'epoll_server', 'first_kernel']
  checked_examples += {
    name: executable(
      name + '_checked',
      name + '.cpp',
      cpp_args: '-DHAWSER_BACKEND=checked',
      dependencies: hawser_checked_dep,
      build_by_default: name == 'edges' and programs['benchmarks'].allowed(),
      kwargs: name.contains('edges') ? optimised : unoptimised,
    ),
  }
endforeach

played_pipeline = executable(
  'camera_pipeline_played',
  'camera_pipeline.cpp',
  cpp_args: '-DPLAY_THE_BOARD',
  dependencies: hawser_checked_dep,
  build_by_default: false,
  kwargs: unoptimised,
)

flags = []
libraries = [hawser_host_dep]
foreach name : ['hsa', 'hip', 'papi']
  if name in components
    flags += '-DWITH_' + name.to_upper()
    libraries += get_variable(f'hawser_@name@_dep')
  endif
endforeach
libraries += dependency('dl')
info = executable('info', 'info.cpp', cpp_args: flags, dependencies: libraries, build_by_default: wanted, kwargs: unoptimised)

short = {'dependencies': hawser_host_dep, 'build_by_default': wanted} + unoptimised
interop_examples = {}
foreach name : ['asio_await', 'pmr_vector']
  interop_examples += {name: executable(name, name + '.cpp', kwargs: short)}
endforeach

has_dlpack = cpp.has_header('dlpack/dlpack.h')
if has_dlpack
  dlpack_numpy = shared_module('dlpack_numpy', 'dlpack_numpy.cpp', kwargs: short)
endif

if mpi.found()
  halo_exchange = executable('halo_exchange', 'halo_exchange.cpp', dependencies: [hawser_host_dep, mpi], build_by_default: wanted)
endif

if hsa_runtime.found()
  hsa_launch = executable('hsa_launch', 'hsa_launch.cpp', dependencies: hawser_hsa_dep, build_by_default: wanted)
  hsa_tool = shared_module('hsa_tool', 'hsa_tool.cpp', dependencies: hawser_hsa_dep, build_by_default: wanted)
  hsa_trace_tool = shared_module('hsa_trace_tool', 'hsa_trace_tool.cpp', dependencies: hawser_hsa_dep, build_by_default: wanted)
endif
