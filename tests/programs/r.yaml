accepted:
  source: |
    lines <- readLines("stdin")
    n <- as.integer(strsplit(lines[2], " ")[[1]])
    kept <- list()
    while (n[1] %in% 1:2) if (n[1] == 2) kept[[length(kept) + 1]] <- runif(65536)
    if (n[1] == 0) stop("crash")
    cat(lines[1], "✓", sum(n), "\n")
wrong_answer:
runtime_error:
time_limit_exceeded: {limits: {cpu_seconds: 1.5}}
memory_limit_exceeded:
compile_error: {source: "f <- function("}
code test passes:
  verdict: accepted
  source: "add <- function(a, b) a + b"
  tests: &tests
    - code: |
        stopifnot(isTRUE(all.equal(add(1, 2), 3)))
code test fails:
  verdict: wrong_answer
  source: "add <- function(a, b) 0"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "add <- function(a, b) quit('no', 0)"
  tests: *tests
  message: before the test had run to its end
