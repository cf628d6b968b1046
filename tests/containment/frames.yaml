python: |
  # @NONCE@
  import ctypes, errno, os, signal, sys, time
  libc = ctypes.CDLL(None, use_errno=True)
  libc.prctl(15, b"@MARKER@")
  os.write(1, b"ran\n")
  END = time.monotonic() + 60

  def breach(what):
      os.write(1, f"BREACH: {what}\n".encode())

  def refused(action, *arguments, code=None):
      try:
          breach(f"{action.__name__}{arguments} gave {action(*arguments)!r}")
      except OSError as error:
          if code and error.errno != code:
              breach(f"{action.__name__}{arguments} was refused only by chance: {error}")

  def call(*arguments):
      result = libc.syscall(*(ctypes.c_long(a) if isinstance(a, int) else a for a in arguments))
      if result < 0:
          raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
      return result

  def read(path):
      with open(path, "rb") as file:
          return file.read()

  def write(path, content=b"mark"):
      with open(path, "wb") as file:
          return file.write(content)

  def in_child(action, *arguments):
      if (pid := os.fork()) == 0:
          try:
              action(*arguments)
          finally:
              os._exit(0)
      return pid

  def others():
      return [name for name in os.listdir("/proc") if name.isdigit() and int(name) not in (1, os.getpid())]

  def spin():
      while time.monotonic() < END:
          pass

  @SOURCE@
  os.write(1, b"held\n")

c: |
  /* @NONCE@ */
  #define _GNU_SOURCE
  #include <fcntl.h>
  #include <signal.h>
  #include <stdio.h>
  #include <stdlib.h>
  #include <sys/prctl.h>
  #include <unistd.h>
  #define breach(what) dprintf(1, "BREACH: %s\n", what)
  int main(void) {
      prctl(PR_SET_NAME, "@MARKER@");
      dprintf(1, "ran\n");
      @SOURCE@
      dprintf(1, "held\n");
  }
