title: Nim
extensions: [.nim]
source_file: main.nim
install: {apt: [nim, gcc], conda: [nim]}

tools:
  nim: {names: [nim]}
  cc: {names: [gcc]}
version: {ask: ["{nim}", --version], pattern: '\d+\.\d+\.\d+'}

compile:
  commands:
    - ["{nim}", c, -d:release, -d:ONLINE_JUDGE, --hints:off, --colors:off, --parallelBuild:1,
       "--gcc.exe:{cc}", "--gcc.linkerexe:{cc}", --nimcache:/tmp/cache, "{flags}", -o:main, "{entry}"]
  outputs: [main]
  limits: {cpu_seconds: 60, memory_mb: 2048}
  flags: ['-d:\w+', '--(checks|assertions):(on|off)', '--(gc|mm):\w+', '--opt:\w+']
  mounts:
    /etc/nim: Says where the library is.

run:
  command: ["{program}/main"]
  out_of_memory: ['^out of memory']

self_test:
  source: |
    import strutils
    echo stdin.readLine.strip
