if not every_program
  subdir_done()
endif

sources = ['aql.cpp', 'backend.cpp', 'formats.cpp', 'memory.cpp', 'monitor.cpp', 'queues.cpp', 'sharing.cpp']
libraries = [suite_dep, hawser_host_dep, dependency('dl')]
if has_dlpack and papi.found() and mpi.found()
  sources += 'opt_in.cpp'
  libraries += [papi, mpi]
else
  test('compat of the opt-in headers', python, args: skip + 'needs DLPack, PAPI and MPI', suite: 'compat')
endif
options = {'override_options': ['unity=on', 'unity_size=100', 'optimization=0']}
test('compat', executable('compat', sources, cpp_args: samples, dependencies: libraries, kwargs: options), suite: 'compat')

writer = executable('writer', 'writer.cpp', dependencies: hawser_host_dep, kwargs: unoptimised)
test('outputs', python, args: [files('outputs.py'), writer], suite: 'compat')

if has_dlpack and 'hsa' in backends and hip_runtime.found()
  rocm_program = executable(
    'compat_rocm',
    'rocm.cpp',
    dependencies: [suite_dep, backends['hsa']['dependency'], hawser_hip_dep],
    gnu_symbol_visibility: 'inlineshidden',
    kwargs: unoptimised,
  )
  settings = backends['hsa']['runs']
  test('compat on ROCm', rocm_program, env: settings[settings.keys()[-1]], depends: backends['hsa']['needs'], suite: 'compat')
else
  test('compat on ROCm', python, args: skip + 'needs DLPack, HIP, hsa-runtime64 and hipcc', suite: 'compat')
endif
