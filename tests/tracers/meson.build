# The element suites see the leaks tracer, and no other plugin of the system.
tracers_directory = meson.current_build_dir()
tracers = import('fs').copyfile(gstreamer[0].get_variable('pluginsdir') / 'libgstcoretracers.so')
