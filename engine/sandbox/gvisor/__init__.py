"""The back end whose boxes each have a gVisor of their own."""
