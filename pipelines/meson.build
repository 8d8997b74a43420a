examples = []
foreach example : ['demo', 'region-batch']
  examples += executable('keel-' + example, example + '.cpp', dependencies: gstreamer)
endforeach
