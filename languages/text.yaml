# The source is the output. This is the language of output-only tasks.
title: Plain text
aliases: [txt, plain]
extensions: [.txt]
source_file: output.txt

tools:
  cat: {names: [cat]}
version: {ask: [echo, "1.0.0"]}

run:
  command: ["{cat}", "{entry}"]

self_test:
  source: "héllo wörld ✓\n"
