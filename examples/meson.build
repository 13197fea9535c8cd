wanted = programs['examples'].allowed()
names = ['custom_backend', 'custom_interceptor', 'edges', 'edges_shared', 'epoll_server', 'first_kernel']
names += ['dpu_input', 'v4l2_edges']
examples = {}
foreach name : names
  built = wanted or (name == 'edges' and programs['benchmarks'].allowed())
  examples += {name: executable(name, name + '.cpp', dependencies: hawser_host_dep, build_by_default: built, kwargs: optimised)}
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
      override_options: name.contains('edges') ? [] : ['optimization=0'],
    ),
  }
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
