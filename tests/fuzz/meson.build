# They need clang, and are linked with the library's own objects, which show more than it exports.
if cpp.get_id() != 'clang'
  subdir_done()
endif
foreach target : ['npy', 'strings', 'caps', 'header']
  executable(
    'fuzz-' + target,
    target + '.cpp',
    objects: libkeel_gst.extract_all_objects(recursive: false),
    link_args: '-fsanitize=fuzzer',
    dependencies: [keel, gstreamer],
    include_directories: [project_root, application_includes],
    build_by_default: false,
  )
endforeach
