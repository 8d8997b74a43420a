boost_test = declare_dependency(
  compile_args: '-DBOOST_TEST_DYN_LINK',
  dependencies: cpp.find_library('boost_unit_test_framework', required: get_option('tests'), disabler: true),
)

# Tests compile in half the time at this level, and spend theirs in the libraries.
test_options = ['optimization=1']
support_dependencies = [keel, opencv, boost_test]
support = declare_dependency(
  link_whole: static_library(
    'support',
    'support/main.cpp',
    'support/picture.cpp',
    'support/reference.cpp',
    'support/tensor.cpp',
    dependencies: support_dependencies,
    override_options: ['optimization=2'],
  ),
  include_directories: '.',
  dependencies: support_dependencies,
)

kernel_suites = ['normalize', 'group_norm', 'mean', 'sampler', 'arith', 'depthwise']
kernel_sources = ['kernels/arguments_test.cpp', 'kernels/adapters_test.cpp']
foreach suite : kernel_suites
  kernel_sources += 'kernels' / suite + '_test.cpp'
endforeach
kernel_tests = executable('kernel-tests', kernel_sources, dependencies: support, override_options: test_options)
foreach suite : ['arguments', 'adapters']
  test(suite, kernel_tests, args: '--run_test=' + suite, suite: 'core')
endforeach

subdir('plugins')
element_suites = ['contract', 'negotiation', 'properties', 'camera', 'operand', 'filter', 'npy', 'stress', 'application']
element_test_sources = ['elements/harness.cpp', 'elements/every_element.cpp']
foreach suite : element_suites + ['clip', 'device']
  element_test_sources += 'elements' / suite + '_test.cpp'
endforeach
if get_option('b_sanitize') == 'thread'
  element_test_sources += 'sanitizers/glib_order.cpp'
endif
gstreamer_check = []
foreach part : ['gstreamer-check-1.0', 'gstreamer-controller-1.0']
  gstreamer_check += dependency(part)
endforeach
element_tests = executable(
  'element-tests',
  element_test_sources,
  dependencies: [support, keel_gst, gstreamer, gstreamer_check],
  cpp_args: get_option('b_sanitize').contains('address') ? '-DKEEL_FINDS_LEAKS' : [],
  include_directories: project_root,
  override_options: test_options,
)
element_environment = {
  'GST_PLUGIN_PATH': plugin_directory,
  'GST_PLUGIN_SYSTEM_PATH': system_plugins_directory,
  'GST_TRACERS': 'leaks',
  'GST_REGISTRY_FORK': 'no',
  # A GLib critical or a leaked object fails the test.
  'G_DEBUG': 'fatal-warnings',
}

# For each Meson suite: its environment, and its kernel and element suites.
runs = {'elements': [{}, [], element_suites]}
foreach backend, target : backends
  runs += {backend: [{'KEEL_TEST_BACKEND': backend}, kernel_suites, []]}
endforeach
if not meson.is_cross_build()
  subdir('launcher')
  runs += {'hip': [{'KEEL_TEST_BACKEND': 'hip'}, kernel_suites, element_suites + ['device']]}
  foreach width : ['32', '64']
    on_host = {
      'KEEL_TEST_BACKEND': 'hip',
      'KEEL_TEST_NEEDS_GPU': '1',
      'KEEL_TEST_WAVEFRONT': width,
      'LD_LIBRARY_PATH': launcher_directory,
    }
    runs += {'wavefront' + width: [on_host, kernel_suites, width == '64' ? element_suites + ['device'] : []]}
  endforeach
endif
foreach run, parts : runs
  foreach suite : parts[1] + parts[2]
    title = run == 'elements' ? suite : suite + '-' + run
    test(
      title,
      suite in parts[1] ? kernel_tests : element_tests,
      args: '--run_test=' + suite,
      # Meson puts these on the library path, where the launcher would stand in for a real GPU.
      depends: [plugin, system_plugins, run.startswith('wavefront') ? launcher : hip_module],
      env: element_environment + parts[0] + {'GST_REGISTRY': meson.current_build_dir() / title + '.registry'},
      suite: run,
      timeout: 600,
    )
  endforeach
endforeach

# These need decoders, gst-launch-1.0 and Python, so they run on the machine that builds.
if not meson.is_cross_build()
  launch_environment = {
    'GST_PLUGIN_PATH': plugin_directory,
    'GST_REGISTRY': meson.project_build_root() / 'registry.bin',
    'G_DEBUG': 'fatal-criticals',
    'KEEL_BUILD': meson.project_build_root(),
  }
  test('clip', element_tests, args: '--run_test=clip', depends: plugin, env: launch_environment, suite: 'launch')
  # The system's Python is the one that has the system's numpy and Pillow.
  python = find_program('/usr/bin/python3', required: get_option('tests'), disabler: true)
  groups = {
    'launch': ['launch_test.py', 'Launch'],
    'examples': ['launch_test.py', 'Examples'],
    'docs': ['launch_test.py', 'Docs'],
    'onnx': ['onnx_test.py', 'Nodes'],
    'scarce': ['limits_test.py', 'Scarce'],
    'large': ['limits_test.py', 'Large'],
    'soak': ['limits_test.py', 'Soak'],
  }
  foreach title, group : groups
    test(
      title,
      python,
      args: [files(group[0]), group[1]],
      depends: [plugin, hip_module, examples],
      env: launch_environment,
      suite: title in ['large', 'soak'] ? 'long' : 'launch',
      timeout: 600,
    )
  endforeach
endif

add_test_setup('usual', exclude_suites: 'long', is_default: true)

subdir('bench')
subdir('fuzz')
