project(
  'keel',
  'cpp',
  version: '0.1.0',
  license: 'MIT',
  meson_version: '>=1.0',
  default_options: ['buildtype=release', 'warning_level=2'],
)

cpp = meson.get_compiler('cpp')
if not cpp.version().version_compare(cpp.get_id() == 'clang' ? '>=22' : '>=16')
  error('Keel needs GCC 16 or clang 22, and this is', cpp.get_id(), cpp.version())
endif
# Debian's Meson has no such cpp_std.
add_project_arguments('-std=c++23', language: 'cpp')
# Fused multiply-adds appear only where the source asks for them, so backends round alike.
add_project_arguments('-ffp-contract=off', language: 'cpp')
# On armv7, g++ notes an ABI change of 2017 at each use of a vector of 64-bit numbers.
add_project_arguments(cpp.get_supported_arguments('-Wno-psabi'), language: 'cpp')
# Some linkers default to a run path that LD_LIBRARY_PATH cannot override.
add_project_link_arguments('-Wl,--enable-new-dtags', language: 'cpp')

version_argument = '-DKEEL_VERSION="@0@"'.format(meson.project_version())
export_arguments = '-Wl,--version-script=' + meson.current_source_dir() / 'kernels/exports.map'
project_root = include_directories('.')
gstreamer = []
foreach part : ['gstreamer-1.0', 'gstreamer-base-1.0', 'gstreamer-video-1.0']
  gstreamer += dependency(part, version: '>=1.22')
endforeach

subdir('kernels')
subdir('elements')
subdir('plugin')
if not meson.is_subproject()
  subdir('pipelines')
  subdir('tests')
endif
