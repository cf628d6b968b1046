"""What every jail is made of: the base nsjail config, the seccomp policy and the runner."""
