wanted = programs['examples'].allowed()
names = ['custom_backend', 'custom_interceptor', 'edges', 'edges_shared', 'epoll_server', 'first_kernel']
names += ['dpu_input', 'v4l2_edges']
examples = {}
foreach name : names
  built = wanted or (name == 'edges' and programs['benchmarks'].allowed())
  examples += {name: executable(name, name + '.cpp', dependencies: hawser_host_dep, build_by_default: built, kwargs: optimised)}
endforeach

if hsa_runtime.found()
  hsa_launch = executable('hsa_launch', 'hsa_launch.cpp', dependencies: hawser_hsa_dep, build_by_default: wanted)

  # It is loaded into programs that have no sanitizer.
  hsa_tool = shared_module(
    'hsa_tool',
    'hsa_tool.cpp',
    cpp_args: unsanitized,
    link_args: unsanitized,
    dependencies: hawser_hsa_dep,
    build_by_default: wanted,
  )
endif
