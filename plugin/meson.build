# GStreamer does not look under /usr/local, so there the plugin goes to GStreamer's own folder.
install_directory = get_option('libdir') / 'gstreamer-1.0'
run_path = '$ORIGIN/..'
if get_option('prefix') == '/usr/local'
  install_directory = gstreamer[0].get_variable('pluginsdir')
  run_path = get_option('prefix') / get_option('libdir')
endif

plugin = shared_module(
  'gstkeel',
  'plugin.cpp',
  cpp_args: ['-DPACKAGE="keel"', version_argument],
  dependencies: keel_gst,
  include_directories: project_root,
  gnu_symbol_visibility: 'inlineshidden',
  install: true,
  install_rpath: run_path,
  install_dir: install_directory,
)

plugin_directory = meson.current_build_dir()
# A registry of its own keeps this build out of the user's plugin cache.
plugin_environment = environment({
  'GST_PLUGIN_PATH': plugin_directory,
  'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
})
meson.add_devenv(plugin_environment)
