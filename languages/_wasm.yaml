# What the languages that compile to WebAssembly share. docs/webassembly.md describes them.
# One version of wasmtime everywhere, since another may count fuel otherwise. It must be the one
# that wasm/nsjudge_wasmtime.h describes.
install: {pip: [wasmtime==51.0.0], download_mb: 10}

tools:
  host_cc: {names: [gcc]}
variables:
  wasmtime: {ask: [sh, -c, 'ls "$0"/wasmtime/linux-*/_libwasmtime.so', "{installed}"]}
  # 512 MB, and 16 MB that the host guards. Only what is touched counts as memory. It is linked
  # first in memory, so that it cannot grow into the data.
  stack: -zstack-size=553648128
  to_machine_code: ["{support}/nsjudge-wasm", compile, main.wasm, main.cwasm]

support:
  [wasm/nsjudge_wasm.c, wasm/nsjudge_wasm.h, wasm/nsjudge_wasmtime.h, wasm/nsjudge_wasi_files.c,
   wasm/nsjudge_wasi_files.h, wasm/nsjudge_wasi_paths.c, wasm/nsjudge_wasi_process.c,
   wasm/nsjudge_allocations.c, wasm/stdc++.h, wasm/pthread.h]
prepare:
  WebAssembly host:
    commands:
      - ["{host_cc}", -O2, -pthread, -o, nsjudge-wasm, "{support}/nsjudge_wasm.c",
         "{support}/nsjudge_wasi_files.c", "{support}/nsjudge_wasi_paths.c",
         "{support}/nsjudge_wasi_process.c", "{wasmtime}"]
    outputs: [nsjudge-wasm]

compile:
  outputs: [main.cwasm]
  limits: {memory_mb: 2048}

run:
  command: ["{support}/nsjudge-wasm", run, "{memory_mb}", "{program}/main.cwasm"]
  counts_fuel: true
  memory_allowance_mb: 8  # wasmtime
  extra_processes: 1  # the thread that has the program's stack
  # For a workspace, which reads no report of fuel.
  out_of_memory: ['^WebAssembly: out of (memory|stack)$']
