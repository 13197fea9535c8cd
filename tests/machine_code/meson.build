if not hip_runtime.found() or not hsa_runtime.found() or not hipcc.found() or not cpp.has_header('rocprim/rocprim_version.hpp')
  test('machine code', python, args: skip + 'needs HIP, hsa-runtime64, hipcc and rocPRIM', suite: 'rig')
  subdir_done()
endif

# These always run on the rig. Two compilers choose different instructions, and unoptimised code lives on the stack.
compilers = {'optimised': [hipcc, '-O2'], 'unoptimised': [hipcc, '-O0']}
if newer_genco != genco
  compilers += {'clang': [clang, clang_hip, '-mcode-object-version=4', '-O2']}
endif
builds = {'subject': ['subject.hip', compilers['optimised']], 'primitives': ['primitives.hip', compilers['optimised']]}
foreach name, compiler : compilers
  builds += {name: ['suite.hip', compiler]}
endforeach

foreach name, build : builds
  object = custom_target(
    input: build[0],
    output: name + '.o',
    depfile: name + '.d',
    command: [
      [build[1], '-std=c++17', '-fPIC', '--offload-arch=gfx90a', '-ffp-contract=off', '-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS'],
      ['-Wall', '-Wextra', get_option('werror') ? '-Werror' : [], '-MD', '-MF', '@DEPFILE@', '-c', '@INPUT@', '-o', '@OUTPUT@'],
    ],
  )
  foreach release, runtime : linking
    # HIP 5.2 crashes on Clang 19's metadata for a kernel that recurses.
    if name == 'clang' and release == 'system'
      continue
    endif
    program = executable(
      f'@name@_on_@release@',
      object,
      link_language: 'cpp',
      dependencies: name == 'subject' ? [runtime] : [suite_dep, runtime],
      build_by_default: false,
    )
    test(
      f'machine code, @name@, @release@ ROCm',
      name == 'subject' ? python : program,
      args: name == 'subject' ? [files('programs.py'), program] : [],
      env: {'LD_PRELOAD': 'libstandin.so', 'LD_LIBRARY_PATH': ':'.join(releases[release]['libraries'] + rig_folder)},
      depends: standin,
      suite: 'rig',
      timeout: 600,
    )
  endforeach
endforeach
