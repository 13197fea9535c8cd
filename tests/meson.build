# Debian ships no pkg-config file for doctest, so look for the header before needing CMake or the wrap.
if cpp.has_header('doctest/doctest.h')
  doctest = declare_dependency()
else
  doctest = dependency('doctest', required: programs['tests'], allow_fallback: true, include_type: 'system')
endif
if not doctest.found()
  subdir_done()
endif

python = find_program('python3')

# Python's arguments for a test that stands for those that cannot be built here. It is skipped, and in CI it fails.
skip = ['-c', 'import os, sys; print(sys.argv[1]); sys.exit(1 if os.environ.get("CI") else 77)']

full = get_option('full_tests')

# The tests on ROCm spend their time in its runtime and in the rig, so optimising them would only slow the build.
on_a_runtime = {'override_options': as_one['override_options'] + (full ? [] : unoptimised['override_options'])}

suite_dep = declare_dependency(
  link_with: static_library('doctest_main', 'support/main.cpp', dependencies: doctest),
  include_directories: include_directories('.'),
  compile_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-Wno-psabi'],
  dependencies: doctest,
)

# A sanitizer's first report ends the program. A forked child starts threads of its own in one of the tests.
sanitizer_options = {
  'ASAN_OPTIONS': 'detect_stack_use_after_return=1',
  'TSAN_OPTIONS': 'halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0',
  'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
}
strict = environment(sanitizer_options)

# A sanitizer's build leaves out the programs whose code the suites run as well.
every_program = unsanitized == []

samples = '-DHAWSER_SAMPLES="@0@"'.format(meson.current_source_dir() / 'compat/samples')

# The conformance suite, in parts by what they need of a backend.
parts = {
  'memory': files('conformance/buffers.cpp', 'conformance/pollables.cpp', 'conformance/signals.cpp'),
  'queues': files(
    'conformance/driven_devices.cpp',
    'conformance/failures.cpp',
    'conformance/graphs.cpp',
    'conformance/holds.cpp',
    'conformance/order.cpp',
    'conformance/proxies.cpp',
    'conformance/queues.cpp',
    'conformance/random_programs.cpp',
    'conformance/recovery.cpp',
    'conformance/transfers.cpp',
  ),
  'views': files('conformance/views.cpp'),
  'sharing': files('conformance/sharing.cpp'),
  'pools': files('conformance/pools.cpp'),
  'functors': files('conformance/functors.cpp', 'conformance/kernels.cpp'),
  'timing': files('conformance/timing.cpp'),
  'packets': files('conformance/counting_signals.cpp', 'conformance/packet_proxies.cpp', 'conformance/rings.cpp'),
}

host_sources = files('host/packets.cpp')
foreach name, sources : parts
  host_sources += sources
endforeach

minimal_dep = declare_dependency(include_directories: include_directories('../examples/skeleton'), dependencies: hawser_dep)
unit = executable(
  'unit',
  'unit/aliases.cpp',
  'unit/biases.cpp',
  'unit/caches.cpp',
  'unit/commands.cpp',
  'unit/concepts.cpp',
  'unit/descriptors.cpp',
  'unit/host.cpp',
  'unit/kernels.cpp',
  'unit/lifetimes.cpp',
  'unit/logs.cpp',
  'unit/packet_layout.cpp',
  'unit/pins.cpp',
  'unit/pools.cpp',
  'unit/selection.cpp',
  'unit/syncs.cpp',
  'unit/uncached.cpp',
  dependencies: [suite_dep, hawser_host_dep, minimal_dep],
  kwargs: as_one,
)

if meson.is_cross_build()
  subdir('guest')
  subdir_done()
endif

with_shared_signals = strict
with_shared_signals.set('HAWSER_TEST_SHARED_SIGNALS', '1')

# A backend joins with one entry here. Its `runs`, if it has any, are the environments to run in, by name. Its `suite`
# is `conformance` unless it names another, and its `build` has the options to compile with.
backends = {
  'host': {
    'dependency': declare_dependency(include_directories: 'host', sources: 'host/packets.cpp', dependencies: hawser_host_dep),
    'parts': ['memory', 'queues', 'views', 'sharing', 'pools', 'functors', 'timing', 'packets'],
  },
}
if every_program
  backends += {'minimal': {'dependency': minimal_dep, 'parts': ['memory', 'queues', 'views', 'sharing', 'pools']}}
endif
kernel_examples = files('programs/kernel_examples.cpp')
subdir('checked')
subdir('hsa')
subdir('hip')
subdir('hsa_functors')
if every_program
  subdir('machine_code')
endif
subdir('monitor')
subdir('interop')
subdir('compat')
subdir('packaging')
subdir('soak')

