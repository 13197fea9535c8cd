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

if not every_program
  subdir_done()
endif

script = files('programs.py')
settings = {'BUILT_EDGES': examples['edges'].full_path(), 'BUILT_INFO': info.full_path()}
needed = [examples['edges'], info]
test('monitor programs', python, args: [script, 'Edges', 'Info'], env: settings, depends: needed, suite: 'monitor', timeout: 600)

if mpi.found()
  ranks = executable('ranks', 'ranks.cpp', include_directories: '..', dependencies: [hawser_host_dep, mpi], kwargs: unoptimised)
  settings = {'BUILT_HALO_EXCHANGE': halo_exchange.full_path(), 'BUILT_RANKS': ranks.full_path()}
  test('ranks', python, args: [script, 'Ranks'], env: settings, depends: [halo_exchange, ranks], suite: 'mpi', timeout: 600)
else
  test('ranks', python, args: skip + 'needs Open MPI', suite: 'mpi')
endif
