project('highway', 'cpp', version: '1.2.0', license: 'Apache-2.0 OR BSD-3-Clause')

# Keel uses the headers only.
highway = declare_dependency(include_directories: '.', version: meson.project_version())
