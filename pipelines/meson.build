# Debian's opencv4.pc needs every module; two libraries and their headers are enough.
opencv_headers = meson.get_external_property('sys_root', '') + '/usr/include/opencv4'
opencv = dependency('opencv4', required: false, include_type: 'system')
if not opencv.found()
  opencv_parts = []
  foreach part : ['core', 'imgproc']
    opencv_parts += cpp.find_library('opencv_' + part, required: get_option('tests'), disabler: true)
  endforeach
  opencv = declare_dependency(compile_args: ['-isystem', opencv_headers], dependencies: opencv_parts)
endif

examples = []
needs = {'demo': gstreamer, 'region-batch': gstreamer, 'appsink': keel_gst, 'opencv-blob': [keel, opencv]}
foreach example, dependencies : needs
  examples += executable('keel-' + example, example + '.cpp', dependencies: dependencies)
endforeach
