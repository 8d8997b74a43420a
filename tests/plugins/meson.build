# The element suites load these alone of GStreamer's plugins.
system_plugins = []
foreach part : ['coretracers', 'coreelements', 'app', 'videotestsrc']
  system_plugins += import('fs').copyfile(gstreamer[0].get_variable('pluginsdir') / 'libgst' + part + '.so')
endforeach
system_plugins_directory = meson.current_build_dir()
