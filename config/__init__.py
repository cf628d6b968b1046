"""Default settings and deployment files."""
