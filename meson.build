project(
  'hawser',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=3'],
)

cpp = meson.get_compiler('cpp')

# The vocabulary, which needs no backend.
hawser_dep = declare_dependency(
  include_directories: include_directories('include'),
  dependencies: [dependency('threads'), dependency('boost', version: '>=1.74', include_type: 'system')],
)
meson.override_dependency('hawser', hawser_dep)
install_subdir('include/hawser', install_dir: get_option('includedir'))

# Each backend has a dependency of its own, which brings in whatever it links.
host = get_option('host').require(host_machine.system() == 'linux', error_message: 'the host backend needs Linux')
if host.allowed()
  hawser_host_dep = declare_dependency(dependencies: hawser_dep)
  meson.override_dependency('hawser-host', hawser_host_dep)
  hawser_checked_dep = hawser_host_dep
  meson.override_dependency('hawser-checked', hawser_checked_dep)
endif

# These need only the kernel.
foreach name : ['dma_heap', 'dpu']
  meson.override_dependency('hawser-' + name, hawser_dep)
endforeach

# Debian ships no pkg-config file for the runtime. AMD's own packages put it under /opt/rocm.
hsa_runtime = dependency('', required: false)
if get_option('hsa').allowed()
  hsa_runtime = cpp.find_library('hsa-runtime64', has_headers: 'hsa/hsa_ext_amd.h', required: false)
endif
if not hsa_runtime.found()
  hsa_runtime = dependency(
    'hsa-runtime64',
    modules: 'hsa-runtime64::hsa-runtime64',
    cmake_args: '-DCMAKE_PREFIX_PATH=/opt/rocm',
    include_type: 'system',
    required: get_option('hsa'),
  )
endif
if hsa_runtime.found()
  hawser_hsa_dep = declare_dependency(dependencies: [hawser_dep, hsa_runtime, dependency('dl')])
  meson.override_dependency('hawser-hsa', hawser_hsa_dep)
endif

hip_runtime = dependency('', required: false)
if get_option('hip').allowed()
  hip_runtime = cpp.find_library('amdhip64', has_headers: 'hip/hip_version.h', required: false)
endif
if not hip_runtime.found()
  hip_runtime = dependency(
    'hip',
    modules: 'hip::host',
    cmake_args: '-DCMAKE_PREFIX_PATH=/opt/rocm',
    include_type: 'system',
    required: get_option('hip'),
  )
endif
if hip_runtime.found()
  hawser_hip_dep = declare_dependency(dependencies: [hawser_dep, hip_runtime, dependency('dl')])
  meson.override_dependency('hawser-hip', hawser_hip_dep)
endif

cuda_runtime = dependency('cuda', modules: 'cudart', version: '>=12.8', include_type: 'system', required: get_option('cuda'))
if cuda_runtime.found()
  meson.override_dependency('hawser-cuda', declare_dependency(dependencies: [hawser_dep, cuda_runtime]))
endif

# What the monitor's opt-in headers need.
papi = dependency('papi', include_type: 'system', required: get_option('papi'))
mpi = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))
foreach name, library : {'papi': papi, 'mpi': mpi}
  if library.found()
    meson.override_dependency('hawser-' + name, declare_dependency(dependencies: [hawser_dep, library]))
  endif
endforeach

add_project_arguments(
  cpp.get_supported_arguments('-Wconversion', '-Wshadow', '-Wold-style-cast', '-Wundef'),
  language: 'cpp',
)

unsanitized = get_option('b_sanitize') == 'none' ? [] : ['-fno-sanitize=all']

# Compiles a target's sources as one file. They use the same templates, so that takes a third of the time.
as_one = {'override_options': ['unity=on', 'unity_size=100']}

# For programs that are too slow to test without optimisation.
optimised = get_option('optimization') == '0' ? {'override_options': ['optimization=1']} : {}

# For short ones.
unoptimised = {'override_options': ['optimization=0']}

# The programs run on the host backend. A project that uses Hawser gets them only by asking.
programs = {}
foreach name : ['examples', 'tests', 'benchmarks']
  wanted = get_option(name).disable_auto_if(meson.is_subproject())
  programs += {name: wanted.require(host.allowed(), error_message: 'the host backend is disabled')}
endforeach

if hsa_runtime.found() and (programs['tests'].allowed() or programs['benchmarks'].allowed() or not meson.is_subproject())
  subdir('tests/rigs/rocm')
  hipcc = find_program('hipcc', required: false)
endif

# The tests and the benchmarks run the examples.
if programs['examples'].allowed() or programs['tests'].allowed() or programs['benchmarks'].allowed()
  subdir('examples')
endif
if programs['tests'].allowed()
  subdir('tests')
endif
if programs['benchmarks'].allowed()
  subdir('benchmarks')
endif
