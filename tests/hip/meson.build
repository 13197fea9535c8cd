if not hip_runtime.found() or not hsa_runtime.found() or not hipcc.found()
  test('hip', python, args: skip + 'needs HIP, hsa-runtime64 and hipcc', suite: 'hip')
  subdir_done()
endif

# Kernels are built by hipcc or, in a build with Clang, by that with the build's sanitizer.
root = meson.project_source_root()
device_compiler = [hipcc]
if cpp.get_id() == 'clang'
  device_compiler = cpp.cmd_array() + clang_hip + ['-mcode-object-version=4', '-gline-tables-only']
  if unsanitized != []
    device_compiler += ['-fsanitize=' + get_option('b_sanitize'), '-fno-gpu-sanitize', '-Wno-option-ignored']
  endif
endif
device_compiler += ['-std=c++20', '-O1', '-fPIC', '--offload-arch=' + architecture, '-Wall', '-Wextra']
device_compiler += full ? [] : ['-Xarch_host', '-O0']
device_compiler += get_option('werror') ? ['-Werror'] : []
device_compiler += '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS'
device_compiler += component_flags['hip']
foreach folder : ['include', 'tests', 'tests/rigs/rocm']
  device_compiler += '-I' + root / folder
endforeach

first_screen = custom_target(
  input: '../../README.md',
  output: 'first_screen.cpp',
  command: [python, files('../support/first_screen.py'), '@INPUT@'],
  capture: true,
)
device_objects = {}
device_sources = {'on_device': '../gpu/on_device.hip'}
if every_program
  device_sources += {
    'first_screen': first_screen,
    'edges': '../../examples/edges.cpp',
    'hip_adoption': '../../examples/hip_adoption.hip',
  }
  if cpp.has_header('rocprim/rocprim_version.hpp')
    device_sources += {'hip_scan': '../../examples/hip_scan.hip'}
  else
    test('hip_scan', python, args: skip + 'needs rocPRIM', suite: 'hip')
  endif
endif
foreach name, source : device_sources
  device_objects += {
    name: custom_target(
      input: source,
      output: name + '.o',
      depfile: name + '.d',
      command: [device_compiler, '-DHAWSER_BACKEND=hip', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ),
  }
endforeach

# The rest launches no kernel, and shows that this takes no device compiler.
hip_headers = hawser_hip_dep.partial_dependency(compile_args: true, includes: true)
hip_suite = static_library(
  'hip_suite',
  parts['memory'] + parts['queues'] + parts['views'] + parts['sharing'] + parts['pools'] + parts['timing'],
  '../gpu/memory.cpp',
  '../gpu/streams.cpp',
  '../gpu/two_gpus.cpp',
  cpp_args: '-DHAWSER_BACKEND=hip',
  dependencies: [suite_dep, hip_headers, rig_dep],
  kwargs: on_a_runtime,
)

linking = {'system': declare_dependency(link_whole: aligned_alloc, dependencies: hawser_hip_dep)}
if second == ''
  test('hip on a second ROCm', python, args: skip + 'needs micromamba, or -Dsecond_rocm=PREFIX', suite: 'hip')
else
  linking += {
    'second': declare_dependency(
      link_whole: [aligned_alloc, static_library('second_release', 'second_release.cpp', dependencies: hip_headers)],
      link_args: [
        second / 'lib/libamdhip64.so',
        '-Wl,--allow-shlib-undefined,--wrap=hipIpcOpenMemHandle,--wrap=hipPointerGetAttributes',
      ],
      dependencies: hawser_dep,
    ),
  }
endif

absent = static_library(
  'absent',
  '../gpu/absent.cpp',
  cpp_args: '-DHAWSER_BACKEND=hip',
  dependencies: hip_headers,
  build_by_default: false,
)

foreach release, runtime : linking
  suite = executable(
    f'hip_on_@release@',
    device_objects['on_device'],
    link_whole: hip_suite,
    dependencies: [suite_dep, runtime],
  )
  settings = common + {'LD_LIBRARY_PATH': ':'.join(releases[release]['libraries'] + rig_folder)}
  if every_program
    test(
      f'hip, @release@ ROCm, no GPU',
      executable(f'absent_on_@release@', link_whole: absent, link_language: 'cpp', dependencies: runtime),
      env: settings + {'HIP_VISIBLE_DEVICES': '-1'},
      suite: 'hip',
    )
  endif
  places = {'real GPU': settings}
  if not has_gpu
    settings += {'LD_PRELOAD': 'libstandin.so'}
    settings += release == 'second' ? {'HAWSER_TEST_EXPORTS_DMA_BUF': '1'} : {}
    places = {}
    foreach bar : bars[release]
      places += {f'rig with a @bar@ BAR': settings + {'ROCM_RIG_BAR': bar}}
    endforeach
  endif
  foreach place, variables : places
    test(f'hip, @release@ ROCm, @place@', suite, env: variables, depends: standin, suite: 'hip', timeout: 900)
  endforeach

  if not every_program
    continue
  endif
  built = []
  foreach name : ['edges', 'first_screen', 'hip_adoption'] + ('hip_scan' in device_objects ? ['hip_scan'] : [])
    built += executable(f'@name@_on_@release@', device_objects[name], link_language: 'cpp', dependencies: runtime)
  endforeach
  test(
    f'hip, @release@ ROCm, programs',
    python,
    args: [files('../gpu/programs.py'), examples['edges'], built],
    env: settings,
    depends: standin,
    suite: 'hip',
    timeout: 600,
  )
endforeach
