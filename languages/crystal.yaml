title: Crystal
aliases: [cr]
extensions: [.cr]
source_file: main.cr
install: {apt: [crystal]}

tools:
  crystal: {names: [crystal]}
version: {ask: ["{crystal}", --version], pattern: '\d+\.\d+\.\d+'}

compile:
  commands: [["{crystal}", build, --release, --no-debug, --no-color, --threads=1, -o, main, "{entry}"]]
  outputs: [main]
  limits: {cpu_seconds: 120, memory_mb: 2048}  # It optimises the library with each program.
  env: &env {GC_MARKERS: "1"}  # not a collector thread for each of the host's cores
  mounts:
    /usr/share/crystal: The library, where the makers' own packages put it.

run:
  command: ["{program}/main"]
  env: *env
  extra_processes: 4  # the runtime's own threads
  out_of_memory: ['GC Warning: Out of Memory']

self_test:
  source: |
    puts gets
