kernel_folder = {}
kernels = []

if not hsa_runtime.found() or not hipcc.found()
  test('hsa', python, args: skip + 'needs hsa-runtime64 and hipcc', suite: 'hsa')
  subdir_done()
endif

# The tests use a real GPU if there is one. Those that inject faults or check the rig itself stay on the rig.
has_gpu = import('fs').exists('/dev/kfd')
architecture = 'gfx90a'
if has_gpu
  architecture = run_command('rocm_agent_enumerator', '-t', 'GPU', check: true).stdout().split()[-1]
endif

clang_hip = ['-x', 'hip']
if hipcc.full_path() == '/usr/bin/hipcc'
  clang_hip += ['--rocm-path=/usr', '--rocm-device-lib-path=/usr/lib/@0@-linux-gnu/amdgcn/bitcode'.format(host_machine.cpu())]
endif

# Debian's hipcc cannot link code object version 5.
clang = find_program('clang++-19', required: false)
genco = [hipcc, '--genco']
newer_genco = genco
if clang.found() and hipcc.full_path() == '/usr/bin/hipcc'
  newer_genco = [clang, clang_hip, '--cuda-device-only']
endif

foreach build, flags : {
  'bundle': ['--offload-arch=gfx700', '--offload-arch=gfx90a', '--offload-arch=' + architecture],
  'foreign': ['--offload-arch=gfx700', '--offload-arch=gfx701'],
  'version4': ['--offload-arch=' + architecture, '--no-gpu-bundle-output', '-mcode-object-version=4'],
  'version5': ['--offload-arch=' + architecture, '--no-gpu-bundle-output', '-mcode-object-version=5'],
}
  kernels += custom_target(
    input: 'kernels.hip',
    output: build + '.co',
    command: [build == 'version5' ? newer_genco : genco, '-O2', flags, '@INPUT@', '-o', '@OUTPUT@'],
    depend_files: ['kernels.hpp', '../../examples/hsa_launch.hip'],
    build_by_default: true,
  )
endforeach

kernel_folder = {'HAWSER_TEST_KERNELS': meson.current_build_dir()}

hsa_dep = declare_dependency(include_directories: '.', dependencies: [hawser_hsa_dep, rig_dep])
aligned_alloc = static_library('aligned_alloc', 'aligned_alloc.cpp', cpp_args: unsanitized)
hsa_suite_dep = declare_dependency(link_whole: aligned_alloc, dependencies: hsa_dep)
options = {'cpp_args': '-DHAWSER_BACKEND=hsa', 'dependencies': [suite_dep, hsa_suite_dep]}
on_any_gpu = executable('hsa', 'code_objects.cpp', 'launches.cpp', 'memory.cpp', 'packets.cpp', kwargs: options + on_a_runtime)
on_the_rig = executable('hsa_faults', 'faults.cpp', kwargs: options + (full ? {} : unoptimised))

on_demand = {'build_by_default': false}
hip_object = custom_target(
  input: 'hip_program.hip',
  output: 'hip_program.o',
  command: [hipcc, '-c', '-fPIC', '--offload-arch=gfx90a', '@INPUT@', '-o', '@OUTPUT@'],
  depend_files: '../../examples/hsa_launch.hip',
)
traced = static_library('traced', 'traced.cpp', dependencies: hawser_dep, kwargs: on_demand + unoptimised)
with_monitor = on_demand + {'link_whole': traced, 'link_language': 'cpp', 'dependencies': [hawser_dep, dependency('dl')]}
built = {
  'TRACE_TOOL': hsa_trace_tool,
  'TRACED': executable('traced_program', hip_object, link_args: ['-Wl,--wrap=main', '-lamdhip64'], kwargs: with_monitor),
  'EXAMPLE': hsa_launch,
  'EXAMPLE_TOOL': hsa_tool,
  'HIP_PROGRAM': executable('hip_program', hip_object, link_language: 'cpp', link_args: '-lamdhip64', kwargs: on_demand),
  'MISTAKES': executable('mistakes', 'mistakes.cpp', dependencies: hsa_dep, include_directories: '..', kwargs: on_demand),
  'TOOL': shared_module('tool', 'tool.cpp', dependencies: hsa_dep, include_directories: '..', kwargs: on_demand),
}
releases = {'system': {'libraries': [], 'built': built, 'groups': ['Checks', 'Example', 'Tools']}}

