extends: _dotnet
title: F#
aliases: ["f#", fs, fsharp.net]
extensions: [.fs, .fsx]
source_file: Main.fs

prepare:
  core library:
    commands: [[/bin/cp, "{sdk}/FSharp/FSharp.Core.dll", .]]
    outputs: [FSharp.Core.dll]

compile:
  commands:
    - ["{root}/dotnet", exec, "{sdk}/FSharp/fsc.dll", --nologo, --noframework, --targetprofile:netcore,
       --utf8output, --optimize, --nowin32manifest, --define:ONLINE_JUDGE, "@{support}/references.rsp",
       "-r:{support}/FSharp.Core.dll", -o:main.dll, "{other_sources}", "{entry}"]
  outputs: [main.dll, FSharp.Core.dll]
  limits: {cpu_seconds: 90, memory_mb: 2048}  # The compiler takes seconds to start.

self_test:
  source: |
    printfn "%s" (stdin.ReadLine())
