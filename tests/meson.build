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
suite_dep = declare_dependency(
  link_with: static_library('doctest_main', 'support/main.cpp', dependencies: doctest),
  include_directories: include_directories('.'),
  compile_args: ['-DDOCTEST_CONFIG_SUPER_FAST_ASSERTS', '-Wno-psabi'],
  dependencies: doctest,
)

# A sanitizer's first report ends the program. A forked child starts threads of its own in one of the tests.
strict = environment(
  {
    'ASAN_OPTIONS': 'detect_stack_use_after_return=1',
    'TSAN_OPTIONS': 'halt_on_error=1:die_after_fork=0:atexit_sleep_ms=0',
    'UBSAN_OPTIONS': 'halt_on_error=1:print_stacktrace=1',
  },
)

# The conformance suite, in parts by what they need of a backend.
parts = {
  'memory': files('conformance/buffers.cpp', 'conformance/pollables.cpp', 'conformance/signals.cpp'),
  'queues': files(
    'conformance/failures.cpp',
    'conformance/proxies.cpp',
    'conformance/queues.cpp',
    'conformance/transfers.cpp',
  ),
  'functors': files('conformance/functors.cpp'),
  'packets': files('conformance/counting_signals.cpp', 'conformance/packet_proxies.cpp', 'conformance/rings.cpp'),
}

# A backend joins with one entry here.
minimal_dep = declare_dependency(include_directories: include_directories('backends'), dependencies: hawser_dep)
backends = {
  'host': {'dependency': hawser_host_dep, 'parts': ['memory', 'queues', 'functors', 'packets']},
  'minimal': {'dependency': minimal_dep, 'parts': ['memory', 'queues']},
}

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
  )
  test(name, program, suite: 'conformance', env: strict, timeout: 300)
endforeach

unit = executable(
  'unit',
  'unit/commands.cpp',
  'unit/concepts.cpp',
  'unit/host.cpp',
  'unit/lifetimes.cpp',
  'unit/packet_layout.cpp',
  'unit/selection.cpp',
  'unit/syncs.cpp',
  dependencies: [suite_dep, hawser_host_dep, minimal_dep],
)
test('unit', unit, suite: 'unit', env: strict, timeout: 300)

processes = executable(
  'processes',
  'programs/processes.cpp',
  # That check opens a pipe, and one test leaves it no descriptor.
  cpp_args: get_option('b_sanitize').contains('undefined') ? ['-fno-sanitize=vptr'] : [],
  dependencies: [suite_dep, hawser_host_dep],
)
test('processes', processes, suite: 'unit', env: strict, timeout: 300)

# The sanitizers replace operator new themselves.
if get_option('b_sanitize') == 'none'
  allocations = executable('allocations', 'programs/allocations.cpp', dependencies: [suite_dep, hawser_host_dep])
  test('allocations', allocations, suite: 'unit')
endif

# The short examples check their own results.
foreach name, program : examples
  if name != 'edges'
    test(name, program, suite: 'examples', env: strict)
  endif
endforeach

with_edges = strict
with_edges.set('EDGES', examples['edges'].full_path())
foreach group : ['Formats', 'BadInput', 'RealClip']
  test(
    'edges ' + group,
    python,
    args: [files('programs/edges.py'), group],
    depends: examples['edges'],
    suite: 'examples',
    env: with_edges,
    timeout: 600,
  )
endforeach

foreach group : ['Misuse', 'Codegen', 'Docs']
  test(
    group.to_lower(),
    python,
    args: [files('compile/check.py'), group],
    suite: 'compile',
    env: {'CXX': ' '.join(cpp.cmd_array())},
    timeout: 600,
  )
endforeach
