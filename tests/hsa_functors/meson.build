if not hip_runtime.found() or not hsa_runtime.found() or not hipcc.found()
  test('functors on hsa', python, args: skip + 'needs HIP, hsa-runtime64 and hipcc', suite: 'hsa')
  subdir_done()
endif

sources = {'suite': 'suite.hip', 'other_file': 'other_file.hip'}
if every_program
  sources += {'first_screen': first_screen, 'edges': '../../examples/edges.cpp', 'kernel_examples': kernel_examples}
endif
objects = {}
foreach name, source : sources
  objects += {
    name: custom_target(
      input: source,
      output: name + '.o',
      depfile: name + '.d',
      command: [device_compiler, '-DHAWSER_BACKEND=hsa', '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ),
  }
endforeach

foreach release, runtime : linking
  linked = {'link_language': 'cpp', 'dependencies': [runtime, hawser_hsa_dep]}
  plugin = shared_module(f'plugin_on_@release@', objects['other_file'], link_language: 'cpp')
  suite = executable(
    f'functors_on_@release@',
    objects['suite'],
    objects['other_file'],
    export_dynamic: true,
    dependencies: [suite_dep, linked['dependencies']],
    link_language: 'cpp',
  )
  settings = common + {
    'LD_LIBRARY_PATH': ':'.join(releases[release]['libraries'] + rig_folder),
    'HAWSER_TEST_PLUGIN': plugin.full_path(),
    # The program and the plug-in hold the same object on purpose, so Clang's marker for that object is defined twice.
    'ASAN_OPTIONS': common['ASAN_OPTIONS'] + ':detect_odr_violation=1',
  }
  settings += has_gpu ? {} : {'LD_PRELOAD': 'libstandin.so', 'ROCM_RIG_BAR': bars[release][0]}
  running = {'env': settings, 'depends': [standin, plugin], 'suite': 'hsa', 'timeout': 900}
  test(f'functors on hsa, @release@ ROCm', suite, kwargs: running)
  if not every_program
    continue
  endif

  test(f'functors on hsa, @release@ ROCm, processes', python, args: [files('programs.py'), suite], kwargs: running)
  built = []
  foreach name : ['edges', 'first_screen', 'kernel_examples']
    built += executable(f'@name@_on_@release@', objects[name], kwargs: linked)
  endforeach
  test(
    f'functors on hsa, @release@ ROCm, programs',
    python,
    args: [files('../gpu/programs.py'), examples['edges'], built],
    kwargs: running,
  )
endforeach
