"""The backend that stores everything in Qdrant. It is imported only for an index whose location is a URL."""
