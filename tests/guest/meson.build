# A cross build runs its programs in the guest, each in a machine of its own.
guest = find_program('../rigs/guest/run')

# These backends have no queues, so the suite uses a host queue.
with_host_queue = ['-DHAWSER_TEST_HOST_QUEUE']
sources = parts['memory'] + parts['views'] + parts['sharing'] + parts['pools'] + parts['functors'] + files('../conformance/order.cpp', '../conformance/random_programs.cpp', '../conformance/transfers.cpp')
built = {}
foreach name, settings : {
  'dma_heap': {'sources': sources, 'flags': with_host_queue},
  'dpu': {'sources': sources, 'flags': with_host_queue},
  'u_dma_buf': {'sources': parts['memory'] + parts['sharing'], 'flags': with_host_queue},
  'host': {'sources': host_sources, 'flags': []},
}
  built += {
    name: executable(
      'conformance_' + name,
      settings['sources'],
      cpp_args: ['-DHAWSER_BACKEND=' + name, '-DHAWSER_TEST_EMULATED', settings['flags']],
      include_directories: '../host',
      dependencies: [suite_dep, hawser_host_dep],
      kwargs: as_one,
    ),
  }
endforeach

drivers = executable(
  'drivers',
  'accesses.cpp',
  'amdp2p.cpp',
  'dma_bufs.cpp',
  'dpu.cpp',
  'examples.cpp',
  'fences.cpp',
  'heaps.cpp',
  'u_dma_buf.cpp',
  dependencies: [suite_dep, hawser_host_dep],
  kwargs: as_one,
)

narrow = custom_target(
  input: 'narrow.cpp',
  output: 'narrow',
  depfile: 'narrow.d',
  command: [
    ['arm-linux-gnueabihf-g++', '-std=c++20', '-static', '-D_FILE_OFFSET_BITS=64', '-D_TIME_BITS=64'],
    ['-Wall', '-Wextra', '-Wconversion', '-Wno-psabi', get_option('werror') ? '-Werror' : []],
    ['-I' + meson.project_source_root() / 'include', '-I' + meson.project_source_root() / 'tests'],
    ['-MD', '-MF', '@DEPFILE@', '@INPUT@', '-o', '@OUTPUT@'],
  ],
  build_by_default: true,
)

counted = declare_dependency(
  sources: 'counted.cpp',
  link_args: '-Wl,--wrap=ioctl,--wrap=pwrite64,--wrap=mmap64,--wrap=malloc,--wrap=aligned_alloc',
  dependencies: hawser_host_dep,
)
beside_drivers = [
  examples['dpu_input'],
  examples['v4l2_edges'],
  executable('camera_pipeline', '../../examples/camera_pipeline.cpp', dependencies: counted),
  executable('pipeline_by_hand', 'pipeline_by_hand.cpp', dependencies: counted),
]
with_programs = []
foreach program : beside_drivers
  with_programs += '--file=' + program.full_path()
endforeach

runs = {
  'drivers': [with_programs, drivers],
  'STRICT_DEVMEM': ['--strict-devmem', '--env=HAWSER_TEST_STRICT_DEVMEM=1', drivers, '--test-case=*needs /dev/mem*'],
  'dma_heap': [built['dma_heap']],
  'dpu, the earlier driver': ['--dpu=earlier', '--env=HAWSER_TEST_HANDLES_GO_STALE=1', built['dpu']],
  'dpu, the later driver': ['--dpu=later', built['dpu']],
  'dpu, dpcma': ['--dpu=dpcma', built['dpu']],
  'u_dma_buf': ['--u-dma-buf=96', built['u_dma_buf']],
  'host': [built['host']],
  'unit': [unit],
  '32 bits': [narrow],
}
foreach name, arguments : runs
  test(
    name,
    guest,
    args: ['--seconds=800', arguments],
    depends: beside_drivers,
    suite: 'guest',
    timeout: 900,
  )
endforeach

subject = executable('subject', 'subject.cpp', dependencies: threads)
test('rig', python, args: [files('rig.py'), guest.full_path(), subject], suite: 'guest', timeout: 300)
test(
  'docs',
  python,
  args: [files('../compile/check.py'), 'GuestDocs'],
  env: {'CXX': ' '.join(cpp.cmd_array())},
  suite: 'guest',
  timeout: 600,
)
