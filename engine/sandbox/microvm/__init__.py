"""The back end whose boxes are each a virtual machine, with the usual jail inside."""
