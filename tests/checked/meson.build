# The conformance suite and the examples fail if they have a hazard.
clean = sanitizer_options + {'HAWSER_CHECKED_EXIT_STATUS': '9'}

backends += {
  'checked': {
    'dependency': declare_dependency(
      sources: files('boards.cpp', 'items.cpp', 'kernels.cpp', 'order.cpp', 'programs.cpp', 'reports.cpp', 'syncs.cpp'),
      dependencies: hawser_checked_dep,
    ),
    'parts': ['memory', 'queues', 'views', 'sharing', 'pools', 'functors', 'timing'],
    'suite': 'checked',
    'arguments': '--test-suite-exclude=hazards',
    'runs': {
      'checked': clean,
      'checked, whole syncs and shared signals': clean + {'HAWSER_CHECKED_WHOLE_SYNCS': '1', 'HAWSER_TEST_SHARED_SIGNALS': '1'},
    },
  },
}

if every_program
  program = executable('kernel_examples', kernel_examples, cpp_args: '-DHAWSER_BACKEND=checked', dependencies: hawser_checked_dep)
  test('checked examples of kernels', program, env: clean, suite: 'checked')

  test('played board', python, args: [files('played_board.py'), played_pipeline], env: clean, suite: 'checked')

  foreach name, program : checked_examples
    if name == 'edges_shared' and not full
      continue  # it is mostly `edges`, and the conformance suite shares memory and signals
    elif name.contains('edges')
      foreach group, suite : {'Formats': 'checked', 'RealClip': 'video'}
        test(
          f'checked @name@ @group@',
          python,
          args: [files('../programs/edges.py'), group],
          env: clean + {'EDGES': program.full_path()},
          depends: program,
          suite: suite,
          timeout: 600,
        )
      endforeach
    else
      test(f'checked @name@', program, env: clean, suite: 'checked')
    endif
  endforeach
endif
