if not every_program
  subdir_done()
endif

hidden = {'gnu_symbol_visibility': 'inlineshidden'} + unoptimised
plugin = shared_library('plugin', 'plugin.cpp', dependencies: hawser_host_dep, kwargs: hidden)
libraries = executable('libraries', 'libraries.cpp', link_with: plugin, dependencies: [suite_dep, hawser_host_dep], kwargs: hidden)
test('shared libraries', libraries, suite: 'packaging')

foreach group : ['Installed', 'Wrapped', 'Fetched']
  test(
    group.to_lower(),
    python,
    args: [files('check.py'), group],
    env: kernel_folder + {'CXX': cpp.cmd_array()[-1]},
    suite: 'packaging',
    priority: 1,
    timeout: 900,
  )
endforeach
