"""The sample lines that `serve --demo` adds."""
