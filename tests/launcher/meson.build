# Stands in for the GPU's module on the library path of some tests. It is not installed.
launcher = shared_module(
  'keel-hip',
  'device_source.cpp',
  'runtime.cpp',
  'threads.cpp',
  cpp_args: [version_argument, '-fno-strict-aliasing', '-Wno-unknown-pragmas'],
  dependencies: [
    opencv.partial_dependency(compile_args: true, includes: true),
    cpp.find_library('boost_context', required: get_option('tests'), disabler: true),
  ],
  include_directories: kernel_includes,
  gnu_symbol_visibility: 'inlineshidden',
  override_options: ['optimization=2'],
)
launcher_directory = meson.current_build_dir()
