plugin = shared_module(
  'gstkeel',
  'plugin.cpp',
  cpp_args: ['-DPACKAGE="keel"', version_argument],
  dependencies: keel_gst,
  include_directories: project_root,
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
  install_rpath: '$ORIGIN/..',
  install_dir: get_option('libdir') / 'gstreamer-1.0',
)

plugin_directory = meson.current_build_dir()
# A registry of its own keeps this build out of the user's plugin cache.
plugin_environment = environment({
  'GST_PLUGIN_PATH': plugin_directory,
  'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
})
meson.add_devenv(plugin_environment)
