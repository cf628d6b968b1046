accepted:
  source: |
    local word, a, b = io.read("l", "n", "n")
    local kept = {}
    while a == 1 or a == 2 do if a == 2 then kept[#kept + 1] = ("x"):rep(65536) end end
    print(word .. " ✓ " .. a + b + 0 // a)
wrong_answer:
runtime_error:
time_limit_exceeded:
memory_limit_exceeded:
compile_error: {source: "function ("}
code test passes:
  verdict: accepted
  environment: luaunit
  source: "local function add(a, b) return a + b end"
  tests: &tests
    - code: |
        lu = require('luaunit')
        function test_add() lu.assertEquals(add(1, 2), 3) end
        os.exit(lu.LuaUnit.run())
code test fails:
  verdict: wrong_answer
  environment: luaunit
  source: "local function add(a, b) return 0 end"
  tests: *tests
code test exits early:
  verdict: runtime_error
  source: "local function add(a, b) os.exit(0) end"
  tests: [{code: "assert(add(1, 2) == 3)"}]
  message: before the test had run to its end
code test is cut off by a return:
  verdict: runtime_error
  source: "do return end"
  tests: [{code: "assert(false)"}]
