# What `meson install` adds to the headers, so that pkg-config and CMake find them.

pkgconfig = import('pkgconfig')
folder = get_option('datadir') / 'pkgconfig'

# A flag such as -isystem/usr/include would break the compiler's own search, and pkg-config drops only -I/usr/include.
pkgconfig.generate(
  name: 'hawser',
  description: 'Accelerator buffers, queues and signals, for C++20',
  libraries: [threads, boost.as_system('non-system')],
  install_dir: folder,
)
foreach name, needed : components
  libraries = []
  foreach library : needed
    libraries += library.type_name() == 'library' ? library : library.as_system('non-system')
  endforeach
  pkgconfig.generate(
    name: 'hawser-' + name,
    description: f'Hawser, with what @name@ links',
    requires: 'hawser = ' + meson.project_version(),
    libraries: libraries,
    extra_cflags: component_flags.get(name, []),
    install_dir: folder,
  )
endforeach

# The files are written from templates, so installing needs no CMake.
folder = get_option('datadir') / 'cmake/hawser'
settings = {
  'VERSION': meson.project_version(),
  'CONFIG_DIR': get_option('prefix') / folder,
  'INCLUDE_DIR': get_option('prefix') / get_option('includedir'),
}
foreach name : ['hawser-config.cmake', 'hawser-config-version.cmake']
  configure_file(input: name + '.in', output: name, configuration: settings, format: 'cmake@', install_dir: folder)
endforeach
install_data('hawser-targets.cmake', install_dir: folder)

install_data('../LICENSE', install_dir: get_option('datadir') / 'doc/hawser')
