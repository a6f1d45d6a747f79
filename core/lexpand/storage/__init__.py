"""Storage of collections. `protocols` defines the interface, which `sqlite` and `qdrant` implement."""
