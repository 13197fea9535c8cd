examples = {}
foreach name : ['custom_backend', 'custom_interceptor', 'edges', 'edges_shared', 'epoll_server', 'first_kernel']
  examples += {
    name: executable(
      name,
      name + '.cpp',
      dependencies: hawser_host_dep,
      build_by_default: programs['examples'].allowed() or programs['benchmarks'].allowed(),
    ),
  }
endforeach
