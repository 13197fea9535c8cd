project(
  'hawser',
  'cpp',
  version: '2.0.0',
  license: 'MIT',
  meson_version: '>=1.0.0',
  default_options: ['cpp_std=c++20', 'buildtype=debugoptimized', 'warning_level=3'],
)

cpp = meson.get_compiler('cpp')

# The vocabulary, which needs no backend.
threads = dependency('threads')
boost = dependency('boost', version: '>=1.74', include_type: 'system')
hawser_dep = declare_dependency(include_directories: include_directories('include'), dependencies: [threads, boost])
meson.override_dependency('hawser', hawser_dep)

# Debian ships no pkg-config file for ROCm's runtimes. AMD's own packages put them under /opt/rocm.
rocm = {
  'hsa': {'library': 'hsa-runtime64', 'header': 'hsa/hsa_ext_amd.h', 'cmake': 'hsa-runtime64::hsa-runtime64'},
  'hip': {'library': 'amdhip64', 'header': 'hip/hip_version.h', 'cmake': 'hip::host'},
}
runtimes = {}
foreach name, part : rocm
  library = dependency('', required: false)
  if get_option(name).allowed()
    library = cpp.find_library(part['library'], has_headers: part['header'], required: false)
  endif
  if not library.found()
    library = dependency(
      part['cmake'].split('::')[0],
      modules: part['cmake'],
      cmake_args: '-DCMAKE_PREFIX_PATH=/opt/rocm',
      include_type: 'system',
      required: get_option(name),
    )
  endif
  runtimes += {name: library}
endforeach
hsa_runtime = runtimes['hsa']
hip_runtime = runtimes['hip']
cuda_runtime = dependency('cuda', modules: 'cudart', version: '>=12.8', include_type: 'system', required: get_option('cuda'))
papi = dependency('papi', include_type: 'system', required: get_option('papi'))
mpi = dependency('mpi', language: 'cpp', include_type: 'system', required: get_option('mpi'))

# Each backend, and each opt-in header that links something, has a dependency of its own.
host = get_option('host').require(host_machine.system() == 'linux', error_message: 'the host backend needs Linux')
components = {'dma_heap': [], 'dpu': [], 'u_dma_buf': []} + (host.allowed() ? {'host': [], 'checked': []} : {})
foreach name, library : runtimes + {'cuda': cuda_runtime, 'papi': papi, 'mpi': mpi}
  if library.found()
    components += {name: name in rocm ? [library, dependency('dl')] : [library]}
  endif
endforeach

# HIP's own headers need this macro under any compiler but HIP's.
component_flags = {'hip': ['-D__HIP_PLATFORM_AMD__']}
foreach name, libraries : components
  flags = component_flags.get(name, [])
  set_variable(f'hawser_@name@_dep', declare_dependency(compile_args: flags, dependencies: [hawser_dep] + libraries))
  meson.override_dependency('hawser-' + name, get_variable(f'hawser_@name@_dep'))
endforeach

install_subdir('include/hawser', install_dir: get_option('includedir'))
subdir('.packaging')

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

# Debian's pkg-config file comes only with all of OpenCV.
opencv = dependency('', required: false)
if (programs['tests'].allowed() or programs['benchmarks'].allowed()) and not meson.is_cross_build()
  opencv_flags = ['-isystem', '/usr/include/opencv4']
  opencv = cpp.find_library('opencv_core', has_headers: 'opencv2/core/cvdef.h', header_args: opencv_flags, required: false)
  if opencv.found()
    opencv = declare_dependency(compile_args: opencv_flags, dependencies: opencv)
  endif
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
