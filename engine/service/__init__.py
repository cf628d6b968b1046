"""What the HTTP API does, without the HTTP: admitting work, finding it, waiting for it."""
