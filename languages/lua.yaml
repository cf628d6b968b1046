title: Lua
aliases: [lua5.4]
extensions: [.lua]
source_file: main.lua
install: {apt: [lua5.4], conda: [lua=5.4]}

tools:
  lua: {names: [lua5.4, lua]}
version: {ask: ["{lua}", -v], pattern: '\d+\.\d+\.\d+'}

prepare:
  syntax check:
    files:
      check.lua: |
        local _, problem = loadfile(arg[1])
        if problem then print(problem) os.exit(1) end
    outputs: [check.lua]

syntax_check:
  command: ["{lua}", "{support}/check.lua", "{entry}"]

run:
  command: ["{lua}", "{entry}"]
  out_of_memory: ['not enough memory']
  failed_assertion: ['assertion failed']

code_tests:
  rewrite_source: {'\A#!': '--'}
  # LuaUnit's way to end, which would come before the token is handed back.
  rewrite_code: {'\bos\.exit\(\s*(\w+\.LuaUnit\.run\(\))\s*\)': 'assert(\1 == 0)'}
  template: |
    local token{unique} = io.open("/dev/fd/4"):read("*a"); {source}
    {code}
    io.open("/dev/fd/3", "w"):write(token{unique}):close()

self_test:
  source: |
    print(io.read())

environments:
  luaunit:
    packages: {apt: [lua-unit]}
    run:
      env: {LUA_PATH: ";;/usr/share/lua/5.3/?.lua"}
      mounts:
        /usr/share/lua: Debian's libraries.
    self_test: {source: "require('luaunit')\nprint(io.read())\n"}