foreach name, backend : backends
  sources = []
  foreach part : backend['parts']
    sources += parts[part]
  endforeach
  program = executable(
    'conformance_' + name,
    sources,
    cpp_args: '-DHAWSER_BACKEND=' + name,
    dependencies: [suite_dep, backend['dependency']],
    override_options: backend.get('build', as_one)['override_options'] + (name == 'host' and every_program ? ['optimization=2'] : []),
  )
  foreach run, settings : backend.get('runs', {name: strict})
    test(
      run,
      program,
      args: backend.get('arguments', []),
      suite: backend.get('suite', 'conformance'),
      env: settings,
      depends: backend.get('needs', []),
      timeout: 600,
    )
  endforeach

  if name == 'host'
    again = '--test-suite=failures,holds,pollables,queues,signals'
    test('shared signals', program, args: again, suite: 'conformance', env: with_shared_signals, timeout: 300)
  elif name == 'checked'
    test('hazards', program, args: '--test-suite=hazards', suite: 'checked', env: strict, timeout: 600)
  endif
endforeach

# That check opens a pipe, and some tests leave it no descriptor.
without_vptr = get_option('b_sanitize').contains('undefined') ? ['-fno-sanitize=vptr'] : []

ipc = executable(
  'ipc',
  'ipc/channels.cpp',
  'ipc/chaos.cpp',
  'ipc/deaths.cpp',
  'ipc/handles.cpp',
  'ipc/listeners.cpp',
  'ipc/peers.cpp',
  'ipc/races.cpp',
  'ipc/signals.cpp',
  cpp_args: without_vptr,
  link_args: '-Wl,--wrap=fcntl64,--wrap=madvise,--wrap=unlinkat',
  dependencies: [suite_dep, hawser_host_dep, minimal_dep],
  kwargs: as_one,
)
test('ipc', ipc, suite: 'ipc', env: strict, timeout: 600)

if cpp.get_id() == 'clang' and get_option('b_sanitize').contains('address')
  fuzzer = executable(
    'fuzz_decode',
    'fuzz/decode.cpp',
    cpp_args: '-fsanitize=fuzzer',
    link_args: '-fsanitize=fuzzer',
    kwargs: optimised,
    dependencies: hawser_host_dep,
  )
  test('fuzz', fuzzer, args: ['-seed=1', '-runs=50000', '-max_len=64'], suite: 'ipc', env: strict, timeout: 300)
endif

test('unit', unit, suite: 'unit', env: strict, timeout: 300)

processes = executable(
  'processes',
  'programs/processes.cpp',
  cpp_args: without_vptr,
  dependencies: [suite_dep, hawser_host_dep],
)
test('processes', processes, suite: 'unit', env: strict, timeout: 300)

deadlocks = executable('deadlocks', 'programs/deadlocks.cpp', dependencies: [suite_dep, hawser_host_dep])
test('deadlocks', deadlocks, suite: 'unit', env: strict, priority: 1, timeout: 300)

cpus = executable('cpus', 'programs/cpus.cpp', dependencies: [suite_dep, hawser_host_dep])
test('cpus', cpus, suite: 'unit', env: strict, timeout: 300)

# The sanitizers replace operator new themselves.
if every_program
  allocations = executable('allocations', 'programs/allocations.cpp', dependencies: [suite_dep, hawser_host_dep])
  test('allocations', allocations, suite: 'unit')
endif

# The short examples check their own results.
foreach name, program : examples
  if name == 'epoll_server' or (every_program and not name.contains('edges') and name not in ['dpu_input', 'camera_pipeline'])
    test(name, program, suite: 'examples', env: strict)
  endif
endforeach

foreach name, extra : {'edges': [], 'edges_shared': ['TwoProcesses']}
  with_edges = strict
  with_edges.set('EDGES', examples[name].full_path())
  foreach group : (get_option('b_sanitize') == 'thread' ? [] : ['Formats']) + ['BadInput', 'RealClip'] + extra
    test(
      name + ' ' + group,
      python,
      args: [files('programs/edges.py'), group],
      depends: examples[name],
      suite: group == 'RealClip' ? 'video' : 'examples',
      env: with_edges,
      timeout: 600,
    )
  endforeach
endforeach

test('models', python, args: files('models/check.py'), suite: 'models', timeout: 300)

# The groups of compile/check.py, with their suites. Those of portability choose their own compilers, so one build runs them.
groups = {'Misuse': 'compile', 'Codegen': 'compile', 'Neighbours': 'compile', 'Docs': 'docs'}
if cpp.get_id() == 'gcc' and every_program
  groups += {'Portability': 'portability', 'Musl': 'portability'}
endif
foreach group, suite : groups
  test(
    group.to_lower(),
    python,
    args: [files('compile/check.py'), group],
    suite: suite,
    env: kernel_folder + {'CXX': ' '.join(cpp.cmd_array()), 'HAWSER_TEST_FULL': full.to_string()},
    depends: group == 'Docs' ? kernels : [],
    priority: 2,
    timeout: 1200,
  )
endforeach
