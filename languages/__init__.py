"""One YAML file for each language. docs/languages.md describes the keys."""
