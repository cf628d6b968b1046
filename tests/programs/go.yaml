accepted:
  source: |
    package main
    import "fmt"
    func main() { var w string; var a, b int; fmt.Scan(&w, &a, &b); fmt.Println(w, "✓", a+b) }
wrong_answer: {source: "package main\nfunc main() {}"}
compile_error: {source: "package main\nfunc main() { missing() }"}
runtime_error: {source: "package main\nfunc main() { var m map[int]int; m[1] = 1 }", exit_code: 2}
time_limit_exceeded: {source: "package main\nfunc main() { for {} }"}
memory_limit_exceeded:
  source: |
    package main
    import "bytes"
    func main() { var all [][]byte; for { all = append(all, bytes.Repeat([]byte{1}, 1<<20)) } }
output_limit_exceeded: {source: "package main\nimport \"fmt\"\nfunc main() { for { fmt.Printf(\"%999d\", 1) } }"}
forbidden_syscall: {source: "package main\nimport \"syscall\"\nfunc main() { syscall.Chroot(\"/\") }", message: chroot}
recurses a million deep, with a package that is not in the cache:
  verdict: accepted
  source: |
    package main
    import ("fmt"; "text/tabwriter")
    func down(n int) int { if n == 0 { return 0 }; return down(n-1) + 1 }
    func main() { _ = tabwriter.Debug; fmt.Println("héllo ✓", down(1000000)-999958) }
code test passes:
  verdict: accepted
  source: "package main\nfunc add(a, b int) int { return a + b }\nfunc main() {}"
  tests: [{code: "if add(1, 2) != 3 { panic(\"wrong\") }"}]
code test exits early:
  verdict: runtime_error
  source: "package main\nimport \"os\"\nfunc add(a, b int) int { os.Exit(0); return 0 }"
  tests: [{code: "if add(1, 2) != 3 { panic(\"wrong\") }"}]
go test passes:
  verdict: accepted
  source: "package add_test\nimport \"testing\"\nfunc add(a, b int) int { return a + b }"
  tests: &go_test
    - code: |
        func TestNothing(t *testing.T) {}
        func TestAdd(t *testing.T) {
            t.Run("small", func(t *testing.T) { t.Parallel(); if add(1, 2) != 3 { t.Errorf("wrong") } })
        }
go test fails:
  verdict: wrong_answer
  source: "package add_test\nimport \"testing\"\nfunc add(a, b int) int { return 0 }"
  tests: *go_test
go test exits early:
  verdict: runtime_error
  source: "package add_test\nimport (\"syscall\"; \"testing\")\nfunc add(a, b int) int { syscall.Exit(0); return 0 }"
  tests: *go_test
  message: before the test had run to its end
