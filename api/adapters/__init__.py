"""Other systems' protocols, each translated to submissions or workspaces, and back."""
