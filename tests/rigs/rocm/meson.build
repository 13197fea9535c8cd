# The stand-in plays the kernel and the hardware, so no sanitizer looks into it.
standin = shared_module(
  'standin',
  'standin/aql.cpp',
  'standin/driver.cpp',
  'standin/events.cpp',
  'standin/fence_check.cpp',
  'standin/interpose.cpp',
  'standin/kernels.cpp',
  'standin/memory.cpp',
  'standin/pages.cpp',
  'standin/runtime_twins.cpp',
  'standin/sdma.cpp',
  'standin/settings.cpp',
  'standin/topology.cpp',
  include_directories: include_directories('standin/compat', is_system: true),
  cpp_args: unsanitized,
  link_args: unsanitized,
  gnu_symbol_visibility: 'hidden',
  dependencies: [dependency('threads'), hsa_runtime.partial_dependency(compile_args: true, includes: true)],
  kwargs: as_one,
  build_by_default: false,
)
rig_folder = meson.current_build_dir()
rig_dep = declare_dependency(include_directories: include_directories('.'))
