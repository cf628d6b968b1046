"""The routes of /v1. A view's docstring is its description in the OpenAPI document."""
