# The module with the device code. libkeel finds it through its own run path.
architectures = get_option('hip_architectures')
for_nvidia = architectures.length() > 0 and architectures[0].startswith('sm_')
hip_compiler = find_program(
  for_nvidia ? 'nvcc' : 'hipcc',
  required: get_option('hip').disable_auto_if(meson.is_cross_build()),
)
summary('GPU', hip_compiler.found() ? ' '.join(architectures) : 'none')
hip_module = []
if not hip_compiler.found()
  subdir_done()
endif

hip_targets = []
foreach architecture : architectures
  if for_nvidia
    hip_targets += '-gencode=arch=compute_@0@,code=sm_@0@'.format(architecture.substring(3))
  else
    hip_targets += '--offload-arch=' + architecture
  endif
endforeach
if for_nvidia
  hip_args = ['-x', 'cu', '--expt-relaxed-constexpr', '-fmad=false', '-Xcompiler=-fPIC,-fvisibility=hidden']
else
  hip_args = ['-x', 'hip', '-ffp-contract=off', '-fPIC', '-fvisibility=hidden', '-Wall', '-Wextra']
endif
# Neither hipcc 5.2 nor nvcc 13.0 has C++23.
hip_args += ['-std=c++20', '-O3', version_argument]
hip_args += ['-I' + meson.current_source_dir() / '..', '-I' + meson.current_source_dir() / '../include']

hip_module = custom_target(
  input: 'device/module.hip',
  output: 'libkeel-hip.so',
  depfile: 'module.d',
  command: [hip_compiler, hip_args, hip_targets, '-MD', '-MF', '@DEPFILE@', '-shared', '@INPUT@', '-o', '@OUTPUT@'],
  install: true,
  install_dir: get_option('libdir') / 'keel',
)
