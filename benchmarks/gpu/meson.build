# hipcc finds a real GPU's architecture by itself.
target = import('fs').exists('/dev/kfd') ? [] : ['--offload-arch=gfx90a']
objects = []
foreach name : ['arrays', 'submissions', 'tiles']
  objects += custom_target(
    input: name + '.hip',
    output: name + '.o',
    depfile: name + '.d',
    command: [
      [hipcc, '-std=c++20', '-O2', '-fPIC', target, '-DHAWSER_BACKEND=hip', component_flags['hip']],
      ['-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'tests/rigs/rocm'],
      ['-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
endforeach
executable('benchmarks', 'main.cpp', objects, link_with: report, dependencies: [hawser_hip_dep, hawser_hsa_dep, rig_dep])

second = get_option('second_rocm')
if second != ''
  executable(
    'benchmarks_on_second',
    'main.cpp',
    objects,
    cpp_args: component_flags['hip'],
    link_with: report,
    link_args: [second / 'lib/libamdhip64.so', '-Wl,--allow-shlib-undefined'],
    dependencies: [hawser_hsa_dep, rig_dep],
  )
endif
