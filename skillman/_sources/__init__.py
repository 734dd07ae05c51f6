"""Where skills come from: addresses, fetching, and finding skills and plugins."""
