monitor = executable(
  'monitor_tests',
  'efficiency.cpp',
  'output.cpp',
  'queues.cpp',
  'regions.cpp',
  'samples.cpp',
  'sources.cpp',
  cpp_args: [samples] + (papi.found() ? ['-DHAWSER_TEST_PAPI'] : []),
  dependencies: [suite_dep, hawser_host_dep, papi],
  kwargs: as_one,
)
test('monitor', monitor, suite: 'monitor', env: strict, timeout: 600)

if every_program
  built = {'EDGES': examples['edges'], 'INFO': info}
  if mpi.found()
    built += {
      'HALO_EXCHANGE': halo_exchange,
      'RANKS': executable('ranks', 'ranks.cpp', include_directories: '..', dependencies: [hawser_host_dep, mpi], kwargs: unoptimised),
    }
  endif
  settings = {}
  needed = []
  foreach name, program : built
    settings += {'BUILT_' + name: program.full_path()}
    needed += program
  endforeach
  test('monitor programs', python, args: files('programs.py'), env: settings, depends: needed, suite: 'monitor', timeout: 600)
endif
