"""The default index of a project directory."""
