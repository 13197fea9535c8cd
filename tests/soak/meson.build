soak = executable('soak', 'soak.cpp', dependencies: hawser_host_dep, kwargs: every_program ? unoptimised : {})
test('soak', soak, args: ['5', '1'], suite: 'soak', env: strict, timeout: 300)

# The sanitizers need more address space than any cap leaves.
if every_program
  test('capped soak', soak, args: ['5', '1', 'capped'], suite: 'soak', timeout: 300)
endif
