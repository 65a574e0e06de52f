"""One module per page, each with a `render()`, and the parts of the larger pages."""
