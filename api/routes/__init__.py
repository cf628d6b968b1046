"""Each module here has a blueprint, `routes`. A view's docstring describes it in OpenAPI."""