# The same programs run on a second release. Only a tool, and what links HIP, are built again for it.
second = get_option('second_rocm')
if second == ''
  test('hsa on a second ROCm', python, args: skip + 'needs micromamba, or -Dsecond_rocm=PREFIX', suite: 'hsa')
else
  for_second = on_demand + {
    'cpp_args': ['-isystem', second / 'include'],
    'dependencies': hsa_dep,
    'include_directories': '..',
  }
  again = {
    'EXAMPLE_TOOL': shared_module('second_example_tool', '../../examples/hsa_tool.cpp', kwargs: for_second),
    'TOOL': shared_module('second_tool', 'tool.cpp', kwargs: for_second),
    'TRACE_TOOL': shared_module('second_trace_tool', '../../examples/hsa_trace_tool.cpp', kwargs: for_second),
    'TRACED': executable(
      'second_traced_program',
      hip_object,
      link_args: [second / 'lib/libamdhip64.so', '-Wl,--allow-shlib-undefined,--wrap=main'],
      kwargs: with_monitor,
    ),
    'MISMATCHED_TOOL': hsa_tool,
    'MISMATCHED_TRACE_TOOL': hsa_trace_tool,
    'HIP_PROGRAM': executable(
      'second_hip_program',
      hip_object,
      link_language: 'cpp',
      link_args: [second / 'lib/libamdhip64.so', '-Wl,--allow-shlib-undefined'],
      kwargs: on_demand,
    ),
  }
  groups = ['Checks', 'Example', 'Tools', 'OtherRelease']
  releases += {'second': {'libraries': [second / 'lib'], 'built': built + again, 'groups': groups}}
endif

# A sanitizer cannot see the runtime's own synchronisation, nor the stand-in's. ROCm 6.3 leaves a thread unjoined.
common = sanitizer_options + kernel_folder + {
  'ASAN_OPTIONS': sanitizer_options['ASAN_OPTIONS'] + ':verify_asan_link_order=0',
  'LSAN_OPTIONS': 'print_suppressions=0:suppressions="@0@"'.format(meson.project_source_root() / 'tests/rigs/rocm/leaks.supp'),
  'TSAN_OPTIONS': sanitizer_options['TSAN_OPTIONS'] + ':ignore_noninstrumented_modules=1:report_thread_leaks=0',
}

# The sizes of the rig's BAR under each release.
bars = {'system': ['large'], 'second': ['small']}
if full or second == ''
  bars = {'system': ['small', 'large'], 'second': ['small', 'large']}
endif

needs = kernels + standin
runs = {}
foreach release, rocm : releases
  libraries = {'LD_LIBRARY_PATH': ':'.join(rocm['libraries'] + rig_folder)}
  on_gpu = {}
  foreach bar : bars[release]
    name = f'hsa, @release@ ROCm, rig with a @bar@ BAR'
    rigged = common + libraries + {'LD_PRELOAD': 'libstandin.so', 'ROCM_RIG_BAR': bar}
    test(name + ', faults', on_the_rig, env: rigged, depends: needs, suite: 'hsa', timeout: 300)
    on_gpu += has_gpu ? {f'hsa, @release@ ROCm, real GPU': common + libraries} : {name: rigged}
  endforeach
  foreach name, settings : on_gpu
    test(name, on_any_gpu, env: settings, depends: needs, suite: 'hsa', timeout: 300)
  endforeach
  runs += on_gpu

  if not every_program
    continue
  endif
  settings = common + {'RIG': standin.full_path(), 'ROCM_LIBRARIES': ':'.join(rocm['libraries'])}
  programs_needed = needs
  foreach name, program : rocm['built']
    settings += {'BUILT_' + name: program.full_path()}
    programs_needed += program
  endforeach
  test(
    f'hsa, @release@ ROCm, programs',
    python,
    args: [files('programs.py'), rocm['groups'], release == 'system' ? 'Script' : []],
    env: settings,
    depends: programs_needed,
    suite: 'hsa',
    timeout: 900,
  )
endforeach

backends += {
  'hsa': {
    'dependency': hsa_suite_dep,
    'parts': ['memory', 'queues', 'views', 'sharing', 'pools', 'timing', 'packets'],
    'suite': 'hsa',
    'runs': runs,
    'needs': needs,
    'build': on_a_runtime,
  },
}
