"""What gVisor and the microVM share: a runner under another kernel, the guest's.

That kernel's program on the host is the monitor. It runs in an nsjail and a cgroup of its own, and
nothing that it sends is trusted.
"""
