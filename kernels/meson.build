# Highway is used as headers only, with one target for each object.
highway = dependency('libhwy', version: '>=1.0.3')
highway_headers = highway.partial_dependency(compile_args: true, includes: true)
tbb = dependency('tbb', 'tbb32')

public_includes = include_directories('include')
kernel_includes = [public_includes, include_directories('.')]
# Neither changes a result; both let loops over doubles be vectorised.
math_args = ['-fno-math-errno', '-fno-trapping-math']

# Lets g++ interleave independent chains of instructions, which it otherwise leaves one after another.
schedule_args = cpp.get_id() == 'gcc' ? ['-fschedule-insns', '-fsched-pressure'] : []

# For each backend: the Highway targets that count as it, and its flags.
scalar_args = ['-DHWY_COMPILE_ONLY_EMU128', '-DHWY_BROKEN_EMU128=0']
if cpp.get_id() == 'gcc'
  # Without these, some versions of GCC miscompile the portable target.
  scalar_args += ['-fno-tree-vectorize', '-fno-strict-aliasing']
endif
backends = {'scalar': ['HWY_EMU128', scalar_args]}

family = host_machine.cpu_family()
if family == 'x86_64'
  backends += {
    'sse4': ['HWY_SSE4', ['-march=x86-64-v2']],
    'avx2': ['HWY_AVX2', ['-march=x86-64-v3']],
    'avx512': ['HWY_AVX3', ['-march=x86-64-v4', '-mprefer-vector-width=512']],
  }
elif family == 'aarch64'
  backends += {'neon': ['~HWY_EMU128&~HWY_SCALAR', []]}
elif family == 'arm'
  neon_args = ['-mfpu=neon-vfpv4'] + (cpp.get_id() == 'gcc' ? ['-mfp16-format=ieee', '-D__ARM_VFPV4__'] : [])
  backends += {'neon': ['~HWY_EMU128&~HWY_SCALAR', neon_args]}
elif family == 'riscv64'
  if highway.version().version_compare('>=1.2')
    backends += {'rvv': ['HWY_RVV', ['-march=rv64gcv']]}
  else
    warning('Building without rvv, which needs Highway 1.2')
  endif
endif
summary('Backends', ' '.join(backends.keys()))

simd_sources = files(
  'cpu/simd/affine.cpp',
  'cpu/simd/arith.cpp',
  'cpu/simd/blend.cpp',
  'cpu/simd/byte_moments.cpp',
  'cpu/simd/coefficients.cpp',
  'cpu/simd/copy.cpp',
  'cpu/simd/filter.cpp',
  'cpu/simd/float_moments.cpp',
  'cpu/simd/look_up.cpp',
  'cpu/simd/sample.cpp',
  'cpu/simd/standardize.cpp',
  'cpu/simd/table.cpp',
)
simd_libraries = []
backend_args = []
foreach backend, target : backends
  backend_args += '-DKEEL_HAS_' + backend.to_upper()
  simd_libraries += static_library(
    'keel-' + backend,
    simd_sources,
    cpp_args: [
      '-DKEEL_BACKEND=' + backend,
      '-DKEEL_HIGHWAY_TARGETS=' + target[0],
      '-DHWY_DISABLE_PCLMUL_AES',
      math_args,
      backend == 'scalar' ? [] : schedule_args,
      target[1],
    ],
    dependencies: highway_headers,
    include_directories: kernel_includes,
    gnu_symbol_visibility: 'inlineshidden',
    # Unoptimised objects would emit shared inline functions with this backend's instructions.
    override_options: backend == 'scalar' ? [] : ['optimization=3'],
  )
endforeach

subdir('hip')

libkeel = library(
  'keel',
  'core/colour.cpp',
  'core/npy.cpp',
  'core/parameter.cpp',
  'core/record.cpp',
  'core/source.cpp',
  'core/taps.cpp',
  'core/view.cpp',
  'cpu/affine_pass.cpp',
  'cpu/arith_plan.cpp',
  'cpu/coefficients.cpp',
  'cpu/depthwise_plan.cpp',
  'cpu/dispatch.cpp',
  'cpu/engine.cpp',
  'cpu/gatherer.cpp',
  'cpu/meter_plan.cpp',
  'cpu/moments_pass.cpp',
  'cpu/moments_plan.cpp',
  'cpu/mover.cpp',
  'cpu/reader.cpp',
  'cpu/resizer.cpp',
  'cpu/sampler.cpp',
  'cpu/schedule.cpp',
  'cpu/short_mean_plan.cpp',
  'cpu/standardize_plan.cpp',
  'hip/arith_plan.cpp',
  'hip/depthwise_plan.cpp',
  'hip/engine.cpp',
  'hip/image.cpp',
  'hip/loader.cpp',
  'hip/meter_plan.cpp',
  'hip/moments_plan.cpp',
  'hip/strips.cpp',
  'ops/arith.cpp',
  'ops/arith_formula.cpp',
  'ops/depthwise.cpp',
  'ops/describe.cpp',
  'ops/group_norm.cpp',
  'ops/mean.cpp',
  'ops/normalize.cpp',
  'ops/operation.cpp',
  'ops/placement.cpp',
  cpp_args: [backend_args, math_args, version_argument],
  dependencies: [tbb, dependency('dl')],
  link_args: export_arguments,
  build_rpath: '$ORIGIN/hip',
  install_rpath: '$ORIGIN/keel',
  link_with: simd_libraries,
  include_directories: kernel_includes,
  gnu_symbol_visibility: 'inlineshidden',
  version: meson.project_version(),
  install: true,
)
install_subdir('include/keel', install_dir: get_option('includedir'))
import('pkgconfig').generate(libkeel, description: 'Normalized, quantized tensors from frames')

keel = declare_dependency(link_with: libkeel, include_directories: public_includes)
meson.override_dependency('keel', keel)
