"""Actions: describing, finding, comparing and clustering what happens in videos."""
