wanted = programs['examples'].allowed() or programs['benchmarks'].allowed()
examples = {}
foreach name : ['custom_backend', 'custom_interceptor', 'edges', 'edges_shared', 'epoll_server', 'first_kernel']
  examples += {name: executable(name, name + '.cpp', dependencies: hawser_host_dep, build_by_default: wanted)}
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
