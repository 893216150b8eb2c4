"""What runs only in the sandbox, on the bindings that componentize-py generates at each build."""
