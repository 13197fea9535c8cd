options = {'dependencies': [suite_dep, hawser_host_dep]} + {'override_options': ['unity=on', 'unity_size=100', 'optimization=0']}
second_dlpack = get_option('second_dlpack')

sources = ['pmr.cpp']
foreach name, found : {'dlpack': has_dlpack, 'opencv': opencv.found()}
  if found
    sources += name + '.cpp'
  else
    test(name, python, args: skip + f'needs the headers of @name@', suite: 'interop')
  endif
endforeach
program = executable('interop', sources, kwargs: options + {'dependencies': [options['dependencies'], opencv]})
test('interop', program, suite: 'interop', env: strict)
if not every_program
  subdir_done()
endif

if second_dlpack == ''
  test('dlpack 1', python, args: skip + 'needs micromamba, or -Dsecond_dlpack=PREFIX', suite: 'interop')
else
  versioned = executable('versioned', 'dlpack.cpp', cpp_args: ['-isystem', second_dlpack / 'include'], kwargs: options)
  test('dlpack 1', versioned, suite: 'interop')
endif

# The system's own, which is the one that has the system's NumPy.
with_numpy = import('python').find_installation('/usr/bin/python3', modules: 'numpy', required: false)
if has_dlpack and with_numpy.found()
  settings = {'LIBRARY': dlpack_numpy.full_path()}
  test('numpy', with_numpy, args: files('with_numpy.py'), env: settings, depends: dlpack_numpy, suite: 'interop')
else
  test('numpy', python, args: skip + 'needs dlpack/dlpack.h and NumPy', suite: 'interop')
endif

foreach name, program : interop_examples
  test(name, program, suite: 'examples')
endforeach
