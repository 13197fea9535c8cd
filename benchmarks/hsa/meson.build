custom_target(
  input: '../../examples/hsa_launch.hip',
  output: 'scale.co',
  command: [hipcc, '--genco', '--offload-arch=gfx90a', '-O2', '@INPUT@', '-o', '@OUTPUT@'],
  build_by_default: true,
)
shared_module('table_tool', 'table_tool.cpp')

hsa_deps = [hawser_hsa_dep, rig_dep, google_benchmark]
executable(
  'benchmarks',
  'main.cpp',
  link_with: [static_library('peers', 'peers.cpp', cpp_args: best_flags, dependencies: hsa_deps), report],
  dependencies: hsa_deps,
)
