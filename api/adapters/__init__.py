"""Other systems' protocols, each translated to a Submission and back from its Result."""
