# Another project's use of Keel: installed, or else through subprojects/keel.wrap.
project('consumer', 'cpp', default_options: ['cpp_std=c++20'])
executable('consumer', 'appsink.cpp', dependencies: dependency('keel-gst'))
