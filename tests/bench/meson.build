bench_cases = static_library('bench-cases', 'cases.cpp', 'rows.cpp', dependencies: keel, override_options: test_options)

# The plain loops get all that a compiler does by default, fused multiply-adds too, but for vectors.
executable(
  'keel-count',
  'count/main.cpp',
  'count/plain.cpp',
  cpp_args: ['-fno-tree-vectorize', '-fno-tree-slp-vectorize', '-ffp-contract=fast'],
  dependencies: keel,
  link_with: bench_cases,
  build_by_default: false,
)
shared_module('gpu-rows', 'gpu_rows.cpp', dependencies: keel, link_with: bench_cases, build_by_default: false)
add_languages('cpp', native: true)
shared_module('qemu-count', 'count/qemu_plugin.cpp', native: true, build_by_default: false)

wanted = get_option('bench').disable_auto_if(meson.is_cross_build())
google_benchmark = dependency('benchmark', required: wanted, include_type: 'system')
if not google_benchmark.found()
  subdir_done()
endif

# Each peer that is installed: its source, and what it needs.
peers = {
  'opencv': [opencv],
  'libyuv': [opencv, cpp.find_library('yuv', has_headers: 'libyuv.h', required: false)],
  'xnnpack': [cpp.find_library('XNNPACK', required: false), cpp.find_library('pthreadpool', required: false)],
}
prefix = get_option('peers')
if prefix != ''
  foreach peer, libraries : {'onednn': ['dnnl', 'omp'], 'pytorch': ['torch_cpu', 'c10']}
    needs = [declare_dependency(compile_args: ['-idirafter', prefix / 'include'])]
    # They were built against the prefix's own, newer C++ runtime.
    foreach library : libraries + ['stdc++']
      needs += cpp.find_library(library, dirs: prefix / 'lib', required: false)
    endforeach
    peers += {peer: needs}
  endforeach
endif

peer_sources = []
peer_args = []
peer_dependencies = []
foreach peer, needs : peers
  present = true
  foreach need : needs
    present = present and need.found()
  endforeach
  if present
    peer_sources += peer + '.cpp'
    peer_args += '-DKEEL_HAS_' + peer.to_upper()
    peer_dependencies += needs
  endif
endforeach

floor = static_library(
  'bench-floor',
  'floor.cpp',
  cpp_args: [cpp.get_supported_arguments('-march=native'), '-DHWY_COMPILE_ONLY_STATIC', '-DHWY_DISABLE_PCLMUL_AES'],
  dependencies: [keel, highway_headers],
)
executable(
  'keel-bench',
  'main.cpp',
  'newest.cpp',
  'pipelines.cpp',
  'reshaping.cpp',
  peer_sources,
  cpp_args: [peer_args, '-DKEEL_NEWEST_SCRIPT="@0@/newest.py"'.format(meson.current_source_dir())],
  dependencies: [keel, gstreamer, gstreamer_check, google_benchmark, peer_dependencies],
  link_with: [bench_cases, floor],
  include_directories: project_root,
)
