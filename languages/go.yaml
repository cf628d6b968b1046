title: Go
aliases: [golang]
extensions: [.go]
source_file: main.go
install: {apt: [golang-go]}

tools:
  go: {names: [go]}
variables:
  root: {ask: ["{go}", env, GOROOT]}
version: {ask: ["{go}", version], pattern: 'go(\d+\.\d+(?:\.\d+)?)'}

prepare:
  # Read-only afterwards, so no build can alter it. Other packages are built when they are used.
  build cache:
    env: {GOCACHE: "{work}/cache"}
    commands:
      - ["{go}", build, bufio, bytes, container/heap, container/list, container/ring, crypto/md5,
         errors, fmt, index/suffixarray, io/ioutil, log, math/big, math/cmplx, math/rand, os,
         regexp, runtime/debug, sort, strconv, strings, sync, text/scanner, time, unicode/utf8]
    outputs: [cache, cache/*]

compile:
  commands: [["{go}", build, -ldflags=-s -w, "{flags}", -o, main, "{sources}"]]
  outputs: [main]
  env:
    GOROOT: "{root}"
    GOCACHE: "{support}/cache"
    GOFLAGS: -buildvcs=false
    GOTOOLCHAIN: local
    GOPROXY: "off"
    GODEBUG: goindex=0  # With its index, Go finds no package that it cannot add to the cache.
    GOTELEMETRY: "off"
    CGO_ENABLED: "0"
    GOMAXPROCS: "2"
  mounts:
    "{root}": The compiler and the standard library.
    /usr/share/go*: Debian keeps the library's source here.

run:
  command: ["{program}/main"]
  env:
    GOMAXPROCS: "1"
    GOMEMLIMIT: "{memory_mb}MiB"  # Collect garbage before the limit, not after.
  memory_allowance_mb: 16  # the collector's slack
  extra_processes: 8  # the runtime's own threads
  out_of_memory: ['^fatal error: (runtime: )?out of memory']
  failed_assertion: ['^panic: (?!runtime error)']

code_tests:
  entry_pattern: '\bfunc\s+main\s*\('
  wrap: "func main() {\n{code}\n}"
  rewrite_source: {'\bfunc\s+main\s*\(': 'func _('}
  rewrite_code: {'\bfunc\s+main\s*\(': 'func nsjudgeTest('}
  files:
    # First by name, so that it takes the token before the solution's variables are set.
    0_nsjudge.go: |
      package main

      import "syscall"

      var nsjudgeToken = func() []byte {
          token := make([]byte, 64)
          size, _ := syscall.Read(4, token)
          return token[:size]
      }()

      func main() {
          nsjudgeTest()
          syscall.Write(3, nsjudgeToken)
      }

self_test:
  source: |
    package main

    import (
        "bufio"
        "fmt"
        "os"
    )

    func main() {
        line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
        fmt.Print(line)
    }
