# Programs that must behave in a fork of the waiting interpreter as they do in a new one.
# Each is given the same input. A case is a source, or the files of a program.
text input: "import sys\nprint(input(), sys.stdin.readline(), sys.stdin.read(), sys.stdin.read())"
binary streams: "import sys\nsys.stdout.buffer.write(sys.stdin.buffer.readline())\nprint(input())"
raw descriptors: "import os\nprint('later')\nos.write(1, os.read(0, os.fstat(0).st_size))"
reopened input: "print(open(0).read(), open('/dev/stdin').read(3))"
seeking in the input: "import sys\ninput()\nsys.stdin.seek(0)\nprint(input(), sys.stdin.buffer.tell())"
kinds of stream: |
  import sys
  for s in (sys.stdin, sys.stdout, sys.stderr):
      print(s, s.buffer, s.errors, s.line_buffering, s.write_through, s.seekable(), s.isatty())
  print(sys.stdout is sys.__stdout__)
end of input: "while True: input()"
reconfigured output: "import sys\nsys.stdout.reconfigure(encoding='latin-1')\nprint('é')"
replaced output: "import io, sys\nprint('a')\nsys.stdout = io.TextIOWrapper(sys.stdout.buffer)\nprint('b')"
closed output: "import sys\nprint('a')\nsys.stdout.close()"
closed descriptor: "import os\nprint('lost')\nos.close(1)"
no output stream: "import sys\nprint('a')\nsys.stdout = None"
unclosed file: "out = open(1, 'w')\nout.write('never flushed')"
unclosed file in a class: "class IO:\n out = open(1, 'w')\nIO.out.write('kept')"
unclosed file in a closure: "write = (lambda f: lambda s: f.write(s))(open(1, 'w'))\nwrite('kept')"
unclosed file on a module: "import math\nmath.out = open(1, 'w')\nmath.out.write('kept')"
unclosed file among many objects: "a = [[] for _ in range(200_000)]\nf = open(1, 'w')\nf.write('kept')"
the C library's buffer: "import ctypes\nctypes.CDLL(None).printf(b'from C')"
finalizers: |
  class A:
      def __init__(self, name): self.name = name
      def __del__(self): print("gone", self.name)
  a, _b, c = A("a"), A("b"), A("c")
  c.loop = c
suspended generator: "def g():\n try: yield\n finally: print('closed')\nx = g()\nnext(x)"
atexit: "import atexit\natexit.register(print, 1)\natexit.register(lambda: 1 / 0)\nraise SystemExit(4)"
atexit after an exception: "import atexit\natexit.register(print, 'last')\n1 / 0"
exit: "print('a')\nexit()"
exit with a code: "import sys\nprint('a')\nsys.exit(259)"
exit with a message: "import sys\nsys.exit('it broke')"
hard exit: "import os\nprint('lost')\nos._exit(3)"
interrupt: "print('a')\nraise KeyboardInterrupt"
signal to itself: "import os, signal\nos.kill(os.getpid(), signal.SIGINT)\nwhile True: pass"
signal handlers: |
  import signal
  print([signal.getsignal(n) for n in (2, 13, 15, 17, 25)], signal.pthread_sigmask(0, []))
  signal.signal(signal.SIGALRM, lambda *_: exit(7))
  signal.setitimer(0, 0.01)
  while True: pass
traceback: "def f(x):\n    return x['a'][0] + 1\ntry: f({})\nexcept KeyError as e: raise ValueError('é') from e"
suggestion: "import math\nmath.sqr(2)"
own exception hook: "import sys\nsys.excepthook = lambda kind, *_: print(kind)\n1 / 0"
broken exception hook: "import sys\nsys.excepthook = lambda *_: [][0]\n1 / 0"
warnings: "import warnings\nwarnings.warn('old', DeprecationWarning)\nprint(1 is 1)"
syntax error: "print(1)\nif x:\nprint(2)"
declared encoding: "# coding: latin-1\nprint(len('é'))"
main module: |
  """About."""
  import sys, __main__
  print(sorted(globals()), __doc__, __file__, __spec__, __package__, type(__loader__).__name__)
  print(vars(__main__) is globals(), __builtins__, sys.argv, sys.path, sys.flags)
  print(getattr(sys, "orig_argv", None) if sys.version_info >= (3, 10) else None)
process: |
  import gc, os, resource, sys
  print(sorted(os.environ.items()), os.getcwd(), os.listdir("/proc/self/fd"), os.umask(0))
  print([resource.getrlimit(n) for n in range(10)], gc.isenabled(), gc.get_threshold())
  print(sys.executable, sys.getswitchinterval(), len(sys.meta_path), sys.gettrace())
hash order: "print({'a', 'b', 'c', 'd', 'e'}, hash('a'))"
seeded random: "import random\nrandom.seed(1)\nprint(random.random())"
deepest recursion: |
  import sys
  def down(n):
      try: return down(n + 1)
      except RecursionError: return n
  print(sys.getrecursionlimit(), down(0))
  sys.setrecursionlimit(5000)
  print(down(0))
endless recursion: "def f(): f()\nf()"
deep recursion through C: |
  import functools, sys
  sys.setrecursionlimit(10**6)
  down = functools.lru_cache(None)(lambda n: n and down(n - 1) + 1)
  try: print(down(50_000))
  except RecursionError: print("this Python limits recursion in C")
threads: |
  import threading, time
  print(threading.current_thread() is threading.main_thread(), threading.active_count())
  threading.Thread(target=time.sleep, args=(99,), daemon=True).start()
  threading.Thread(target=lambda: time.sleep(0.02) or print("after the end")).start()
solving in a large thread: |
  import sys, threading
  sys.setrecursionlimit(10**6)
  threading.stack_size(128 << 20)
  down = lambda n: n and down(n - 1) + 1
  threading.Thread(target=lambda: print(down(100_000))).start()
fork: "import os\nprint('twice')\nif os.fork(): print(os.wait()[1])"
multiprocessing: |
  import multiprocessing
  def square(n): return n * n
  if __name__ == "__main__":
      for method in ("fork", "spawn"):
          with multiprocessing.get_context(method).Pool(1) as pool:
              print(pool.map(square, [2, 3]))
subprocess: "import subprocess\nprint(subprocess.check_output(['cat']))"
asyncio: "import asyncio\nprint(asyncio.run(asyncio.sleep(0, 'woke')))"
pickle and inspect: |
  import inspect, pickle
  class A: pass
  def f(): return 1
  print(type(pickle.loads(pickle.dumps(A()))), inspect.getsource(f))
a module of its own: {main.py: "import tool\nprint(tool.__file__)", tool.py: "out = open(1, 'w')\nout.write('x')"}
shadows a module: {main.py: "import random\nprint(random.MINE)", random.py: "MINE = 1"}
shadows a module's module: {main.py: "import random", bisect.py: "print('mine')\nbisect = None"}
shadows with a package: {main.py: "import json\nprint(json.MINE)", json/__init__.py: "MINE = 1"}
