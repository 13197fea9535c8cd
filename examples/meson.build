examples = {}
foreach name : ['edges']
  examples += {
    name: executable(
      name,
      name + '.cpp',
      dependencies: hawser_host_dep,
      build_by_default: programs['examples'].allowed() or programs['benchmarks'].allowed(),
    ),
  }
endforeach
