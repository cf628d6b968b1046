# What the languages of the Erlang virtual machine share.
# They come from conda-forge, since Debian's Erlang starts a daemon that listens on the network.
tools:
  erl: {names: [erl]}

run:
  env:
    # One thread of each kind, whatever the host has, and none spins while it waits.
    ERL_FLAGS: +S 1:1 +SDcpu 1:1 +SDio 1 +sbwt none +sbwtdcpu none +sbwtdio none +fnu +P 65536
    ERL_CRASH_DUMP_SECONDS: "0"
  mounts:
    /bin: Erlang starts through a shell script.
    /usr/bin: The same.
  syscalls:
    ftruncate: {action: EPERM, reason: "Compiled code then stays in memory, not in a file that counts as output."}
    socket: {action: EACCES, reason: The virtual machine probes for IPv6 and SCTP when it starts.}
  memory_allowance_mb: 96  # the virtual machine and its library
  extra_processes: 16  # its own threads
  out_of_memory: ['Cannot (re)?allocate \d+ bytes of memory']
